#include <rushlight/detail/worker_pool.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "core/check.h"
#include "core/generator_state.h"
#include "core/os/process.h"
#include "core/thread_generator.h"
#include "core/thread_pool.h"

namespace rush::detail {
namespace {

// Odd, so that no two jobs of an epoch get the same 32 bits of seed.
constexpr uint32_t kSeedStep = 0x9e3779b9;
// Longer waits would overflow the clock's nanoseconds.
constexpr std::chrono::milliseconds kLongestWait = std::chrono::hours(24 * 365);

struct Ticket {
  std::unique_ptr<WorkerPool::Job> job;
  uint32_t number;
  uint32_t seed;
  bool drew_numbers = false;
  std::exception_ptr error;
};

void run(Ticket& ticket, size_t worker) {
  try {
    const Generator generator(ticket.seed);
    const ThreadGenerator own_numbers(generator);
    ticket.job->run(worker);
    ticket.drew_numbers = GeneratorState::of(generator).sequence.engine.next != 0;
  } catch (...) {
    ticket.error = std::current_exception();
  }
}

}  // namespace

class WorkerPool::Threads {
 public:
  explicit Threads(const data::FullDataLoaderOptions& options) : options_(options) {}
  ~Threads() { join(); }

  void cancel() {
    std::unique_lock lock(mutex_);
    waiting_.clear();
    job_finished_.wait(lock, [&] { return running_ == 0; });
    finished_.clear();
    submitted_ = taken_ = 0;
  }

  void join() {
    cancel();
    {
      const std::lock_guard lock(mutex_);
      joined_ = true;
    }
    job_submitted_.notify_all();
    for (std::thread& thread : threads_) thread.join();
    threads_.clear();
  }

  // The seed is only peeked at, so that the caller's numbers stay those of libtorch.
  void begin_epoch() {
    epoch_seed_ = GeneratorState::of(std::nullopt).load().engine();
    seed_is_spent_ = false;
  }

  void submit(std::unique_ptr<Job> job) {
    check(!joined_, "the loader's workers have ended: join() was called");
    while (threads_.size() < options_.workers) {
      threads_.emplace_back([this, worker = threads_.size()] { serve(worker); });
    }
    {
      const std::lock_guard lock(mutex_);
      waiting_.push_back({std::move(job), submitted_, epoch_seed_ + (submitted_ + 1) * kSeedStep});
      ++submitted_;
    }
    job_submitted_.notify_one();
  }

  std::unique_ptr<Job> take() {
    if (taken_ == submitted_) return nullptr;
    Ticket ticket = wait_for_ticket();
    ++taken_;
    if (ticket.error) throw data::WorkerException(ticket.error);
    if (ticket.drew_numbers) spend_seed();
    return std::move(ticket.job);
  }

 private:
  Ticket wait_for_ticket() {
    std::unique_lock lock(mutex_);
    auto next = finished_.end();
    const auto is_ready = [&] {
      next = std::find_if(finished_.begin(), finished_.end(), [&](const Ticket& ticket) {
        return !options_.enforce_ordering || ticket.number == taken_;
      });
      return next != finished_.end();
    };
    if (!options_.timeout) {
      job_finished_.wait(lock, is_ready);
    } else if (!job_finished_.wait_for(lock, std::min(*options_.timeout, kLongestWait), is_ready)) {
      fail(
          "Timeout: the loader's workers had no batch ready after {} ms. Raise the timeout, or "
          "look for what holds the dataset up.",
          options_.timeout->count());
    }
    Ticket ticket = std::move(*next);
    finished_.erase(next);
    return ticket;
  }

  // Once the jobs have used the seed, the next epoch needs another, even if nothing else draws.
  void spend_seed() {
    if (std::exchange(seed_is_spent_, true)) return;
    GeneratorState& state = GeneratorState::of(std::nullopt);
    const std::lock_guard lock(state.mutex);
    state.sequence.engine();
  }

  void serve(size_t worker) {
    os::name_this_thread("rushlight-data");
    // The operators' threads are left to the training step.
    const ThreadLimit alone(1);
    std::unique_lock lock(mutex_);
    while (true) {
      job_submitted_.wait(lock, [&] { return joined_ || !waiting_.empty(); });
      if (joined_) return;
      Ticket ticket = std::move(waiting_.front());
      waiting_.pop_front();
      ++running_;
      lock.unlock();
      run(ticket, worker);
      lock.lock();
      --running_;
      finished_.push_back(std::move(ticket));
      job_finished_.notify_one();
    }
  }

  // Only the caller uses these.
  const data::FullDataLoaderOptions options_;
  std::vector<std::thread> threads_;
  uint32_t submitted_ = 0;
  uint32_t taken_ = 0;
  uint32_t epoch_seed_ = 0;
  bool seed_is_spent_ = false;

  std::mutex mutex_;
  std::condition_variable job_submitted_;
  std::condition_variable job_finished_;
  std::deque<Ticket> waiting_;
  std::deque<Ticket> finished_;
  size_t running_ = 0;
  bool joined_ = false;
};

WorkerPool::WorkerPool(const data::FullDataLoaderOptions& options)
    : threads_(std::make_unique<Threads>(options)) {}
WorkerPool::~WorkerPool() = default;

void WorkerPool::cancel() { threads_->cancel(); }
void WorkerPool::join() { threads_->join(); }
void WorkerPool::begin_epoch() { threads_->begin_epoch(); }
void WorkerPool::submit(std::unique_ptr<Job> job) { threads_->submit(std::move(job)); }
std::unique_ptr<WorkerPool::Job> WorkerPool::take() { return threads_->take(); }

struct Exclusive::Mutex : std::mutex {};

Exclusive::Exclusive() : mutex_(std::make_unique<Mutex>()) {}
Exclusive::~Exclusive() = default;

void Exclusive::run(FunctionRef<void()> action) const {
  const std::lock_guard<std::mutex> lock(*mutex_);
  action();
}

}  // namespace rush::detail
