// The operators that pick elements of each line by their rank, and those that search.

#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/order.h"
#include "kernels/_bisect.h"
#include "kernels/_row_order.h"
#include "kernels/kthvalue.h"
#include "kernels/median.h"
#include "kernels/mode.h"
#include "kernels/nanmedian.h"
#include "kernels/sort.h"
#include "kernels/topk.h"

namespace rush::vulkan_backend {
namespace {

class SortedLines {
 public:
  SortedLines(const TensorBase& self, int64_t dim, bool descending = false)
      : lines(View(self).lines_along(dim)),
        order(order_of(lines, descending)),
        rank_(self.dim()),
        dim_(dim) {}

  void pick_range(int64_t first, int64_t count, const View& values, const View& indices) const {
    pick(order.origins.narrowed(-1, first, count), values, indices);
  }

  void pick_ranks(const View& ranks, const View& values, const View& indices) const {
    pick(gathered(order.origins, ranks), values, indices);
  }

  View lines;
  Order order;

 private:
  void pick(const View& origins, const View& values, const View& indices) const {
    const auto lines_of = [&](const View& result) {
      return result.rank() == rank_ ? result.lines_along(dim_) : result.inserted(-1);
    };
    gather_lines(lines, origins, lines_of(values));
    copy(lines_of(indices), origins);
  }

  int64_t rank_;
  int64_t dim_;
};

void sort(const TensorBase& self, std::optional<bool> /*stable*/, int64_t dim, bool descending,
          const TensorBase& values, const TensorBase& indices) {
  const SortedLines sorted(self, dim, descending);
  sorted.pick_range(0, sorted.lines.size(-1), values, indices);
}

// The result is sorted even if it need not be. That of a 0-d tensor has an element whatever `k` is.
void topk(const TensorBase& self, int64_t k, int64_t dim, bool largest, bool /*sorted*/,
          const TensorBase& values, const TensorBase& indices) {
  SortedLines(self, dim, largest).pick_range(0, self.dim() == 0 ? 1 : k, values, indices);
}

void kthvalue(const TensorBase& self, int64_t k, int64_t dim, bool /*keepdim*/,
              const TensorBase& values, const TensorBase& indices) {
  SortedLines(self, dim).pick_range(k - 1, 1, values, indices);
}

// The lower middle of the numbers, or the first NaN.
template <bool kSkipsNan>
void median(const TensorBase& self, int64_t dim, bool /*keepdim*/, const TensorBase& values,
            const TensorBase& indices) {
  const SortedLines sorted(self, dim);
  const Term numbers = reduced(stored(equal(sorted.lines, sorted.lines)), -1);
  const Term middle(kShiftRight, {maximum(numbers - 1, 0), 1});
  const Term rank = kSkipsNan ? middle : where(numbers < sorted.lines.size(-1), numbers, middle);
  sorted.pick_ranks(stored(rank), values, indices);
}

// Of values that are equally frequent, the smallest. NaNs differ from each other.
void mode(const TensorBase& self, int64_t dim, bool /*keepdim*/, const TensorBase& values,
          const TensorBase& indices) {
  const SortedLines sorted(self, dim);
  const View& keys = sorted.order.keys;
  Term earlier_equals =
      counting(keys.size(-1)) - places_among(keys.inserted(-2), keys, /*counts_equal=*/false);
  if (self.is_floating_point()) earlier_equals = where(equal(keys, INT64_MAX), 0, earlier_equals);
  const View ranks = View::temporary(keys.narrowed(-1, 0, 1).sizes, kLong);
  reduced(stored(earlier_equals), -1, {.fold = kLargest, .positions = ranks});
  sorted.pick_ranks(ranks, values, indices);
}

void bisect_kernel(const TensorBase& sorted, const TensorBase& values, bool right,
                   const TensorBase& out) {
  bisect(sorted.dim() == 1 ? View(sorted) : View(sorted).inserted(-2), values, right, out);
}

// Stable sorts by each column, from the last on.
void row_order(const TensorBase& self, const TensorBase& out) {
  View order = stored(counting(out.numel()));
  for (int64_t column = self.size(1) - 1; column >= 0; --column) {
    order = gathered(order, order_of(gathered(View(self).selected(1, column), order)).origins);
  }
  copy(out, order);
}

}  // namespace

void register_ordering_kernels() {
  kernels::sort_stable.set(kVulkan, sort);
  kernels::topk.set(kVulkan, topk);
  kernels::kthvalue.set(kVulkan, kthvalue);
  kernels::median_dim.set(kVulkan, median<false>);
  kernels::nanmedian_dim.set(kVulkan, median<true>);
  kernels::mode.set(kVulkan, mode);
  kernels::_bisect.set(kVulkan, bisect_kernel);
  kernels::_row_order.set(kVulkan, row_order);
}

}  // namespace rush::vulkan_backend
