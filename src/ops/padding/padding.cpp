#include <algorithm>

#include <rushlight/ops/constant_pad_nd.h>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "core/text.h"
#include "internal_ops/_extend.h"

namespace rush {
namespace {

int64_t padded_dims(const TensorBase& self, IntArrayRef pad) {
  check(pad.size() % 2 == 0 && std::ssize(pad) <= 2 * self.dim(),
        "expected a pair of amounts for each of at most {} dimensions, but got {}", self.dim(),
        pad);
  return std::ssize(pad) / 2;
}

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

// Whether the crops of each dimension leave each other room.
void check_crops(const TensorBase& self, IntArrayRef pad) {
  for (int64_t i = 0; i < padded_dims(self, pad); ++i) {
    const int64_t left = self.size(-1 - i) + std::min<int64_t>(pad[2 * i], 0);
    check(left >= 0 && left + std::min<int64_t>(pad[2 * i + 1], 0) >= 0,
          "padding {} crops more than there is of sizes {}", pad, self.sizes());
  }
}

Tensor extend(const Tensor& self, IntArrayRef padding, size_t dims, std::string_view mode) {
  if (padding.size() == 1) return _extend(self, DimVector(2 * dims, padding[0]), mode);
  check(padding.size() == 2 * dims, "expected {} amounts of padding, but got {}", 2 * dims,
        padding);
  return _extend(self, padding, mode);
}

}  // namespace

namespace rules {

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
    check(mode == "replicate" || std::max(pad[2 * i], pad[2 * i + 1]) <= most,
          "{} padding of a size of {} can be at most {}, but got {}", mode, self.size(-1 - i), most,
          pad);
  }
  return TensorSpec::in_format(sizes, self.dtype(),
                               circular ? MemoryFormat::Contiguous : self.suggest_memory_format());
}

}  // namespace rules

namespace composite {

// What is cropped does not wrap around.
Tensor _pad_circular(const Tensor& self, IntArrayRef pad) {
  check_crops(self, pad);
  Tensor cropped = self;
  DimVector growth(pad);
  for (int64_t i = 0; i < std::ssize(pad); ++i) {
    if (pad[i] >= 0) continue;
    const int64_t dim = -1 - i / 2;
    cropped = i % 2 == 0 ? cropped.slice(dim, -pad[i]) : cropped.slice(dim, 0, pad[i]);
    growth[i] = 0;
  }
  return _extend(cropped, growth, "circular");
}

Tensor pad(const Tensor& self, IntArrayRef pad, std::string_view mode,
           std::optional<double> value) {
  if (mode == "constant") return constant_pad_nd(self, pad, value.value_or(0));
  check(value.value_or(0) == 0, "only constant padding takes a value, but the mode is {}",
        rush::quoted(mode));
  return mode == "circular" ? _pad_circular(self, pad) : _extend(self, pad, mode);
}

Tensor reflection_pad1d(const Tensor& self, IntArrayRef padding) {
  return extend(self, padding, 1, "reflect");
}
Tensor reflection_pad2d(const Tensor& self, IntArrayRef padding) {
  return extend(self, padding, 2, "reflect");
}
Tensor reflection_pad3d(const Tensor& self, IntArrayRef padding) {
  return extend(self, padding, 3, "reflect");
}
Tensor replication_pad1d(const Tensor& self, IntArrayRef padding) {
  return extend(self, padding, 1, "replicate");
}
Tensor replication_pad2d(const Tensor& self, IntArrayRef padding) {
  return extend(self, padding, 2, "replicate");
}
Tensor replication_pad3d(const Tensor& self, IntArrayRef padding) {
  return extend(self, padding, 3, "replicate");
}

}  // namespace composite
}  // namespace rush
