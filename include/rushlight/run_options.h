#pragma once

#include <atomic>

#include <rushlight/error.h>

namespace rush {

struct RunOptions {
  /// Once any thread sets it, the run throws a `CancelledError` before its next step.
  const std::atomic<bool>* cancel = nullptr;
};

class CancelledError : public Error {
 public:
  using Error::Error;
};

}  // namespace rush
