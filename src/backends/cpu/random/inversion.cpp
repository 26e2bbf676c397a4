// Distributions whose samples are a function of one uniform or normal number.

#include "backends/cpu/random/draws.h"
#include "core/visit_dtype.h"
#include "kernels/bernoulli.h"
#include "kernels/cauchy.h"
#include "kernels/exponential.h"
#include "kernels/geometric.h"
#include "kernels/log_normal.h"

namespace rush::cpu {
namespace {

using OptionalGenerator = std::optional<Generator>;

void exponential(const TensorBase& self, double rate, OptionalGenerator generator) {
  Draws draws(generator);
  generate(self, [&] { return draws.exponential() / rate; });
}

void cauchy(const TensorBase& self, double median, double sigma, OptionalGenerator generator) {
  Draws draws(generator);
  generate(self,
           [&] { return median + sigma * std::tan(std::numbers::pi * (draws.fraction() - 0.5)); });
}

void log_normal(const TensorBase& self, double mean, double std, OptionalGenerator generator) {
  Draws draws(generator);
  generate(self, [&] { return std::exp(draws.normal() * std + mean); });
}

void geometric(const TensorBase& self, double p, OptionalGenerator generator) {
  Draws draws(generator);
  const double log_failure = std::log1p(-p);
  generate(self, [&] { return std::ceil(std::log(draws.fraction()) / log_failure); });
}

void check_chance(double chance) {
  check(chance >= 0 && chance <= 1, "a probability must be from 0 to 1, but got {}", chance);
}

template <class Real>
void bernoulli_in(const TensorBase& self, const TensorBase& p, Draws& draws) {
  constexpr int64_t kPiece = 1024;
  const StridedView target(self), source(p);
  walk_rows(LoopNest({target, source}), [&](const RowOfSteps& row) {
    Real chances[kPiece], drawn[kPiece];
    for (int64_t done = 0; done < row.count; done += kPiece) {
      const TileSize size{1, std::min(kPiece, row.count - done)};
      const auto piece_of = [&](const StridedView& view, size_t operand) {
        const int64_t stride = row.strides[operand];
        return Tile{view.at(row.starts[operand] + done * stride), view.dtype, 0, stride};
      };
      copy_tile(piece_of(source, 1), Tile::packed(chances, dtype_of<Real>(), size), size);
      draws.fractions(drawn, size.columns);
      for (int64_t i = 0; i < size.columns; ++i) check_chance(chances[i]);
      for (int64_t i = 0; i < size.columns; ++i) drawn[i] = drawn[i] < chances[i] ? 1 : 0;
      copy_tile(Tile::packed(drawn, dtype_of<Real>(), size), piece_of(target, 0), size);
    }
  });
}

void bernoulli(const TensorBase& self, const TensorBase& p, OptionalGenerator generator) {
  Draws draws(generator);
  if (p.dtype() != kDouble) return bernoulli_in<float>(self, p, draws);
  if (p.numel() != 1) return bernoulli_in<double>(self, p, draws);
  const double chance = *p.data_ptr<double>();
  check_chance(chance);
  generate_in_pieces<bool>(self,
                           [&](bool* out, int64_t count) { draws.trials(out, count, chance); });
}

}  // namespace

void register_inversion_kernels() {
  kernels::exponential_.set(kCPU, exponential);
  kernels::cauchy_.set(kCPU, cauchy);
  kernels::log_normal_.set(kCPU, log_normal);
  kernels::geometric_.set(kCPU, geometric);
  kernels::bernoulli__Tensor.set(kCPU, bernoulli);
}

}  // namespace rush::cpu
