#include <algorithm>

#include <rushlight/generator.h>

#include "backends/cuda/device/philox.cuh"
#include "backends/cuda/device/share.cuh"
#include "backends/cuda/random/samplers.h"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/stream.h"
#include "ops/random/rejection_samplers.h"

namespace rush::cuda_backend {
namespace {

__device__ uint64_t thread_of_grid() { return uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// A sampler makes `kCount` numbers of four words, for a tensor of one of its `Types`.
template <class Real>
struct RealSampler {
  static constexpr int kCount = kPackSize<Real>;
  using Types = std::conditional_t<kCount == 4, ElementTypes<float, Half, BFloat16>, OrdinaryTypes>;

  __device__ Pack<Real> operator()(const RandomWords& words) const {
    Pack<Real> numbers;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if constexpr (kCount == 4) {
        numbers[i] = unit_float(words[i]);
      } else {
        numbers[i] = unit_double(words[2 * i], words[2 * i + 1]);
      }
    }
    if (kind == RealKind::Normal || kind == RealKind::LogNormal) {
      // The Box-Muller transform.
#pragma unroll
      for (int i = 0; i < kCount; i += 2) {
        const Real radius = std::sqrt(-2 * std::log(numbers[i]));
        Real sine, cosine;
        ::sincospi(2 * numbers[i + 1], &sine, &cosine);
        numbers[i] = radius * sine;
        numbers[i + 1] = radius * cosine;
      }
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) numbers[i] = transform(numbers[i]);
    return numbers;
  }

  // Of a standard normal number for those two kinds, and of a fraction for the others.
  __device__ Real transform(Real x) const {
    if (kind == RealKind::Uniform) return below_bound(x * (second - first) + first);
    if (kind == RealKind::Normal) return x * second + first;
    if (kind == RealKind::LogNormal) return std::exp(x * second + first);
    if (kind == RealKind::Cauchy) return first - second * ::cospi(x) / ::sinpi(x);
    const Real ratio = std::log(x) / first;
    return kind == RealKind::Exponential ? -ratio : std::ceil(ratio);
  }

  // Rounding to the tensor's dtype must not reach the upper bound.
  __device__ Real below_bound(Real value) const {
    bool reaches = value >= second;
    if (dtype == kHalf) reaches = convert<Half>(value).x == convert<Half>(second).x;
    if (dtype == kBFloat16) reaches = convert<BFloat16>(value).x == convert<BFloat16>(second).x;
    return reaches ? first : value;
  }

  RealKind kind;
  ScalarType dtype;
  Real first;
  Real second;
};

template <class Bits>
struct WholeSampler {
  static constexpr int kCount = kPackSize<Bits>;
  using Types = ElementTypes<int64_t, float, Half, BFloat16, double, bool, int32_t, uint8_t, int8_t,
                             int16_t, uint16_t, uint32_t, uint64_t>;

  __device__ Pack<int64_t, kCount> operator()(const RandomWords& words) const {
    Pack<int64_t, kCount> numbers;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      Bits bits = words[i * 4 / kCount];
      if constexpr (kCount == 2) bits = bits << 32 | words[2 * i + 1];
      numbers[i] = static_cast<int64_t>(first + (count == 0 ? bits : bits % count));
    }
    return numbers;
  }

