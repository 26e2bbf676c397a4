#pragma once

// The ways in which a process ends.

namespace rush::os {

/// Calls `handler` with the exit status, when this process exits. A forked child does not.
/// Call it once. Only glibc tells the status; elsewhere it is 0.
void call_at_exit(void (*handler)(int status));

/// While one lives, SIGTERM does not end the process at once, so that its holder can say what it
/// was doing. That takes a call of `allow`, and a program with no handler of its own.
class DeferredTermination {
 public:
  static void allow();

  DeferredTermination();
  DeferredTermination(const DeferredTermination&) = delete;
  DeferredTermination& operator=(const DeferredTermination&) = delete;
  /// The signal takes effect here, unless a holder has heard of it.
  ~DeferredTermination();

  bool was_requested() const;
};

}  // namespace rush::os
