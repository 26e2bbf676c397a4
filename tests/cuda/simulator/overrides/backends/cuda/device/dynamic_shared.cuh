#pragma once

// Found before the back end's header of this name, as C++ has nothing like `extern __shared__`.

#include "cuda/simulator/language/threads.h"

namespace rush::cuda_backend {

template <class T>
T* dynamic_shared() {
  return static_cast<T*>(simulator::dynamic_shared_memory());
}

}  // namespace rush::cuda_backend
