// Two products around a softmax. The scores of only so many queries exist at a time.

#include <algorithm>

#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/product.h"
#include "backends/vulkan/primitives/softmax.h"
#include "core/visit_dtype.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_attend.h"
#include "kernels/_scaled_dot_product_flash_attention_for_cpu.h"
#include "kernels/scaled_dot_product_attention.h"
#include "ops/attention/scale.h"

namespace rush::vulkan_backend {
namespace {

constexpr int64_t kMostScores = 1 << 23;

// Several heads of the result may share each of `right`.
void multiply_heads(const View& left, const View& right, const View& result, double scale = 1) {
  const int64_t heads = right.rank() >= 3 ? right.size(-3) : 1;
  if (heads <= 1 || heads == result.size(-3))
    return multiply(left, right, result, {.scale = scale});
  DimVector sizes = result.sizes;
  sizes.back() = left.size(-1);
  multiply(left.expanded(sizes).split(-3, heads), right.inserted(-3), result.split(-3, heads),
           {.scale = scale});
}

struct Attention {
  const TensorBase& query;
  const TensorBase& key;
  const TensorBase& value;
  const TensorBase& mask;
  bool is_causal;
  std::optional<double> scale;

  void run(const View& result, const View& statistics) const {
    const View all_scores = result.narrowed(-1, 0, key.size(-2));
    const int64_t queries = query.size(-2);
    const int64_t per_query = std::max<int64_t>(all_scores.narrowed(-2, 0, 1).numel(), 1);
    const int64_t step = std::max<int64_t>(kMostScores / per_query, 1);
    for (int64_t first = 0; first < queries; first += step) {
      const auto rows_of = [&](const View& view) {
        return view.narrowed(-2, first, std::min(step, queries - first));
      };
      const View scores = View::temporary(rows_of(all_scores).sizes, compute_dtype(query.dtype()));
      multiply_heads(rows_of(query), View(key).moved(-1, -2), scores,
                     attention_scale(query, scale));
      Softmax{.kind = kSafeSoftmax,
              .scores = scores,
              .mask = rows_of(View(mask).expanded(all_scores.sizes)),
              .mask_kind = mask.defined() && mask.dtype() == kBool ? kMaskShows : kMaskAdds,
              .last_column =
                  is_causal ? View::positions(queries).narrowed(0, first, scores.size(-2)) : View(),
              .statistics = rows_of(statistics),
              .result = scores}
          .run();
      multiply_heads(scores, value, rows_of(result));
    }
  }
};

// The sizes say whether heads are grouped.
void attention(const TensorBase& query, const TensorBase& key, const TensorBase& value,
               const TensorBase& mask, double /*dropout_p*/, bool is_causal,
               std::optional<double> scale, bool /*enable_gqa*/, const TensorBase& result) {
  Attention{query, key, value, mask, is_causal, scale}.run(result, {});
}

template <class... Others>
bool has_no_dropout(const TensorBase& /*query*/, const TensorBase& /*key*/,
                    const TensorBase& /*value*/, const TensorBase& /*mask*/, double dropout_p,
                    Others... /*others*/) {
  return dropout_p == 0;
}

void attention_with_statistics(const TensorBase& query, const TensorBase& key,
                               const TensorBase& value, const TensorBase& mask, bool is_causal,
                               std::optional<double> scale, bool /*enable_gqa*/,
                               const TensorBase& result, const TensorBase& statistics) {
  Attention{query, key, value, mask, is_causal, scale}.run(result, statistics);
}

void attention_with_log_sums(const TensorBase& query, const TensorBase& key,
                             const TensorBase& value, double /*dropout_p*/, bool is_causal,
                             const TensorBase& mask, std::optional<double> scale,
                             const TensorBase& result, const TensorBase& log_sums) {
  const View statistics = View::temporary(View(log_sums).inserted(-1, 2).sizes, log_sums.dtype());
  Attention{query, key, value, mask, is_causal, scale}.run(result, statistics);
  assign(log_sums, Term(statistics.selected(-1, 0)) + statistics.selected(-1, 1));
}

}  // namespace

void register_attention_kernels() {
  kernels::scaled_dot_product_attention.set(kVulkan, attention, has_no_dropout);
  kernels::_attend.set(kVulkan, attention_with_statistics);
  kernels::_scaled_dot_product_flash_attention_for_cpu.set(kVulkan, attention_with_log_sums);
  declare_freedoms(kernels::scaled_dot_product_attention, kVulkan, {.takes_strides = any_strides});
}

}  // namespace rush::vulkan_backend
