#include <algorithm>
#include <numeric>

#include <rushlight/parallel.h>

#include "backends/cpu/ordering/keys.h"
#include "backends/cpu/staged.h"
#include "kernels/_bisect.h"
#include "kernels/_row_order.h"
#include "ops/search/place_of.h"

namespace rush::cpu {
namespace {

constexpr int64_t kGrain = 1024;

void bisect(const TensorBase& sorted, const TensorBase& values, bool right, const TensorBase& out) {
  if (out.numel() == 0) return;
  const StagedInput lines(sorted, comparable_dtype(sorted.dtype()));
  const StagedInput sought(values, comparable_dtype(sorted.dtype()));
  const int64_t length = sorted.size(-1);
  const int64_t per_line = sorted.dim() == 1 ? out.numel() : out.size(-1);
  int64_t* places = out.data_ptr<int64_t>();
  visit_comparable(sorted.dtype(), [&]<class T>() {
    const auto find = right ? place_of<true, T> : place_of<false, T>;
    parallel_for(0, out.numel(), kGrain, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin / per_line, i = begin; i < end; ++line) {
        for (const int64_t last = std::min(end, (line + 1) * per_line); i < last; ++i) {
          places[i] = find(sought.data<T>()[i], lines.data<T>() + line * length, length);
        }
      }
    });
  });
}

void row_order(const TensorBase& self, const TensorBase& out) {
  const StagedInput elements(self, comparable_dtype(self.dtype()));
  const Scratch<int64_t> keys(self.numel());
  visit_comparable(self.dtype(), [&]<class T>() {
    std::transform(elements.data<T>(), elements.data<T>() + self.numel(), keys.begin(),
                   [](T value) { return key_of(value); });
  });
  int64_t* order = out.data_ptr<int64_t>();
  std::iota(order, order + out.numel(), 0);
  std::sort(order, order + out.numel(), [&, width = self.size(1)](int64_t a, int64_t b) {
    const int64_t* first = keys.data() + a * width;
    const auto [in_a, in_b] = std::mismatch(first, first + width, keys.data() + b * width);
    return in_a == first + width ? a < b : *in_a < *in_b;
  });
}

}  // namespace

void register_search_kernels() {
  kernels::_bisect.set(kCPU, bisect);
  kernels::_row_order.set(kCPU, row_order);
}

}  // namespace rush::cpu
