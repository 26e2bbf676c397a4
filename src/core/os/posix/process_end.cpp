#include "core/os/process_end.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace rush::os {
namespace {

enum class Request { None, Unheard, Heard };

std::atomic<int> deferrals = 0;
std::atomic<Request> request = Request::None;

// The default action is back by now, so a second signal ends the process in any case.
void on_termination(int signal) {
  request = Request::Unheard;
  if (deferrals == 0) std::raise(signal);
}

struct ExitCall {
  void (*handler)(int);
  pid_t process;
};

}  // namespace

void call_at_exit(void (*handler)(int status)) {
#ifdef __GLIBC__
  const auto call = [](int status, void* argument) {
    const ExitCall asked = *static_cast<ExitCall*>(argument);
    delete static_cast<ExitCall*>(argument);
    if (asked.process == ::getpid()) asked.handler(status);
  };
  ::on_exit(call, new ExitCall{handler, ::getpid()});
#else
  static ExitCall asked;
  asked = {handler, ::getpid()};
  std::atexit([] {
    if (asked.process == ::getpid()) asked.handler(0);
  });
#endif
}

void DeferredTermination::allow() {
  struct sigaction action = {};
  if (::sigaction(SIGTERM, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_handler = on_termination;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  ::sigaction(SIGTERM, &action, nullptr);
}

DeferredTermination::DeferredTermination() { ++deferrals; }

DeferredTermination::~DeferredTermination() {
  if (--deferrals == 0 && request == Request::Unheard) std::raise(SIGTERM);
}

bool DeferredTermination::was_requested() const {
  if (request.load(std::memory_order_relaxed) == Request::None) return false;
  request = Request::Heard;
  return true;
}

}  // namespace rush::os
