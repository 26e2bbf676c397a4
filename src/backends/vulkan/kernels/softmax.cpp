#include "backends/vulkan/primitives/softmax.h"
#include "backends/vulkan/primitives/moves.h"
#include "core/visit_dtype.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_log_softmax.h"
#include "kernels/_safe_softmax.h"
#include "kernels/_softmax.h"
#include "kernels/_softmax_excluding.h"

namespace rush::vulkan_backend {
namespace {

template <int kKind>
void masked_softmax(const TensorBase& self, const TensorBase& mask, int64_t dim,
                    const TensorBase& result) {
  const bool suits = arithmetic_of(self.dtype()) == arithmetic_of(result.dtype());
  const View scores = suits ? self : converted(self, compute_dtype(result.dtype()));
  Softmax{.kind = kKind,
          .scores = scores.lines_along(dim),
          .mask = View(mask).expanded(result.sizes()).lines_along(dim),
          .mask_kind = kMaskHides,
          .result = View(result).lines_along(dim)}
      .run();
}

template <int kKind, class DtypeOption>
void softmax(const TensorBase& self, int64_t dim, DtypeOption /*dtype*/, const TensorBase& result) {
  masked_softmax<kKind>(self, {}, dim, result);
}

}  // namespace

void register_softmax_kernels() {
  kernels::_softmax.set(kVulkan, softmax<kPlainSoftmax>);
  kernels::_log_softmax.set(kVulkan, softmax<kLogSoftmax>);
  kernels::_safe_softmax.set(kVulkan, softmax<kSafeSoftmax>);
  kernels::_softmax_excluding.set(kVulkan, masked_softmax<kPlainSoftmax>);
  declare_freedoms(kernels::_softmax, kVulkan, {.may_overwrite = "self"});
}

}  // namespace rush::vulkan_backend
