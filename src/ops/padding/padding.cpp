#include <rushlight/ops/constant_pad_nd.h>
#include <rushlight/ops/reflection_pad1d.h>
#include <rushlight/ops/reflection_pad2d.h>
#include <rushlight/ops/replication_pad1d.h>
#include <rushlight/ops/replication_pad2d.h>
#include <rushlight/ops/replication_pad3d.h>

#include "core/text.h"
#include "internal_ops/_extend.h"
#include "ops/padding/amounts.h"

namespace rush::composite {
namespace {

Tensor extend(const Tensor& self, IntArrayRef padding, size_t dims, std::string_view mode) {
  if (padding.size() == 1) return _extend(self, DimVector(2 * dims, padding[0]), mode);
  check(padding.size() == 2 * dims, "expected {} amounts of padding, but got {}", 2 * dims,
        padding);
  return _extend(self, padding, mode);
}

}  // namespace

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
  if (mode == "circular") return _pad_circular(self, pad);
  // By their public names, which autocast knows.
  if (mode == "reflect" && pad.size() == 2) return rush::reflection_pad1d(self, pad);
  if (mode == "reflect" && pad.size() == 4) return rush::reflection_pad2d(self, pad);
  if (mode == "replicate" && pad.size() == 2) return rush::replication_pad1d(self, pad);
  if (mode == "replicate" && pad.size() == 4) return rush::replication_pad2d(self, pad);
  if (mode == "replicate" && pad.size() == 6) return rush::replication_pad3d(self, pad);
  return _extend(self, pad, mode);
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

}  // namespace rush::composite
