#pragma once

#ifdef _WIN32
#include <cxxabi.h>
#endif

namespace rush::os {

/// This thread's own `T`. Use it in place of a `thread_local` that has a destructor.
template <class T>
T& per_thread() {
#ifdef _WIN32
  // MinGW frees a thread's variables before it runs their destructors.
  thread_local T* own = nullptr;
  if (own == nullptr) {
    own = new T;
    abi::__cxa_thread_atexit([](void* object) { delete static_cast<T*>(object); }, own, nullptr);
  }
  return *own;
#else
  thread_local T own;
  return own;
#endif
}

}  // namespace rush::os
