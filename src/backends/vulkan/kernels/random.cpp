#include "kernels/random.h"
#include <cmath>
#include <numbers>

#include "backends/vulkan/primitives/folds.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/order.h"
#include "backends/vulkan/primitives/requirements.h"
#include "backends/vulkan/runtime/queue.h"
#include "core/generator_state.h"
#include "core/shape.h"
#include "core/visit_dtype.h"
#include "kernels/_random_slopes.h"
#include "kernels/_standard_gamma.h"
#include "kernels/bernoulli.h"
#include "kernels/binomial.h"
#include "kernels/cauchy.h"
#include "kernels/exponential.h"
#include "kernels/geometric.h"
#include "kernels/log_normal.h"
#include "kernels/multinomial.h"
#include "kernels/normal.h"
#include "kernels/poisson.h"
#include "kernels/randperm.h"
#include "kernels/uniform.h"
#include "ops/random/whole_numbers.h"

namespace rush::vulkan_backend {
namespace {

#include "backends/vulkan/shaders/shared/distributions.h"

using OptionalGenerator = std::optional<Generator>;

struct Draw {
  int distribution = kFraction;
  View first_parameter;
  View second_parameter;
  /// For int64 numbers. A count of 0 stands for all.
  int64_t lowest = 0;
  uint64_t count = 0;

  View run(IntArrayRef sizes, ScalarType dtype, const OptionalGenerator& generator) const {
    // A rejection sampler takes at most this many blocks of four words.
    constexpr uint64_t kMostBlocks = 512;
    Queue::Recording::forbid("draw random numbers");
    detail::GeneratorState& state = detail::GeneratorState::on(kVulkan, generator);
    const std::lock_guard lock(state.mutex);
    const uint64_t parameters[] = {state.sequence.seed, state.sequence.offset / 4,
                                   static_cast<uint64_t>(lowest), count};
    state.sequence.offset += 4 * (first_parameter.is_absent() ? 1 : kMostBlocks);
    const View numbers = View::temporary(sizes, dtype);
    Dispatch("random", arithmetic_of(dtype))
        .reads(View::positions(sizes, contiguous_strides(sizes)))
        .reads(first_parameter)
        .reads(second_parameter)
        .writes(numbers)
        .chooses({distribution})
        .with(parameters)
        .run();
    return numbers;
  }

