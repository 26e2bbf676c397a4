// Batch norm and group norm.

#include <algorithm>

#include "backends/vulkan/primitives/folds.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/runtime/gpu.h"
#include "core/visit_dtype.h"
#include "kernels/_channel_moments.h"
#include "kernels/_channel_norm_backward.h"
#include "kernels/_normalize_batch.h"
#include "kernels/_normalize_channels.h"
#include "kernels/native_group_norm.h"

namespace rush::vulkan_backend {
namespace {

// With the rank of `images`, so that its last dimension meets their channels.
View beside(const TensorBase& images, View per_channel) {
  for (int64_t dim = 2; dim < images.dim(); ++dim) per_channel = per_channel.inserted(-1);
  return per_channel;
}

// Any may be absent.
struct Statistics {
  View mean;
  View variance;
  View inverse_deviation;
};

// For each channel, of all samples or of each.
struct Standardization {
  View means;
  // What the means have no digits for.
  Term rests;
  Term inverse_deviations;
};

// Of each chunk of each channel of each sample.
class ChunkMoments {
 public:
  explicit ChunkMoments(const TensorBase& input) : arithmetic_(arithmetic_of(input.dtype())) {
    constexpr int64_t kLongestChunk = 256;
    constexpr int64_t kShortestChunk = 16;
    const View images =
        input.dim() == 4 ? View(input) : flattened(input, 2, input.dim()).inserted(2);
    const int64_t quads = divided_up<int64_t>(input.size(1), 4);
    pixels_ = images.size(2) * images.size(3);
    const int64_t for_busy = Gpu::current().adapter().busy_invocations / (quads * input.size(0));
    const int64_t chunks =
        std::max(divided_up(pixels_, kLongestChunk), std::min(for_busy, pixels_ / kShortestChunk));
    const DimVector sizes{kParts, input.size(0), chunks, input.size(1)};
    moments_ = View::temporary(sizes, dtype_of(arithmetic_)).moved(2, 3);
    Dispatch dispatch("channel_moments", arithmetic_);
    dispatch.reads(images, 3, 0);
    for (int part = 0; part < kParts; ++part) dispatch.writes(moments_.selected(0, part), 2, 0);
    dispatch.run(quads * chunks);
  }

  Standardization join_batch(double eps, const Statistics& kept) const {
    const View found = View::temporary({3, moments_.size(2)}, moments_.dtype);
    join(moments_.moved(1, 2), eps, found.moved(0, -1).inserted(1), kept);
    return standardization_in(found);
  }

  Standardization join_groups(int64_t groups, double eps, const Statistics& kept) const {
    const View found = View::temporary({3, moments_.size(1), moments_.size(2)}, moments_.dtype);
    join(moments_.split(2, groups), eps, found.moved(0, -1).split(1, groups), kept);
    return standardization_in(found);
  }

 private:
  // Pivots, means and sums of squares.
  static constexpr int kParts = 3;

  static Standardization standardization_in(const View& found) {
    return {found.selected(0, 0), found.selected(0, 1), found.selected(0, 2)};
  }

  void join(const View& moments, double eps, const View& of_channels,
            const Statistics& kept) const {
    const int64_t length = moments.size(-2) * moments.size(-1);
    const int32_t team = team_size(moments.numel() / (kParts * length), length);
    const struct {
      NumberBits eps;
      int32_t pixels;
    } parameters{{eps, arithmetic_}, to_int(pixels_)};
    Dispatch dispatch("join_moments", arithmetic_);
    for (int part = 0; part < kParts; ++part) dispatch.reads(moments.selected(0, part), 2);
    dispatch.writes(of_channels, 2)
        .writes(kept.mean)
        .writes(kept.variance)
        .writes(kept.inverse_deviation)
        .chooses({team})
        .with(parameters)
        .loops(3 * length / team)
        .run(team);
  }

