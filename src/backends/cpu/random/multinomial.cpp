#include "kernels/multinomial.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "backends/cpu/random/draws.h"
#include "backends/cpu/scratch.h"
#include "core/check.h"

namespace rush::cpu {
namespace {

// Leaves the largest weight at 1, so that neither sums nor quotients overflow.
void check_and_rescale(std::span<double> weights) {
  double largest = 0;
  for (const double weight : weights) {
    check(weight >= 0 && std::isfinite(weight),
          "a weight must be finite and not negative, but got {}", weight);
    largest = std::max(largest, weight);
  }
  check(largest > 0, "the weights of a distribution cannot all be 0");
  for (double& weight : weights) weight /= largest;
}

void sample_with_replacement(std::span<double> weights, std::span<int64_t> samples, Draws& draws) {
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  for (int64_t& sample : samples) {
    // The first sum above the point is never that of a weight of 0.
    const double point = draws.fraction() * weights.back();
    sample = std::upper_bound(weights.begin(), weights.end() - 1, point) - weights.begin();
  }
}

// The categories race, each with an exponential time whose rate is its weight.
void sample_without_replacement(std::span<double> weights, std::span<int64_t> samples,
                                Draws& draws) {
  for (double& weight : weights) {
    const double fraction = draws.fraction();
    weight = weight > 0 ? weight / -std::log1p(-fraction) : -1;
  }
  if (samples.size() == 1) {
    samples[0] = std::max_element(weights.begin(), weights.end()) - weights.begin();
    return;
  }
  const Scratch<int64_t> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::partial_sort_copy(order.begin(), order.end(), samples.begin(), samples.end(),
                         [&](int64_t a, int64_t b) { return weights[a] > weights[b]; });
}

void multinomial(const TensorBase& self, int64_t num_samples, bool replacement,
                 std::optional<Generator> generator, const TensorBase& out) {
  if (out.numel() == 0) return;
  const StridedView source(self);
  const Scratch<double> room(self.size(-1));
  const std::span weights(room.data(), room.size());
  const TileSize size{1, self.size(-1)};
  Draws draws(generator);
  for (int64_t row = 0; row < out.numel() / num_samples; ++row) {
    copy_tile({source.at(row * self.stride(0)), self.dtype(), 0, self.stride(-1)},
              Tile::packed(room.data(), kDouble, size), size);
    check_and_rescale(weights);
    const std::span samples(out.data_ptr<int64_t>() + row * num_samples, num_samples);
    // One sample is a race in PyTorch too.
    if (replacement && num_samples > 1) {
      sample_with_replacement(weights, samples, draws);
    } else {
      sample_without_replacement(weights, samples, draws);
    }
  }
}

}  // namespace

void register_multinomial_kernels() { kernels::multinomial.set(kCPU, multinomial); }

}  // namespace rush::cpu
