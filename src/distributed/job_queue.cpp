#include "distributed/job_queue.h"

#include "core/os/process.h"
#include "core/thread_pool.h"

namespace rush::distributed::detail {

JobQueue::~JobQueue() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void JobQueue::run_now(rush::detail::FunctionRef<void()> job) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return jobs_.empty() && !is_busy_; });
  job();
}

std::shared_future<void> JobQueue::run_later(std::function<void()> job) {
  // The future keeps its task, which should not keep the job's tensors.
  std::packaged_task<void()> task(
      [job = std::move(job)]() mutable { std::exchange(job, nullptr)(); });
  std::shared_future<void> result = task.get_future();
  const std::lock_guard lock(mutex_);
  if (!thread_.joinable()) thread_ = std::thread(&JobQueue::serve, this);
  jobs_.push_back(std::move(task));
  changed_.notify_all();
  return result;
}

void JobQueue::serve() {
  os::name_this_thread("rush-collective");
  // The pool is the computation's.
  const ThreadLimit alone(1);
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return !jobs_.empty() || is_closing_; });
    if (jobs_.empty()) return;
    std::packaged_task<void()> task = std::move(jobs_.front());
    jobs_.pop_front();
    is_busy_ = true;
    lock.unlock();
    task();
    lock.lock();
    is_busy_ = false;
    changed_.notify_all();
  }
}

}  // namespace rush::distributed::detail
