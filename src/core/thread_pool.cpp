#include "core/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/os/process.h"

namespace rush {
namespace {

// Longer than the gaps between the steps of a model, so that workers stay awake through a run.
constexpr std::chrono::microseconds kSpinTime{1000};
constexpr int64_t kMostTasksPerJob = UINT32_MAX;

thread_local bool inside_job = false;

// Spins, and now and then lets a thread that shares this core run.
template <class Condition>
bool spin_until(Condition condition, std::chrono::microseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (true) {
    for (int i = 0; i < 256; ++i) {
      if (condition()) return true;
      os::pause_briefly();
    }
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
}

// A range of tasks in one word, so that its owner and thieves agree with one atomic operation.
class alignas(64) Share {
 public:
  void assign(uint64_t begin, uint64_t end) { range_ = end << 32 | begin; }

  // Returns -1 when nothing is left.
  int64_t take(bool from_front) {
    std::atomic_ref range(range_);
    uint64_t seen = range.load(std::memory_order_relaxed);
    while (true) {
      const auto begin = static_cast<int64_t>(seen & UINT32_MAX);
      const auto end = static_cast<int64_t>(seen >> 32);
      if (begin == end) return -1;
      const uint64_t rest = from_front ? seen + 1 : seen - (uint64_t{1} << 32);
      if (range.compare_exchange_weak(seen, rest, std::memory_order_relaxed)) {
        return from_front ? begin : end - 1;
      }
    }
  }

 private:
  // Not a std::atomic, which would clear every unused share of every job.
  uint64_t range_;
};

class Job {
 public:
  Job(int64_t tasks, int threads, FunctionRef<void(int64_t)> body)
      : body_(body), threads_(threads) {
    for (int i = 0; i < threads; ++i) {
      shares_[i].assign(tasks * i / threads, tasks * (i + 1) / threads);
    }
  }

  void work(int own_share) noexcept {
    inside_job = true;
    try {
      const ThreadLimit limit(limit_);
      for (int i = 0; i < threads_; ++i) {
        Share& share = shares_[(own_share + i) % threads_];
        for (int64_t task = 0; !failed_.load(std::memory_order_relaxed);) {
          if ((task = share.take(i == 0)) < 0) break;
          body_(task);
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
    inside_job = false;
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  FunctionRef<void(int64_t)> body_;
  int threads_;
  int limit_ = get_num_threads();
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
  Share shares_[kMaxThreads];
};

// A thread that one caller at a time reserves, offers a job, and releases.
class alignas(64) Worker {
 public:
  Worker() {
    std::thread([this] { serve(); }).detach();
  }

  bool reserve() { return advance(State::Idle, State::Reserved); }

  void offer(Job& job, int share) {
    job_ = &job;
    share_ = share;
    set_state(State::Offered);
  }

  // An offer that was not taken up is withdrawn, so nobody waits for a worker to wake.
  void release() {
    if (advance(State::Offered, State::Idle)) return;
    wait_for(State::Finished);
    state_ = State::Idle;
  }

 private:
  enum class State { Idle, Reserved, Offered, Working, Finished };

  bool advance(State from, State to) { return state_.compare_exchange_strong(from, to); }

  void set_state(State state) {
    state_ = state;
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    ++wakeups_;
    changed_.notify_all();
  }

  // After any wake-up it spins again, since a withdrawn offer is often followed by another.
  void wait_for(State state) {
    const auto reached = [&] { return state_ == state; };
    while (!spin_until(reached, kSpinTime)) {
      std::unique_lock lock(mutex_);
      ++sleepers_;
      changed_.wait(lock, [&, before = wakeups_] { return reached() || wakeups_ != before; });
      --sleepers_;
    }
  }

  [[noreturn]] void serve() {
    os::name_this_thread("rushlight");
    while (true) {
      wait_for(State::Offered);
      if (!advance(State::Offered, State::Working)) continue;
      job_->work(share_);
      set_state(State::Finished);
    }
  }

  std::atomic<State> state_{State::Idle};
  std::atomic<int> sleepers_{0};
  Job* job_ = nullptr;
  int share_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t wakeups_ = 0;
};

// Workers start on first need and are never destroyed, so operators work in static destructors.
class Pool {
 public:
  Pool() {
    os::hold_during_fork(growing_);
    // Threads do not survive a fork: the child starts its own.
    os::after_fork_in_child([] { instance().size_ = 0; });
  }

  static Pool& instance() {
    static Pool& pool = *new Pool;
    return pool;
  }

  void run(int64_t tasks, int threads, FunctionRef<void(int64_t)> body) {
    Worker* helpers[kMaxThreads];
    int hired = 0;
    const int available = grow_to(threads - 1);
    for (int i = 0; i < available && hired < threads - 1; ++i) {
      if (workers_[i]->reserve()) helpers[hired++] = workers_[i];
    }
    Job job(tasks, hired + 1, body);
    for (int i = 0; i < hired; ++i) helpers[i]->offer(job, i + 1);
    job.work(0);
    for (int i = 0; i < hired; ++i) helpers[i]->release();
    job.rethrow();
  }

 private:
  int grow_to(int count) {
    if (size_ >= count) return size_;
    const std::lock_guard lock(growing_);
    try {
      for (; size_ < count; ++size_) workers_[size_] = new Worker;
    } catch (const std::system_error&) {
      // The system allows no more threads; the job runs on those that we have.
    }
    return size_;
  }

  std::mutex growing_;
  std::atomic<int> size_{0};
  Worker* workers_[kMaxThreads] = {};
};

}  // namespace

bool in_parallel_region() { return inside_job; }

void parallel_tasks(int64_t count, FunctionRef<void(int64_t)> body) {
  const int64_t threads =
      count <= 1 || inside_job ? 1 : std::min<int64_t>(count, get_num_threads());
  if (threads == 1) {
    for (int64_t task = 0; task < count; ++task) body(task);
  } else if (count <= kMostTasksPerJob) {
    Pool::instance().run(count, static_cast<int>(threads), body);
  } else {
    parallel_for(0, count, 1, [&](int64_t first, int64_t last) {
      for (int64_t task = first; task < last; ++task) body(task);
    });
  }
}

void parallel_for(int64_t begin, int64_t end, int64_t grain,
                  FunctionRef<void(int64_t, int64_t)> body) {
  const int64_t length = end - begin;
  if (length <= 0) return;
  const int64_t most_pieces = grain > 1 ? length / grain : length;
  const int64_t threads = most_pieces <= 1 || inside_job ? 1 : get_num_threads();
  if (threads == 1) return body(begin, end);

  // Several pieces per thread leave something to steal when one core is slowed by a neighbour.
  constexpr int64_t kPiecesPerThread = 4;
  const int64_t pieces = most_pieces < threads
                             ? most_pieces
                             : threads * std::min(kPiecesPerThread, most_pieces / threads);
  const auto start_of = [&](int64_t piece) {
    return begin + length / pieces * piece + std::min(piece, length % pieces);
  };
  parallel_tasks(pieces, [&](int64_t piece) { body(start_of(piece), start_of(piece + 1)); });
}

}  // namespace rush
