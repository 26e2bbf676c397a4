#include "core/machine_limits.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>

#include "core/make_tensor.h"
#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/machine_limits.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Multiplies and adds in registers only, and returns how many operations that was.
int64_t spin(int64_t rounds) {
  // Enough independent chains for two units with a latency of six, and few enough for 16 registers.
  constexpr int kChains = 12;
  const hn::ScalableTag<float> d;
  volatile float opaque = 0.5f;
  const auto half = hn::Set(d, static_cast<float>(opaque));
  hn::Vec<decltype(d)> chains[kChains];
  for (auto& chain : chains) chain = hn::Set(d, static_cast<float>(opaque));
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (auto& chain : chains) chain = hn::MulAdd(chain, half, half);
  }
  for (const auto& chain : chains) opaque = hn::GetLane(chain);
  return static_cast<int64_t>(hn::Lanes(d)) * 2 * kChains * rounds;
}

// Reads `count` bytes, a multiple of 4 KB. Several streams keep more lines in flight than one.
void read_through(const uint8_t* bytes, int64_t count) {
  constexpr int kStreams = 8;
  constexpr int64_t kFetchAhead = 1024;
  const hn::ScalableTag<uint8_t> d;
  const int64_t length = count / kStreams;
  auto seen = hn::Zero(d);
  for (int64_t i = 0; i < length; i += static_cast<int64_t>(hn::Lanes(d))) {
    for (int stream = 0; stream < kStreams; ++stream) {
      const uint8_t* start = bytes + stream * length;
      __builtin_prefetch(start + std::min(i + kFetchAhead, length), 0, 2);
      seen = hn::Xor(seen, hn::Load(d, start + i));
    }
  }
  [[maybe_unused]] const volatile uint8_t opaque = hn::GetLane(seen);
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush {
namespace cpu {
namespace {

int64_t spin_for_a_millisecond() { return RUSH_FOR_THIS_CPU(spin)(300'000); }
void read(const uint8_t* bytes, int64_t count) { RUSH_FOR_THIS_CPU(read_through)(bytes, count); }

}  // namespace
}  // namespace cpu

namespace {

double seconds_on_all_threads(FunctionRef<void(int64_t)> work) {
  const auto start = std::chrono::steady_clock::now();
  parallel_tasks(get_num_threads(), work);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

double measure_peak_flops() {
  std::atomic<int64_t> operations = 0;
  const double seconds =
      seconds_on_all_threads([&](int64_t) { operations += cpu::spin_for_a_millisecond(); });
  return static_cast<double>(operations) / seconds;
}

double measure_memory_bandwidth() {
  constexpr int kRounds = 4;
  // The last-level cache grows with the cores, by less than this for each.
  constexpr int64_t kLeastShareMiB = 24;
  constexpr int64_t kLeastTotalMiB = 256;
  const int64_t threads = get_num_threads();
  const int64_t share = std::max(kLeastShareMiB, kLeastTotalMiB / threads) << 20;
  const TensorBase block = allocate_tensor({{threads * share}, {1}, kByte}, kCPU);
  uint8_t* const bytes = block.data_ptr<uint8_t>();
  parallel_tasks(threads, [&](int64_t task) { std::memset(bytes + task * share, 1, share); });

  double best = 0;
  for (int round = 0; round < kRounds; ++round) {
    const double seconds =
        seconds_on_all_threads([&](int64_t task) { cpu::read(bytes + task * share, share); });
    best = std::max(best, static_cast<double>(block.numel()) / seconds);
  }
  return best;
}

}  // namespace rush
#endif
