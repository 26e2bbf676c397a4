#pragma once

#include <atomic>

namespace rush {

/// While it lives, this thread's graphs and plans stop at their next step once `flag` is set.
class CancellationScope {
 public:
  /// Null keeps the outer scope's flag.
  explicit CancellationScope(const std::atomic<bool>* flag);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  const std::atomic<bool>* outer_;
};

/// Throws a `CancelledError` if the innermost scope's flag is set.
void throw_if_cancelled();

}  // namespace rush
