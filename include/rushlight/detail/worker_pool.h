#pragma once

// The threads and queues of the data loader, kept out of its templates.

#include <cstddef>
#include <memory>

#include <rushlight/data/loader_options.h>
#include <rushlight/detail/function_ref.h>

namespace rush::detail {

/// Runs jobs on its own threads and hands them back. One thread at a time may call it.
///
/// Each job has its own default generator, seeded from the epoch and the job's place in it, so its
/// random numbers do not depend on which worker runs it or when.
class WorkerPool {
 public:
  struct Job {
    virtual ~Job() = default;
    virtual void run(size_t worker) = 0;
  };

  explicit WorkerPool(const data::FullDataLoaderOptions& options);
  ~WorkerPool();

  /// Drops all jobs, after waiting for those that are running.
  void cancel();
  /// Cancels, and ends the threads for good.
  void join();

  /// Takes the seed for the jobs to come from the caller's default generator.
  void begin_epoch();
  void submit(std::unique_ptr<Job> job);
  /// Waits for a finished job. Null if all were taken; a `WorkerException` for one that threw.
  std::unique_ptr<Job> take();

 private:
  class Threads;
  std::unique_ptr<Threads> threads_;
};

/// A mutex, without its header.
class Exclusive {
 public:
  Exclusive();
  ~Exclusive();
  void run(FunctionRef<void()> action) const;

 private:
  struct Mutex;
  std::unique_ptr<Mutex> mutex_;
};

/// Throws an `Error` unless `condition` holds.
void require_of_data(bool condition, const char* message);

}  // namespace rush::detail
