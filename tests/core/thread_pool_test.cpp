#include "core/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>
#include <thread>

#include "core/check.h"
#include "core/os/process.h"
#include "support/errors.h"

namespace rush {
namespace {

using testing::fails_with;

bool covers_once(int64_t begin, int64_t end, int64_t grain) {
  std::vector<int> visits(end - begin);
  parallel_for(begin, end, grain, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) ++visits[i - begin];
  });
  return visits == std::vector<int>(end - begin, 1);
}

// Each task waits for all the others, so this returns only if `count` threads really take part.
void meet(int count) {
  const ThreadLimit limit(count);
  std::atomic<int> arrived{0};
  parallel_tasks(count, [&](int64_t) {
    ++arrived;
    while (arrived < count) std::this_thread::yield();
  });
}

TEST(ThreadPool, VisitsEveryIndexOnce) {
  for (const int threads : {1, 2, 3, 7}) {
    const ThreadLimit limit(threads);
    for (const int64_t length : {0, 1, 2, 13, 1000}) {
      for (const int64_t grain : {0, 1, 5, 2000}) EXPECT_TRUE(covers_once(-3, length - 3, grain));
    }
  }
}

TEST(ThreadPool, WakesWorkersThatFellAsleep) {
  meet(3);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  meet(3);
  EXPECT_TRUE(covers_once(0, 100, 1));
}

TEST(ThreadPool, ServesConcurrentAndNestedCallers) {
  std::atomic<int> failures{0};
  std::vector<std::thread> callers(6);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      const ThreadLimit limit(3);
      for (int round = 0; round < 100; ++round) {
        parallel_tasks(5, [&](int64_t) { failures += covers_once(0, 50, 1) ? 0 : 1; });
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(failures, 0);
}

TEST(ThreadPool, AnExceptionReachesTheCaller) {
  const ThreadLimit limit(3);
  EXPECT_TRUE(fails_with<IndexError>({"task 29"}, [] {
    parallel_tasks(30, [](int64_t task) { check<IndexError>(task != 29, "task {}", task); });
  }));
  EXPECT_FALSE(in_parallel_region());
  EXPECT_TRUE(covers_once(0, 100, 1));
}

TEST(ThreadPool, ALimitSetOnOneThreadBindsAnother) {
  const int before = get_num_threads();
  std::thread([] { set_num_threads(1); }).join();
  std::mutex mutex;
  std::set<std::thread::id> used;
  parallel_tasks(50, [&](int64_t) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    const std::lock_guard lock(mutex);
    used.insert(std::this_thread::get_id());
  });
  set_num_threads(before);
  EXPECT_EQ(used, std::set{std::this_thread::get_id()});
  EXPECT_TRUE(fails_with<ValueError>({"positive"}, [] { set_num_threads(0); }));
}

TEST(ThreadPool, AForkedChildGetsWorkersOfItsOwn) {
#ifdef RUSH_SANITIZED
  GTEST_SKIP() << "the sanitizers do not support starting threads after a fork";
#endif
  meet(2);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meet(2);
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

int quota_of(std::initializer_list<std::pair<std::string, std::string>> files) {
  const std::string root = ::testing::TempDir() + "cgroup" + std::to_string(getpid());
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text << '\n';
  }
  const int quota = os::cgroup_cpu_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(CpuQuota, IsReadFromBothVersionsOfCgroups) {
  const std::string self = "/proc/self/cgroup";
  EXPECT_EQ(quota_of({{self, "0::/"}, {"/sys/fs/cgroup/cpu.max", "400000 100000"}}), 4);
  EXPECT_EQ(quota_of({{self, "0::/"}, {"/sys/fs/cgroup/cpu.max", "max 100000"}}), 0);
  EXPECT_EQ(quota_of({{self, "0::/pod/app"},
                      {"/sys/fs/cgroup/pod/cpu.max", "150000 100000"},
                      {"/sys/fs/cgroup/pod/app/cpu.max", "800000 100000"}}),
            2);
  EXPECT_EQ(quota_of({{self, "5:cpuset:/\n4:cpu,cpuacct:/docker/1"},
                      {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000"},
                      {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}}),
            3);
  EXPECT_EQ(quota_of({}), 0);
}

}  // namespace
}  // namespace rush
