#pragma once

// The interpreter's lock. Once the interpreter is shutting down, CPython ends any other thread that
// asks for the lock by unwinding its stack, which would abort the process at the first destructor
// or `catch` of ours. Such a thread sleeps until the exit instead.

#include <chrono>
#include <thread>

#include "bindings.h"

namespace rush::python {

[[noreturn]] inline void sleep_until_exit() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

/// Lets other Python threads run while it lives.
class Unlocked {
 public:
  Unlocked() = default;
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      sleep_until_exit();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// Holds the lock while it lives, on any thread.
class Locked {
 public:
  Locked() {
    try {
      state_ = PyGILState_Ensure();
    } catch (...) {
      sleep_until_exit();
    }
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

/// Calls Python code, which may give up the lock and ask for it again.
inline nb::object call_python(nb::handle function, const nb::tuple& positional,
                              nb::handle named = {}) {
  PyObject* result = nullptr;
  try {
    result = PyObject_Call(function.ptr(), positional.ptr(), named.ptr());
  } catch (...) {
    sleep_until_exit();
  }
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Runs library code without the lock, and then issues its warnings.
template <class Work>
auto run_unlocked(const Work& work) {
  auto result = [&] {
    const Unlocked unlocked;
    return work();
  }();
  flush_warnings();
  return result;
}

}  // namespace rush::python
