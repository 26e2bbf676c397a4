#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

#include <rushlight/detail/function_ref.h>

namespace rush::distributed::detail {

/// Runs jobs one at a time, in the order that they came in. MPI moves a message only while some
/// thread polls, so those that nobody waits for run on a thread of the queue's own.
class JobQueue {
 public:
  JobQueue() = default;
  JobQueue(const JobQueue&) = delete;
  JobQueue& operator=(const JobQueue&) = delete;
  /// It runs what is left first.
  ~JobQueue();

  /// On this thread, which saves waking another.
  void run_now(rush::detail::FunctionRef<void()> job);
  std::shared_future<void> run_later(std::function<void()> job);

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<void()>> jobs_;
  bool is_busy_ = false;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace rush::distributed::detail
