#include <algorithm>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "core/text.h"
#include "ops/padding/amounts.h"

namespace rush::rules {
namespace {

DimVector padded_sizes(const TensorBase& self, IntArrayRef pad) {
  DimVector sizes(self.sizes());
  for (int64_t i = 0; i < padded_dims(self, pad); ++i) {
    int64_t& size = sizes[self.dim() - 1 - i];
    const bool overflows = __builtin_add_overflow(size, pad[2 * i], &size) ||
                           __builtin_add_overflow(size, pad[2 * i + 1], &size);
    check(!overflows && size >= 0, "padding {} leaves sizes {} with an impossible size", pad,
          self.sizes());
  }
  return sizes;
}

}  // namespace

TensorSpec constant_pad_nd(const TensorBase& self, IntArrayRef pad, const Scalar& value) {
  check_crops(self, pad);
  value.check_fits(self.dtype());
  return TensorSpec::in_format(padded_sizes(self, pad), self.dtype(), self.suggest_memory_format());
}

TensorSpec _extend(const TensorBase& self, IntArrayRef pad, std::string_view mode) {
  const bool circular = mode == "circular";
  check<NotImplementedError>(
      circular || mode == "reflect" || mode == "replicate",
      R"(the mode must be "constant", "reflect", "replicate" or "circular", but got {})",
      rush::quoted(mode));
  const int64_t dims = padded_dims(self, pad);
  const int64_t leading = self.dim() - dims;
  check<NotImplementedError>(
      dims >= 1 && dims <= 3 && (leading == 1 || leading == 2),
      "{} padding is for 1 to 3 dimensions after the channels, but got {} for sizes {}", mode, pad,
      self.sizes());
  check(checked_numel(self.sizes().slice(leading - 1)) > 0,
        "only the batch may be empty, but got sizes {}", self.sizes());

  const DimVector sizes = padded_sizes(self, pad);
  for (int64_t i = 0; i < dims; ++i) {
    const int64_t most = self.size(-1 - i) - (circular ? 0 : 1);
    check(mode != "replicate" || sizes[self.dim() - 1 - i] > 0,
          "padding {} leaves nothing of sizes {}", pad, self.sizes());
    check(mode == "replicate" || std::max(pad[2 * i], pad[2 * i + 1]) <= most,
          "{} padding of a size of {} can be at most {}, but got {}", mode, self.size(-1 - i), most,
          pad);
  }
  return TensorSpec::in_format(sizes, self.dtype(),
                               circular ? MemoryFormat::Contiguous : self.suggest_memory_format());
}

}  // namespace rush::rules
