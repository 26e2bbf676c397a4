// These kernels use the engine's numbers in the order and the way that PyTorch's do, so that a seed
// gives the same tensors. That keeps them to one thread.

#include <cmath>
#include <numbers>

#include "backends/cpu/row_walk.h"
#include "core/generator_state.h"
#include "core/visit_dtype.h"
#include "kernels/bernoulli.h"
#include "kernels/normal.h"
#include "kernels/random.h"
#include "kernels/randperm.h"
#include "kernels/uniform.h"

namespace rush::cpu {
namespace {

// Sole use of a generator, while it lives.
class Draws {
 public:
  explicit Draws(const std::optional<Generator>& generator)
      : state_(detail::GeneratorState::of(generator)), lock_(state_.mutex) {}

  uint64_t bits32() { return state_.engine(); }
  uint64_t bits64() {
    const uint64_t high = bits32();
    return high << 32 | bits32();
  }

  // From 0 to just below 1.
  template <class Real>
  Real fraction() {
    constexpr uint64_t kSteps = uint64_t{1} << std::numeric_limits<Real>::digits;
    const uint64_t bits = sizeof(Real) == 8 ? bits64() : bits32();
    return static_cast<Real>(static_cast<int64_t>(bits % kSteps)) / static_cast<Real>(kSteps);
  }

  // From 0 to just below `count`, where a count of 0 stands for 2^64.
  uint64_t below(uint64_t count) {
    if (count == 0) return bits64();
    // The remainder of 32 bits would favour small numbers noticeably from here on.
    return (count >= uint64_t{1} << 28 ? bits64() : bits32()) % count;
  }

  // The Box-Muller transform.
  double normal() {
    if (state_.spare_normal) return *std::exchange(state_.spare_normal, std::nullopt);
    const double angle = 2 * std::numbers::pi * fraction<double>();
    const double radius = std::sqrt(-2 * std::log1p(-fraction<double>()));
    state_.spare_normal = radius * std::sin(angle);
    return radius * std::cos(angle);
  }

 private:
  detail::GeneratorState& state_;
  std::lock_guard<std::mutex> lock_;
};

template <class T, class Number>
T element(Number value) {
  return T(static_cast<ComputeType<T>>(value));
}

// Sets the elements of `self` in memory order.
template <class T, class Next>
void generate(const TensorBase& self, Next next) {
  T* data = self.data_ptr<T>();
  walk_rows(LoopNest(StridedView(self)), [&](const RowOfSteps& row) {
    for (int64_t i = 0; i < row.count; ++i) {
      data[row.starts[0] + i * row.strides[0]] = element<T>(next());
    }
  });
}

void uniform(const TensorBase& self, double from, double to, std::optional<Generator> generator) {
  Draws draws(generator);
  visit_floating(self.dtype(), [&]<class T>() {
    using Real = ComputeType<T>;
    const auto low = static_cast<Real>(from);
    const auto high = static_cast<Real>(to);
    generate<T>(self, [&] {
      const Real value = draws.fraction<Real>() * (high - low) + low;
      // Rounding must not reach the upper bound.
      return static_cast<Real>(T(value)) == static_cast<Real>(T(high)) ? low : value;
    });
  });
}

constexpr int64_t kNormalBlock = 16;

template <class T, class Real>
void write_normal_block(Draws& draws, Real mean, Real deviation, T* block) {
  constexpr int64_t kPairs = kNormalBlock / 2;
  Real fractions[kNormalBlock];
  for (Real& fraction : fractions) fraction = draws.fraction<Real>();
  for (int64_t i = 0; i < kPairs; ++i) {
    const Real radius = std::sqrt(-2 * std::log(1 - fractions[i]));
    const Real angle = 2 * std::numbers::pi_v<Real> * fractions[i + kPairs];
    block[i] = T(radius * std::cos(angle) * deviation + mean);
    block[i + kPairs] = T(radius * std::sin(angle) * deviation + mean);
  }
}

void normal(const TensorBase& self, double mean, double deviation,
            std::optional<Generator> generator) {
  Draws draws(generator);
  const int64_t count = self.numel();
  visit_floating(self.dtype(), [&]<class T>() {
    using Real = ComputeType<T>;
    if (count < kNormalBlock || !self.is_contiguous()) {
      return generate<T>(self, [&] { return draws.normal() * deviation + mean; });
    }
    const auto write_block = [&](int64_t first) {
      write_normal_block(draws, static_cast<Real>(mean), static_cast<Real>(deviation),
                         self.data_ptr<T>() + first);
    };
    const int64_t rest = count % kNormalBlock;
    for (int64_t first = 0; first < count - rest; first += kNormalBlock) write_block(first);
    if (rest == 0) return;
    // The last block overlaps the one before. PyTorch first draws for the rest in vain, apart from
    // the half types.
    for (int64_t i = 0; i < rest && std::is_same_v<T, Real>; ++i) draws.fraction<Real>();
    write_block(count - kNormalBlock);
  });
}

void random_integers(const TensorBase& self, int64_t from, std::optional<int64_t> to,
                     std::optional<Generator> generator) {
  Draws draws(generator);
  visit_dtype(self.dtype(), [&]<class T>() {
    // With no bound, as far as `T` can count.
    const uint64_t most = (uint64_t{1} << std::numeric_limits<T>::digits) - std::is_integral_v<T>;
    const uint64_t count = (to ? static_cast<uint64_t>(*to) : most + 1) - from;
    generate<T>(self, [&] { return static_cast<int64_t>(draws.below(count) + from); });
  });
}

void bernoulli(const TensorBase& self, const TensorBase& p, std::optional<Generator> generator) {
  Draws draws(generator);
  const StridedView chances(p);
  const auto chance_at = visit_floating(p.dtype(), []<class P>() {
    return +[](const void* address) {
      return static_cast<double>(*static_cast<const P*>(address));
    };
  });
  visit_dtype(self.dtype(), [&]<class T>() {
    T* data = self.data_ptr<T>();
    walk_rows(LoopNest({self, chances}), [&](const RowOfSteps& row) {
      for (int64_t i = 0; i < row.count; ++i) {
        const double chance = chance_at(chances.at(row.starts[1] + i * row.strides[1]));
        check(chance >= 0 && chance <= 1, "a probability must be from 0 to 1, but got {}", chance);
        const double drawn =
            chances.dtype == kDouble ? draws.fraction<double>() : draws.fraction<float>();
        data[row.starts[0] + i * row.strides[0]] = element<T>(drawn < chance);
      }
    });
  });
}

// The Fisher-Yates shuffle.
void randperm(int64_t n, std::optional<Generator> generator, TensorOptions, const TensorBase& out) {
  Draws draws(generator);
  visit_dtype(out.dtype(), [&]<class T>() {
    T* data = out.data_ptr<T>();
    for (int64_t i = 0; i < n; ++i) data[i] = element<T>(i);
    for (int64_t i = 0; i + 1 < n; ++i) std::swap(data[i], data[i + draws.below(n - i)]);
  });
}

}  // namespace

void register_random_kernels() {
  kernels::uniform_.set(kCPU, uniform);
  kernels::normal_.set(kCPU, normal);
  kernels::random__from.set(kCPU, random_integers);
  kernels::bernoulli__Tensor.set(kCPU, bernoulli);
  kernels::randperm_generator.set(kCPU, randperm);
}

}  // namespace rush::cpu
