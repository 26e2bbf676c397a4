#include <cmath>
#include <limits>

#include "backends/cuda/random/samplers.h"
#include "core/visit_dtype.h"
#include "kernels/_random_slopes.h"
#include "kernels/_standard_gamma.h"
#include "kernels/bernoulli.h"
#include "kernels/binomial.h"
#include "kernels/cauchy.h"
#include "kernels/exponential.h"
#include "kernels/geometric.h"
#include "kernels/log_normal.h"
#include "kernels/normal.h"
#include "kernels/poisson.h"
#include "kernels/random.h"
#include "kernels/uniform.h"
#include "ops/random/whole_numbers.h"

namespace rush::cuda_backend {
namespace {

// The first of `tensors` is the one to fill, and the others are parameters.
template <class Distribution>
void fill(ArrayRef<const TensorBase*> tensors, const Distribution& distribution,
          const OptionalGenerator& generator) {
  for_each_walk(tensors, Packing::Never,
                [&](const Walk& walk) { draw(walk, distribution, generator); });
}

template <RealKind kKind>
void with_two_numbers(const TensorBase& self, double first, double second,
                      OptionalGenerator generator) {
  fill({&self}, RealDistribution{kKind, first, second}, generator);
}

void exponential(const TensorBase& self, double rate, OptionalGenerator generator) {
  fill({&self}, RealDistribution{RealKind::Exponential, rate}, generator);
}

void geometric(const TensorBase& self, double p, OptionalGenerator generator) {
  fill({&self}, RealDistribution{RealKind::Geometric, std::log1p(-p)}, generator);
}

void whole_numbers_from(const TensorBase& self, int64_t from, std::optional<int64_t> to,
                        OptionalGenerator generator) {
  const WholeNumbers range = WholeNumbers::to_draw(self.dtype(), from, to);
  // The remainder of 32 bits would favour small numbers noticeably from here on.
  const bool is_wide = range.count() == 0 || range.count() >= uint64_t{1} << 28;
  fill({&self}, WholeDistribution{range.first, range.count(), is_wide}, generator);
}

void whole_numbers(const TensorBase& self, OptionalGenerator generator) {
  const uint64_t count = WholeNumbers::to_draw(self.dtype(), 0, std::nullopt).count();
  fill({&self}, WholeDistribution{0, count, self.element_size() == 8}, generator);
}

void bernoulli(const TensorBase& self, const TensorBase& p, OptionalGenerator generator) {
  for_each_walk({&self, &p}, Packing::WherePossible,
                [&](const Walk& walk) { draw_trials(walk, generator); });
}

void poisson(const TensorBase& self, OptionalGenerator generator, const TensorBase& out) {
  fill({&out, &self}, ParametricDistribution{ParametricKind::Poisson}, generator);
}

void binomial(const TensorBase& count, const TensorBase& prob, OptionalGenerator generator,
              const TensorBase& out) {
  fill({&out, &count, &prob}, ParametricDistribution{ParametricKind::Binomial}, generator);
}

void standard_gamma(const TensorBase& self, OptionalGenerator generator, const TensorBase& out) {
  // Users take logarithms, so a sample may not underflow to 0.
  const double least = visit_floating(
      out.dtype(), []<class T>() -> double { return std::numeric_limits<T>::min(); });
  fill({&out, &self}, ParametricDistribution{ParametricKind::Gamma, least}, generator);
}

void random_slopes(const TensorBase& self, double lower, double upper, OptionalGenerator generator,
                   const TensorBase& out) {
  fill({&out, &self}, ParametricDistribution{ParametricKind::Slopes, lower, upper}, generator);
}

}  // namespace

void register_distribution_kernels() {
  kernels::uniform_.set(kCUDA, with_two_numbers<RealKind::Uniform>);
  kernels::normal_.set(kCUDA, with_two_numbers<RealKind::Normal>);
  kernels::log_normal_.set(kCUDA, with_two_numbers<RealKind::LogNormal>);
  kernels::cauchy_.set(kCUDA, with_two_numbers<RealKind::Cauchy>);
  kernels::exponential_.set(kCUDA, exponential);
  kernels::geometric_.set(kCUDA, geometric);
  kernels::random__from.set(kCUDA, whole_numbers_from);
  kernels::random_.set(kCUDA, whole_numbers);
  kernels::bernoulli__Tensor.set(kCUDA, bernoulli);
  kernels::poisson.set(kCUDA, poisson);
  kernels::binomial.set(kCUDA, binomial);
  kernels::_standard_gamma.set(kCUDA, standard_gamma);
  kernels::_random_slopes.set(kCUDA, random_slopes);
}

}  // namespace rush::cuda_backend
