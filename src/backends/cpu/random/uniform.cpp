// Equally likely real numbers, whole numbers and permutations.

#include "kernels/uniform.h"
#include "backends/cpu/random/draws.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/_random_slopes.h"
#include "kernels/random.h"
#include "kernels/randperm.h"
#include "ops/random/whole_numbers.h"

namespace rush::cpu {
namespace {

void uniform(const TensorBase& self, double from, double to, std::optional<Generator> generator) {
  Draws draws(generator);
  visit_floating(self.dtype(), [&]<class T>() {
    using Real = ComputeType<T>;
    const auto low = static_cast<Real>(from);
    const auto high = static_cast<Real>(to);
    generate_in_pieces<Real>(self, [&draws, low, high](Real* values, int64_t count) {
      draws.fractions(values, count);
      for (int64_t i = 0; i < count; ++i) {
        const Real value = values[i] * (high - low) + low;
        // Rounding must not reach the upper bound.
        values[i] = static_cast<Real>(T(value)) == static_cast<Real>(T(high)) ? low : value;
      }
    });
  });
}

void random_slopes(const TensorBase& self, double lower, double upper,
                   std::optional<Generator> generator, const TensorBase& out) {
  const StagedInput input(self, kDouble);
  Draws draws(generator);
  generate(out, [&, next = input.data<double>()]() mutable {
    return *next++ <= 0 ? draws.fraction() * (upper - lower) + lower : 1;
  });
}

void whole_numbers_from(const TensorBase& self, int64_t from, std::optional<int64_t> to,
                        std::optional<Generator> generator) {
  const WholeNumbers range = WholeNumbers::to_draw(self.dtype(), from, to);
  Draws draws(generator);
  generate(self, [&] { return static_cast<int64_t>(draws.below(range.count()) + range.first); });
}

void whole_numbers(const TensorBase& self, std::optional<Generator> generator) {
  const uint64_t count = WholeNumbers::to_draw(self.dtype(), 0, std::nullopt).count();
  Draws draws(generator);
  generate(self, [&] {
    return static_cast<int64_t>((self.element_size() == 8 ? draws.bits64() : draws.bits32()) %
                                count);
  });
}

// The Fisher-Yates shuffle. For long permutations the remainder of 32 bits would be uneven, and
// PyTorch changes to 64 bits and to the form that grows from the front.
template <class T>
void shuffle(T* elements, int64_t count, Draws& draws) {
  if (count < int64_t{UINT32_MAX} / 20) {
    for (int64_t i = 0; i + 1 < count; ++i) {
      std::swap(elements[i], elements[i + draws.below(count - i)]);
    }
  } else {
    for (int64_t i = 0; i < count; ++i) std::swap(elements[i], elements[draws.bits64() % (i + 1)]);
  }
}

void randperm(int64_t n, std::optional<Generator> generator, TensorOptions, const TensorBase& out) {
  generate(out, [next = int64_t{0}]() mutable { return next++; });
  Draws draws(generator);
  visit_dtype(out.dtype(), [&]<class T>() { shuffle(out.data_ptr<T>(), n, draws); });
}

}  // namespace

void register_uniform_kernels() {
  kernels::uniform_.set(kCPU, uniform);
  kernels::_random_slopes.set(kCPU, random_slopes);
  kernels::random__from.set(kCPU, whole_numbers_from);
  kernels::random_.set(kCPU, whole_numbers);
  kernels::randperm_generator.set(kCPU, randperm);
}

}  // namespace rush::cpu
