#include "core/os/process.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <vector>

namespace rush::os {
namespace {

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
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, CPU_SETSIZE));
}

// Two hardware threads of a core share its arithmetic units, so they count once.
int physical_cores_in_affinity_mask() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return CPU_SETSIZE;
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
}

}  // namespace

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int cgroup_cpu_quota(const std::string& root) {
  int lowest = 0;
  std::ifstream memberships(root + "/proc/self/cgroup");
  // Lines read "0::/path" in version 2, and "4:cpu,cpuacct:/path" in version 1.
  for (std::string line; std::getline(memberships, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos) {
      continue;
    }
    const std::string mount =
        root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // Every ancestor's limit applies, and a container sees its own group at the root.
    for (std::string path = line.substr(second + 1);; path.resize(path.rfind('/'))) {
      const int quota = quota_in(mount + path);
      if (quota > 0 && (lowest == 0 || quota < lowest)) lowest = quota;
      if (!path.starts_with('/')) break;
    }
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

void name_this_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

}  // namespace rush::os
