// Times float32 products of square matrices, beside the machine's peak rate of multiply-adds.
//
//   gemm_bench [--json] [--threads N] [SIZE...]

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string_view>
#include <vector>

#include <rushlight/ops/empty.h>
#include <rushlight/tensor.h>

#include "core/machine_limits.h"
#include "core/thread_pool.h"
#include "internal_ops/_pack_linear_weight.h"
#include "internal_ops/_packed_linear.h"

namespace rush::cpu {
namespace {

using Clock = std::chrono::steady_clock;

// Each is the best of the rounds, in 10^9 operations a second.
struct Rates {
  double peak = 0;
  double mm = 0;
  double packed = 0;
};

// `work` returns how many operations it did.
template <class Work>
void keep_best(double& best, const Work& work) {
  const Clock::time_point start = Clock::now();
  const double operations = work();
  const std::chrono::duration<double, std::nano> time = Clock::now() - start;
  best = std::max(best, operations / time.count());
}

// Zeros would draw less power, and so run at a higher clock than real data does.
Tensor noise(int64_t size) {
  Tensor matrix = empty({size, size});
  float* const data = matrix.data_ptr<float>();
  for (int64_t i = 0; i < size * size; ++i)
    data[i] = static_cast<float>(i * 7919 % 2003) / 1001 - 1;
  return matrix;
}

Rates measure(int64_t size) {
  constexpr int kLeastRounds = 3;
  constexpr std::chrono::milliseconds kDuration(400);
  const Tensor left = noise(size);
  const Tensor right = noise(size);
  const Tensor packed = _pack_linear_weight(right.t());
  const double operations = 2.0 * size * size * size;
  Rates rates;
  const Clock::time_point end = Clock::now() + kDuration;
  for (int round = 0; round < kLeastRounds || Clock::now() < end; ++round) {
    rates.peak = std::max(rates.peak, measure_peak_flops() / 1e9);
    // The first of two calls in a row warms the caches for the second.
    for (int call = 0; call < 2; ++call) {
      keep_best(rates.mm, [&] {
        left.mm(right);
        return operations;
      });
    }
    for (int call = 0; call < 2; ++call) {
      keep_best(rates.packed, [&] {
        _packed_linear(left, packed, size, {}, {}, 0, 0, 0);
        return operations;
      });
    }
  }
  return rates;
}

void report(int64_t size, bool as_json) {
  const auto [peak, mm, packed] = measure(size);
  if (as_json) {
    fmt::print(
        R"({{"size": {}, "threads": {}, "gflops": {:.2f}, "packed_gflops": {:.2f}, "peak_gflops": {:.2f}}})"
        "\n",
        size, get_num_threads(), mm, packed, peak);
  } else {
    fmt::print(
        "{:5}: mm {:.1f} GFLOP/s ({:.0f}% of {:.1f}), with packed weights {:.1f} ({:.0f}%)\n", size,
        mm, 100 * mm / peak, peak, packed, 100 * packed / peak);
  }
}

}  // namespace
}  // namespace rush::cpu

int main(int count, char** arguments) {
  bool as_json = false;
  std::vector<int64_t> sizes;
  for (int i = 1; i < count; ++i) {
    const std::string_view argument = arguments[i];
    if (argument == "--json") {
      as_json = true;
    } else if (argument == "--threads" && i + 1 < count && std::atoi(arguments[i + 1]) > 0) {
      rush::set_num_threads(std::atoi(arguments[++i]));
    } else if (std::atoi(arguments[i]) > 0) {
      sizes.push_back(std::atoi(arguments[i]));
    } else {
      fmt::print(stderr, "usage: gemm_bench [--json] [--threads N] [SIZE...]\n");
      return 2;
    }
  }
  if (sizes.empty()) sizes = {256, 1024, 2048};
  for (const int64_t size : sizes) rush::cpu::report(size, as_json);
}
