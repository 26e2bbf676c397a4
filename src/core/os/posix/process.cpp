#include "core/os/process.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <thread>
#include <vector>

#include "core/os/posix/cgroup.h"

namespace rush::os {
namespace {

constexpr int kMostCores = 1024;

struct ForkLocks {
  std::mutex guard;
  std::vector<std::mutex*> held;
};

ForkLocks& fork_locks() {
  static ForkLocks& locks = *new ForkLocks;
  return locks;
}

void lock_all() {
  fork_locks().guard.lock();
  for (std::mutex* mutex : fork_locks().held) mutex->lock();
}

void unlock_all() {
  for (std::mutex* mutex : fork_locks().held) mutex->unlock();
  fork_locks().guard.unlock();
}

// The quota of one group, rounded up to whole cores; 0 if it has none ("max" or -1).
int quota_in(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return 0;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, kMostCores));
}

// Two hardware threads of a core share its arithmetic units, so they count once.
int physical_cores_in_affinity_mask() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return kMostCores;
  std::vector<int> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &mask)) continue;
    std::ifstream siblings("/sys/devices/system/cpu/cpu" + std::to_string(cpu) +
                           "/topology/thread_siblings_list");
    int core = cpu;
    if (int first = 0; siblings >> first) core = first;
    if (std::find(cores.begin(), cores.end(), core) == cores.end()) cores.push_back(core);
  }
  return static_cast<int>(cores.size());
#else
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
#endif
}

}  // namespace

int cgroup_cpu_quota(const std::string& root) {
  int lowest = 0;
  for (const std::string& folder : cgroup_folders("cpu", root)) {
    const int quota = quota_in(folder);
    if (quota > 0 && (lowest == 0 || quota < lowest)) lowest = quota;
  }
  return lowest;
}

int usable_cores() {
  const int cores = physical_cores_in_affinity_mask();
  const int quota = cgroup_cpu_quota();
  return quota > 0 ? std::min(cores, quota) : cores;
}

void hold_during_fork(std::mutex& mutex) {
  [[maybe_unused]] static const int installed = pthread_atfork(lock_all, unlock_all, unlock_all);
  const std::lock_guard lock(fork_locks().guard);
  fork_locks().held.push_back(&mutex);
}

void after_fork_in_child(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

void name_this_thread(const char* name) {
#ifdef __APPLE__
  pthread_setname_np(name);
#else
  pthread_setname_np(pthread_self(), name);
#endif
}

}  // namespace rush::os
