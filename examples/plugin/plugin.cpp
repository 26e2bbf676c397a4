// Three operators for `rushlight run --plugin`, `rush::load_library` or Python's `load_library`.

#include <algorithm>

#include <rushlight/error.h>
#include <rushlight/library.h>
#include <rushlight/parallel.h>
#include <rushlight/tensor.h>

namespace {

using rush::Tensor;

// Runs on meta tensors too, where it tells the result's sizes.
Tensor allocate_result(const Tensor& x, double limit) {
  if (limit < 0) throw rush::ValueError("the limit must not be negative");
  return x.new_empty(x.sizes());
}

Tensor soft_threshold_cpu(const Tensor& x, double limit) {
  const Tensor input = x.contiguous();
  Tensor result = allocate_result(x, limit);
  const float* from = input.data_ptr<float>();
  float* to = result.data_ptr<float>();
  const auto bound = static_cast<float>(limit);
  rush::parallel_for(0, x.numel(), 1 << 15, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) to[i] = from[i] - std::clamp(from[i], -bound, bound);
  });
  return result;
}

}  // namespace

RUSH_LIBRARY(example, m) {
  m.def("soft_threshold(Tensor x, float limit=0.5) -> Tensor");
  m.impl("soft_threshold", rush::kCPU, soft_threshold_cpu);
  m.impl("soft_threshold", rush::kMeta, allocate_result);

  m.def("centre(Tensor x, int[] dims) -> (Tensor, Tensor)");
  m.composite("centre", [](const Tensor& x, rush::IntArrayRef dims) {
    const Tensor mean = x.mean(dims, true);
    return std::tuple(x.sub(mean), mean);
  });

  m.def("accumulate(Tensor(a!) total, Tensor x) -> ()",
        [](Tensor& total, const Tensor& x) { total.add_(x); });
}
