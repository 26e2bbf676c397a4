#pragma once

// Padding, as copies and fills of boxes of elements, for the kernels of every back end.

#include <algorithm>
#include <string_view>

#include <rushlight/tensor_base.h>

namespace rush {

/// A box of a tensor's elements. Its strides may be 0 or negative.
struct ElementBox {
  explicit ElementBox(const TensorBase& whole)
      : tensor(&whole), sizes(whole.sizes()), strides(whole.strides()) {}

  ElementBox part(int64_t dim, int64_t first, int64_t count, int64_t step = 1) const {
    ElementBox part = *this;
    part.offset += first * strides[dim];
    part.sizes[dim] = count;
    part.strides[dim] *= step;
    return part;
  }
  void* data() const {
    return static_cast<std::byte*>(tensor->data_ptr()) + offset * tensor->element_size();
  }

  const TensorBase* tensor;
  int64_t offset = 0;
  DimVector sizes;
  DimVector strides;
};

/// Where the input lies along one dimension of the output, cut to the output's ends.
struct PaddedInterior {
  PaddedInterior(int64_t before, int64_t input_size, int64_t output_size)
      : begin(std::clamp<int64_t>(before, 0, output_size)),
        end(std::clamp<int64_t>(before + input_size, 0, output_size)) {}

  int64_t begin;
  int64_t end;
};

/// Calls `fill(box)` for the margins of `target`, and `copy(from, to)` for what lies between them.
template <class Copy, class Fill>
void pad_boxes(ElementBox source, ElementBox target, IntArrayRef pad, const Copy& copy,
               const Fill& fill) {
  for (int64_t i = std::ssize(pad) / 2 - 1; i >= 0; --i) {
    const int64_t dim = std::ssize(source.sizes) - 1 - i;
    const int64_t size = target.sizes[dim];
    const auto [begin, end] = PaddedInterior(pad[2 * i], source.sizes[dim], size);
    if (begin > 0) fill(target.part(dim, 0, begin));
    if (end < size) fill(target.part(dim, end, size - end));
    if (begin == end) return;
    source = source.part(dim, begin - pad[2 * i], end - begin);
    target = target.part(dim, begin, end - begin);
  }
  copy(source, target);
}

/// Which elements stand for a run of them from `position` on, which lies past an end of the input.
struct ExtendedRun {
  int64_t first;
  int64_t step;

  static ExtendedRun outside(int64_t position, int64_t size, std::string_view mode) {
    if (mode == "reflect") return {position < 0 ? -position : 2 * (size - 1) - position, -1};
    if (mode == "replicate") return {position < 0 ? 0 : size - 1, 0};
    return {position < 0 ? position + size : position - size, 1};
  }
};

/// Calls `copy(from, to)` for boxes that cover `target`. The outermost padded dimension has three
/// parts, each of which is padded in the others.
template <class Copy>
void extend_boxes(const ElementBox& source, const ElementBox& target, IntArrayRef pad,
                  std::string_view mode, const Copy& copy) {
  if (pad.empty()) return copy(source, target);
  const int64_t dim = std::ssize(source.sizes) - std::ssize(pad) / 2;
  const int64_t before = pad[pad.size() - 2];
  const int64_t size = source.sizes[dim];
  const PaddedInterior interior(before, size, target.sizes[dim]);
  const int64_t cuts[] = {0, interior.begin, interior.end, target.sizes[dim]};
  for (int part = 0; part < 3; ++part) {
    const int64_t count = cuts[part + 1] - cuts[part];
    if (count == 0) continue;
    const int64_t position = cuts[part] - before;
    const ExtendedRun run =
        part == 1 ? ExtendedRun{position, 1} : ExtendedRun::outside(position, size, mode);
    extend_boxes(source.part(dim, run.first, count, run.step), target.part(dim, cuts[part], count),
                 pad.slice(0, pad.size() - 2), mode, copy);
  }
}

}  // namespace rush
