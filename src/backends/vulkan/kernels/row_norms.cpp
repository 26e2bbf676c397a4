// Layer norm and RMS norm.

#include "backends/vulkan/primitives/folds.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/runtime/api.h"
#include "core/visit_dtype.h"
#include "kernels/native_layer_norm.h"
#include "kernels/native_layer_norm_backward.h"
#include "kernels/rms_norm.h"
#include "ops/normalization/row_norm_terms.h"

namespace rush::vulkan_backend {
namespace {

// With no `mean` and `inverse_deviation` to fill, this is an RMS norm.
void layer_norm(const TensorBase& input, IntArrayRef normalized_shape, const TensorBase& weight,
                const TensorBase& bias, double eps, const TensorBase& result,
                const TensorBase& mean, const TensorBase& inverse_deviation) {
  const int64_t first = input.dim() - std::ssize(normalized_shape);
  const Arithmetic arithmetic = arithmetic_of(input.dtype());
  const auto row_of = [&](const View& parameter) {
    return flattened(handles(arithmetic, parameter.dtype) ? parameter
                                                          : converted(parameter, kFloat));
  };
  const auto per_row = [&](const View& statistic) {
    return flattened(statistic, first, input.dim()).selected(-1, 0);
  };
  const View rows = flattened(input, first, input.dim());
  const int64_t quads = divided_up<int64_t>(rows.size(-1), 4);
  const int32_t team = team_size(rows.selected(-1, 0).numel(), quads);
  write_flattened(result, first, input.dim(), [&](const View& normalized) {
    Dispatch("row_norm", arithmetic)
        .reads(rows, 1, 0)
        .reads(row_of(weight), 1, 0)
        .reads(row_of(bias), 1, 0)
        .writes(per_row(mean))
        .writes(per_row(inverse_deviation))
        .writes(normalized, 1, 0)
        .chooses({team})
        .with(NumberBits(eps, arithmetic))
        .loops(3 * quads / team)
        .run(team);
  });
}

void rms_norm(const TensorBase& input, IntArrayRef normalized_shape, const TensorBase& weight,
              std::optional<double> eps, const TensorBase& result) {
  layer_norm(input, normalized_shape, weight, {}, rms_epsilon(input.dtype(), eps), result, {}, {});
}

void layer_norm_backward(const TensorBase& grad, const TensorBase& input, IntArrayRef shape,
                         const TensorBase& mean, const TensorBase& rstd, const TensorBase& weight,
                         const TensorBase& /*bias*/, std::array<bool, 3> /*wanted*/,
                         const TensorBase& of_input, const TensorBase& of_weight,
                         const TensorBase& of_bias) {
  const int64_t first = input.dim() - std::ssize(shape);
  DimVector outer;
  DimVector inner;
  for (int64_t dim = 0; dim < input.dim(); ++dim) (dim < first ? outer : inner).push_back(dim);
  const DimSet rows = DimSet::exactly(outer, input.dim());
  const DimSet columns = DimSet::exactly(inner, input.dim());
  const Term normalized = (Term(input) - mean) * rstd;
  if (of_bias.defined()) reduce(grad, rows, of_bias);
  if (of_weight.defined()) reduce(stored(grad * normalized), rows, of_weight);
  if (!of_input.defined()) return;

  const Term weighted = weight.defined() ? Term(grad) * weight : Term(grad);
  const auto row_means = [&](const Term& term) {
    const View means = View::temporary(mean.sizes(), compute_dtype(input.dtype()));
    reduce(stored(term), columns, means, {.divisor = columns.count_in(input.sizes())});
    return means;
  };
  const Term along_input = normalized * row_means(weighted * normalized);
  assign(of_input, (weighted - row_means(weighted) - along_input) * rstd);
}

bool has_row_statistics(const TensorBase& /*grad*/, const TensorBase& input, IntArrayRef /*shape*/,
                        const TensorBase& mean, const TensorBase& rstd,
                        const TensorBase& /*weight*/, const TensorBase& /*bias*/,
                        std::array<bool, 3> /*wanted*/) {
  return mean.dim() == input.dim() && mean.sizes() == rstd.sizes() && mean.size(-1) == 1;
}

}  // namespace

void register_row_norm_kernels() {
  kernels::native_layer_norm.set(kVulkan, layer_norm);
  kernels::rms_norm.set(kVulkan, rms_norm);
  kernels::native_layer_norm_backward.set(kVulkan, layer_norm_backward, has_row_statistics);
}

}  // namespace rush::vulkan_backend