  // Real numbers, in the arithmetic of `tensor`.
  Term like(const TensorBase& tensor, const OptionalGenerator& generator) const {
    return run(tensor.sizes(), tensor.dtype() == kDouble ? kDouble : kFloat, generator);
  }
};

Term fractions(const TensorBase& tensor, const OptionalGenerator& generator) {
  return Draw().like(tensor, generator);
}

// Rounding to the tensor's dtype must not reach the upper bound.
void uniform(const TensorBase& self, double from, double to, OptionalGenerator generator) {
  const Term value = multiply_add(from, fractions(self, generator), to - from).to(self.dtype());
  assign(self, where(value < Term(to).to(self.dtype()), value, from));
}

void normal(const TensorBase& self, double mean, double deviation, OptionalGenerator generator) {
  assign(self, multiply_add(mean, deviation, Draw{kStandardNormal}.like(self, generator)));
}

void log_normal(const TensorBase& self, double mean, double deviation,
                OptionalGenerator generator) {
  assign(self, exp(multiply_add(mean, deviation, Draw{kStandardNormal}.like(self, generator))));
}

void cauchy(const TensorBase& self, double median, double sigma, OptionalGenerator generator) {
  const Term angle = fractions(self, generator) * std::numbers::pi;
  assign(self, multiply_add(median, sigma, Term(kCos, {angle}) / Term(kSin, {angle})));
}

void exponential(const TensorBase& self, double rate, OptionalGenerator generator) {
  assign(self, log(fractions(self, generator)) / -rate);
}

void geometric(const TensorBase& self, double p, OptionalGenerator generator) {
  assign(self, Term(kCeil, {log(fractions(self, generator)) / std::log1p(-p)}));
}

void whole_numbers_from(const TensorBase& self, int64_t from, std::optional<int64_t> to,
                        OptionalGenerator generator) {
  const WholeNumbers range = WholeNumbers::to_draw(self.dtype(), from, to);
  copy(self,
       Draw{.lowest = range.first, .count = range.count()}.run(self.sizes(), kLong, generator));
}

void whole_numbers(const TensorBase& self, OptionalGenerator generator) {
  whole_numbers_from(self, 0, std::nullopt, std::move(generator));
}

void bernoulli(const TensorBase& self, const TensorBase& p, OptionalGenerator generator) {
  require(equal(p, clamp(p, 0, 1)), "a probability must be from 0 to 1, but one is not");
  assign(self, fractions(self, generator) < p);
}

void poisson(const TensorBase& self, OptionalGenerator generator, const TensorBase& out) {
  require(Term(self) >= 0, "a rate must not be negative or NaN, but one is");
  assign(out, Draw{kPoisson, self}.like(out, generator));
}

void binomial(const TensorBase& count, const TensorBase& prob, OptionalGenerator generator,
              const TensorBase& out) {
  assign(out, Draw{kBinomial, count, prob}.like(out, generator));
}

// Users take logarithms, so a sample may not underflow to 0.
void standard_gamma(const TensorBase& self, OptionalGenerator generator, const TensorBase& out) {
  const double least = visit_floating(
      out.dtype(), []<class T>() -> double { return std::numeric_limits<T>::min(); });
  assign(out, maximum(Draw{kGamma, self}.like(out, generator), least));
}

void random_slopes(const TensorBase& self, double lower, double upper, OptionalGenerator generator,
                   const TensorBase& out) {
  assign(out,
         where(Term(self) <= 0, multiply_add(lower, fractions(self, generator), upper - lower), 1));
}

void randperm(int64_t n, OptionalGenerator generator, TensorOptions /*options*/,
              const TensorBase& out) {
  copy(out, order_of(Draw().run(n, kLong, generator)).origins);
}

void multinomial(const TensorBase& self, int64_t num_samples, bool replacement,
                 OptionalGenerator generator, const TensorBase& out) {
  if (out.numel() == 0) return;
  require(both(Term(self) >= 0, Term(self) < kInfinity),
          "a weight must be finite and not negative, but one is not");
  const Term largest = reduced(self, -1, {kLargest});
  require(largest > 0, "the weights of a distribution cannot all be 0");
  if (!replacement || num_samples == 1) {
    // The categories race, each with an exponential time whose rate is its weight.
    const View times = stored(log(-log(fractions(self, generator))) - log(self));
    if (num_samples == 1) return void(reduced(times, -1, {.fold = kSmallest, .positions = out}));
    return copy(out, order_of(times).origins.narrowed(-1, 0, num_samples));
  }
  // The sums are of integers: rounded ones could give a weight of 0 a share.
  const View sums = running_sums(stored((self / largest * 0x1p30).to(kLong)));
  const Term bits = Draw{.count = uint64_t{1} << 63}.run(out.sizes(), kLong, generator);
  const View points = stored(Term(kFmod, {bits, sums.narrowed(-1, self.size(-1) - 1, 1)}));
  bisect(sums.narrowed(-1, 0, self.size(-1) - 1).inserted(-2), points, /*counts_equal=*/true, out);
}

}  // namespace

void register_random_kernels() {
  kernels::uniform_.set(kVulkan, uniform);
  kernels::normal_.set(kVulkan, normal);
  kernels::log_normal_.set(kVulkan, log_normal);
  kernels::cauchy_.set(kVulkan, cauchy);
  kernels::exponential_.set(kVulkan, exponential);
  kernels::geometric_.set(kVulkan, geometric);
  kernels::random__from.set(kVulkan, whole_numbers_from);
  kernels::random_.set(kVulkan, whole_numbers);
  kernels::bernoulli__Tensor.set(kVulkan, bernoulli);
  kernels::poisson.set(kVulkan, poisson);
  kernels::binomial.set(kVulkan, binomial);
  kernels::_standard_gamma.set(kVulkan, standard_gamma);
  kernels::_random_slopes.set(kVulkan, random_slopes);
  kernels::randperm_generator.set(kVulkan, randperm);
  kernels::multinomial.set(kVulkan, multinomial);
}

}  // namespace rush::vulkan_backend
