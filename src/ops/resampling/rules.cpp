#include "core/check.h"
#include "core/tensor_spec.h"
#include "ops/resampling/filter.h"

namespace rush::rules {

TensorSpec _resample(const TensorBase& self, int64_t filter, IntArrayRef output_size,
                     ArrayRef<double> scales, bool /*align_corners*/) {
  check(filter >= 0 && filter <= static_cast<int64_t>(ResamplingFilter::Lanczos),
        "there is no filter {}", filter);
  const auto rank = static_cast<int64_t>(scales.size());
  check(rank >= 1 && rank <= 3 && output_size.size() == scales.size(),
        "output_size must have {} elements, but is {}", rank, output_size);
  constexpr const char* kNames[] = {"length", "height, width", "depth, height, width"};
  check(self.dim() == rank + 2, "expected sizes [batch, channels, {}], but got {}",
        kNames[rank - 1], self.sizes());
  check<NotImplementedError>(self.is_floating_point() || self.dtype() == kByte,
                             "expected a floating-point or uint8 input, but got {}", self.dtype());
  check(checked_numel(self.sizes().slice(1)) > 0, "only the batch may be empty, but got sizes {}",
        self.sizes());
  for (const int64_t size : output_size) {
    check(size > 0, "the output's sizes must be positive, but are {}", output_size);
  }
  DimVector sizes = self.sizes().slice(0, 2);
  sizes.append(output_size);
  return TensorSpec::in_format(sizes, self.dtype(), self.suggest_memory_format());
}

}  // namespace rush::rules