  Arithmetic arithmetic_;
  int64_t pixels_ = 0;
  View moments_;
};

struct Affine {
  const TensorBase& weight;
  const TensorBase& bias;
};

void normalize(const TensorBase& input, const Standardization& by, Affine affine,
               const TensorBase& result) {
  const Term scale =
      affine.weight.defined() ? by.inverse_deviations * affine.weight : by.inverse_deviations;
  const Term shift = (affine.bias.defined() ? Term(affine.bias) : 0) - by.rests * scale;
  const View scales = View::temporary(by.means.sizes, compute_dtype(input.dtype()));
  const View shifts = View::temporary(scales.sizes, scales.dtype);
  assign({{scales, scale}, {shifts, shift}});
  assign(result, multiply_add(beside(input, shifts), Term(input) - beside(input, by.means),
                              beside(input, scales)));
}

void channel_moments(const TensorBase& input, const TensorBase& mean, const TensorBase& variance) {
  if (input.numel() > 0) return void(ChunkMoments(input).join_batch(0, {mean, variance}));
  assign({{mean, kNaN}, {variance, kNaN}});
}

void normalize_channels(const TensorBase& input, const TensorBase& weight, const TensorBase& bias,
                        const TensorBase& mean, const TensorBase& variance, double eps,
                        const TensorBase& result) {
  normalize(input, {mean, 0, 1 / sqrt(Term(variance) + eps)}, {weight, bias}, result);
}

void normalize_batch(const TensorBase& input, const TensorBase& weight, const TensorBase& bias,
                     double eps, const TensorBase& result, const TensorBase& mean,
                     const TensorBase& variance, const TensorBase& inverse_deviation) {
  if (input.numel() == 0) return;
  normalize(input, ChunkMoments(input).join_batch(eps, {mean, variance, inverse_deviation}),
            {weight, bias}, result);
}

void group_norm(const TensorBase& input, const TensorBase& weight, const TensorBase& bias,
                int64_t /*batch*/, int64_t /*channels*/, int64_t /*positions*/, int64_t groups,
                double eps, const TensorBase& result, const TensorBase& mean,
                const TensorBase& inverse_deviation) {
  if (input.numel() == 0) return;
  normalize(input, ChunkMoments(input).join_groups(groups, eps, {mean, {}, inverse_deviation}),
            {weight, bias}, result);
}

void channel_norm_backward(const TensorBase& grad_out, const TensorBase& input,
                           const TensorBase& weight, const TensorBase& mean,
                           const TensorBase& inverse_deviation, std::optional<int64_t> groups,
                           bool measured, bool wants_input, const TensorBase& of_input,
                           const TensorBase& of_weight, const TensorBase& of_bias) {
  // Everything is samples, groups, their channels, and pixels. A batch norm's groups are its
  // channels.
  const int64_t count = groups.value_or(input.size(1));
  const auto images_of = [&](const View& tensor) {
    return flattened(tensor, 2, input.dim()).split(1, count);
  };
  const auto per_group = [&](const View& statistic) {
    return flattened(statistic).split(0, groups ? input.size(0) : 1).inserted(-1).inserted(-1);
  };
  const View grad = images_of(grad_out);
  const Term factors = per_group(inverse_deviation);
  const Term normalized = (Term(images_of(input)) - per_group(mean)) * factors;
  const View sums = reduced(grad, -1);
  const View products = reduced(stored(grad * normalized), -1);
  const DimSet over_samples = DimSet::exactly({0, 3}, 4);
  reduce(sums, over_samples, View(of_bias).split(0, count));
  reduce(products, over_samples, View(of_weight).split(0, count));
  if (!wants_input) return;

  const Term weights = weight.defined() ? Term(View(weight).split(0, count).inserted(-1)) : 1;
  const int64_t shared_dim = groups ? 2 : 0;
  const auto mean_of = [&](const View& totals) {
    return reduced(stored(totals * weights), shared_dim,
                   {.divisor = static_cast<double>(grad.size(shared_dim) * grad.size(3))});
  };
  Term slopes = grad * weights;
  if (measured) slopes = slopes - mean_of(sums) - normalized * mean_of(products);
  write_flattened(of_input, 2, input.dim(),
                  [&](const View& flat) { assign(flat.split(1, count), slopes * factors); });
}

template <class... Others>
bool has_elements(const TensorBase& grad_out, Others... /*others*/) {
  return grad_out.numel() > 0;
}

}  // namespace

void register_channel_norm_kernels() {
  kernels::_channel_moments.set(kVulkan, channel_moments);
  kernels::_normalize_channels.set(kVulkan, normalize_channels);
  kernels::_normalize_batch.set(kVulkan, normalize_batch);
  kernels::native_group_norm.set(kVulkan, group_norm);
  kernels::_channel_norm_backward.set(kVulkan, channel_norm_backward, has_elements);
}

}  // namespace rush::vulkan_backend
