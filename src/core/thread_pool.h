#pragma once

#include <cstdint>

#include <rushlight/parallel.h>

namespace rush {

using detail::FunctionRef;

inline constexpr int kMaxThreads = 256;

/// Calls `body(task)` for each task from 0 to `count`, on up to `get_num_threads()` threads.
///
/// Each thread starts on its own contiguous share, so that like jobs find their data in the same
/// core's cache, and then steals from the ends of the others'. Tasks must not wait for each other:
/// when other callers hold the workers, or in a nested call, the caller runs them all itself.
void parallel_tasks(int64_t count, FunctionRef<void(int64_t)> body);

/// Overrides `get_num_threads()` on this thread while it lives. A count of 0 changes nothing.
class ThreadLimit {
 public:
  explicit ThreadLimit(int count);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int previous_;
};

}  // namespace rush
