#include <algorithm>
#include <atomic>
#include <charconv>

#include "core/check.h"
#include "core/os/process.h"
#include "core/text.h"
#include "core/thread_pool.h"

namespace rush {
namespace {

std::atomic<int> process_limit{0};
thread_local int thread_limit = 0;

// 0 unless `text` is a positive number.
int parse_count(std::string_view text) {
  int count = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, count).ptr == end ? std::max(count, 0) : 0;
}

int default_thread_count() {
  if (const std::string_view ours = os::environment("RUSH_NUM_THREADS"); !ours.empty()) {
    const int count = parse_count(ours);
    check<ValueError>(count > 0, "RUSH_NUM_THREADS is {}, but must be a positive whole number",
                      quoted(ours));
    return count;
  }
  // OpenMP takes a list, with one count per level of nesting.
  if (const std::string_view openmp = os::environment("OMP_NUM_THREADS"); !openmp.empty()) {
    if (const int count = parse_count(openmp.substr(0, openmp.find(',')))) return count;
    warn(format_message("ignoring OMP_NUM_THREADS={}: not a positive number", quoted(openmp)));
  }
  return os::usable_cores();
}

}  // namespace

int get_num_threads() {
  if (thread_limit > 0) return thread_limit;
  if (int unset = 0; process_limit.load(std::memory_order_relaxed) == unset) {
    process_limit.compare_exchange_strong(unset, std::min(default_thread_count(), kMaxThreads));
  }
  return process_limit.load(std::memory_order_relaxed);
}

void set_num_threads(int count) {
  check<ValueError>(count > 0, "the number of threads must be positive, but got {}", count);
  process_limit = std::min(count, kMaxThreads);
}

ThreadLimit::ThreadLimit(int count) : previous_(thread_limit) {
  if (count > 0) thread_limit = std::min(count, kMaxThreads);
}

ThreadLimit::~ThreadLimit() { thread_limit = previous_; }

}  // namespace rush
