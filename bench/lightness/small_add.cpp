// Prints the nanoseconds that adding two 4 x 4 tensors takes, with allocating and freeing the sum.

#include <chrono>
#include <cstdio>

#include "library.h"

int main() {
  constexpr int kCalls = 500'000;
  const lib::Tensor a = lib::ones({4, 4});
  const lib::Tensor b = lib::ones({4, 4});
  lib::Tensor sum = a + b;

  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < kCalls; ++call) sum = a + b;
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;

  std::printf("%f\n", time.count() / kCalls);
  return sum.sum().item<float>() == 32 ? 0 : 1;
}