  uint64_t first;
  // 0 stands for all that `Bits` holds.
  Bits count;
};

// Each thread has a subsequence, and its numbers go to elements that are a grid apart. That is
// PyTorch's arrangement, with which a seed should give the tensor that it gives there.
template <class Sampler>
__global__ void sampler_kernel(const Walk walk, const Sampler sampler, const PhiloxState state) {
  const auto threads = static_cast<int32_t>(gridDim.x * blockDim.x);
  const WalkOperand target = walk.operands[0];
  Philox philox(state, thread_of_grid());
  for (auto index = static_cast<int32_t>(thread_of_grid()); index < walk.steps;) {
    const auto numbers = sampler(philox.next());
#pragma unroll
    for (int i = 0; i < Sampler::kCount; ++i, index += threads) {
      if (index >= walk.steps) return;
      const int32_t offset = walk.offsets(index)[0];
      Sampler::Types::visit(target.dtype, [&]<class T>(T) {
        static_cast<T*>(target.data)[offset] = convert<T>(numbers[i]);
      });
    }
  }
}

template <class Sampler>
void draw_with(const Walk& walk, const Sampler& sampler, const OptionalGenerator& generator) {
  const DeviceLimits& limits = device_limits();
  const int resident = limits.multiprocessors * (limits.threads_per_multiprocessor / kBlockThreads);
  const int blocks = std::min((walk.steps - 1) / kBlockThreads + 1, resident);
  const int rounds = (walk.steps - 1) / (blocks * kBlockThreads * Sampler::kCount) + 1;
  launch(sampler_kernel<Sampler>, {dim3(blocks), dim3(kBlockThreads)}, walk, sampler,
         reserve_philox(generator, uint64_t{4} * rounds));
}

template <class Share>
__global__ void trials_kernel(const Walk walk, const PhiloxState state,
                              const FaultSink bad_chance) {
  const Share share(walk);
  if (share.is_idle()) return;
  const auto chances = share.template read<FloatingTypes, float>(1);
  Philox philox(state, thread_of_grid());
  RandomWords words;
  Pack<bool, Share::kItems> outcomes;
  bool are_chances = true;
#pragma unroll
  for (int i = 0; i < Share::kItems; ++i) {
    if (i % 4 == 0) words = philox.next();
    outcomes[i] = unit_float(words[i % 4]) < chances[i];
    are_chances = are_chances && chances[i] >= 0 && chances[i] <= 1;
  }
  if (!are_chances) report_fault(bad_chance);
  share.template write<OrdinaryTypes>(0, outcomes);
}

template <class Share>
void draw_trials_with(const Walk& walk, const OptionalGenerator& generator) {
  launch(trials_kernel<Share>, Share::geometry(walk), walk,
         reserve_philox(generator, Share::kItems),
         fault_sink(FaultKind::Error, "a probability must be from 0 to 1, but one is not"));
}

__global__ void parametric_kernel(const Walk walk, const ParametricDistribution distribution,
                                  const PhiloxState state, const FaultSink bad_rate) {
  const StridedShare<1> share(walk);
  if (share.is_idle()) return;
  const auto [kind, lowest, highest] = distribution;
  const double parameter = share.read<FloatingTypes, double>(1)[0];
  Draws draws(state, thread_of_grid());
  double sample = 0;
  if (kind == ParametricKind::Slopes) {
    sample = parameter <= 0 ? draws.fraction() * (highest - lowest) + lowest : 1;
  } else if (kind == ParametricKind::Gamma) {
    sample = formulas::sample_gamma(parameter, draws);
    if (sample < lowest) sample = lowest;
  } else if (kind == ParametricKind::Binomial) {
    sample = formulas::sample_binomial(parameter, share.read<FloatingTypes, double>(2)[0], draws);
  } else if (parameter >= 0) {
    sample = formulas::sample_poisson(parameter, draws);
  } else {
    report_fault(bad_rate);
  }
  share.write<FloatingTypes>(0, Pack<double, 1>{{sample}});
}

}  // namespace

void draw(const Walk& walk, const RealDistribution& distribution,
          const OptionalGenerator& generator) {
  const auto [kind, first, second] = distribution;
  const ScalarType dtype = walk.operands[0].dtype;
  if (!RealSampler<float>::Types::has(dtype)) {
    return draw_with(walk, RealSampler<double>{kind, dtype, first, second}, generator);
  }
  const RealSampler<float> sampler{kind, dtype, static_cast<float>(first),
                                   static_cast<float>(second)};
  draw_with(walk, sampler, generator);
}

void draw(const Walk& walk, const WholeDistribution& distribution,
          const OptionalGenerator& generator) {
  const auto first = static_cast<uint64_t>(distribution.first);
  if (distribution.is_wide) {
    return draw_with(walk, WholeSampler<uint64_t>{first, distribution.count}, generator);
  }
  draw_with(walk, WholeSampler<uint32_t>{first, static_cast<uint32_t>(distribution.count)},
            generator);
}

void draw(const Walk& walk, const ParametricDistribution& distribution,
          const OptionalGenerator& generator) {
  // A sampler takes a dozen draws or so, and as good as never 256.
  constexpr uint64_t kWords = 4 * 256;
  launch(parametric_kernel, StridedShare<1>::geometry(walk), walk, distribution,
         reserve_philox(generator, kWords),
         fault_sink(FaultKind::Error, "a rate must not be negative or NaN, but one is"));
}

void draw_trials(const Walk& walk, const OptionalGenerator& generator) {
  if (walk.kind == WalkKind::Strided) return draw_trials_with<StridedShare<4>>(walk, generator);
  draw_trials_with<PackedShare>(walk, generator);
}

}  // namespace rush::cuda_backend
