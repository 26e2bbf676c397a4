#include <algorithm>

#include "backends/cpu/copy.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_extend.h"
#include "kernels/constant_pad_nd.h"

namespace rush::cpu {
namespace {

// A box of a tensor's elements. Its strides may be 0 or negative.
struct Region {
  explicit Region(const TensorBase& tensor)
      : whole(tensor), sizes(tensor.sizes()), strides(tensor.strides()) {}

  Region part(int64_t dim, int64_t first, int64_t count, int64_t step = 1) const {
    Region part = *this;
    part.offset += first * strides[dim];
    part.sizes[dim] = count;
    part.strides[dim] *= step;
    return part;
  }
  StridedView view() const { return {whole.at(offset), whole.dtype, sizes, strides}; }

  StridedView whole;
  int64_t offset = 0;
  DimVector sizes;
  DimVector strides;
};

// Where the input lies along one dimension of the output, cut to the output's ends.
struct Interior {
  Interior(int64_t before, int64_t input_size, int64_t output_size)
      : begin(std::clamp<int64_t>(before, 0, output_size)),
        end(std::clamp<int64_t>(before + input_size, 0, output_size)) {}

  int64_t begin;
  int64_t end;
};

void pad_with_constant(const TensorBase& self, IntArrayRef pad, const Scalar& value,
                       const TensorBase& out) {
  if (out.numel() == 0) return;
  Region source(self);
  Region target(out);
  for (int64_t i = std::ssize(pad) / 2 - 1; i >= 0; --i) {
    const int64_t dim = self.dim() - 1 - i;
    const int64_t size = out.size(dim);
    const auto [begin, end] = Interior(pad[2 * i], self.size(dim), size);
    if (begin > 0) fill_elements(target.part(dim, 0, begin).view(), value);
    if (end < size) fill_elements(target.part(dim, end, size - end).view(), value);
    if (begin == end) return;
    source = source.part(dim, begin - pad[2 * i], end - begin);
    target = target.part(dim, begin, end - begin);
  }
  copy_elements(source.view(), target.view());
}

// Which elements stand for a run of them from `position` on, which lies past an end of the input.
struct Run {
  int64_t first;
  int64_t step;
};

Run run_outside(int64_t position, int64_t size, std::string_view mode) {
  if (mode == "reflect") return {position < 0 ? -position : 2 * (size - 1) - position, -1};
  if (mode == "replicate") return {position < 0 ? 0 : size - 1, 0};
  return {position < 0 ? position + size : position - size, 1};
}

// The outermost padded dimension has three parts, each of which is padded in the others.
void extend_region(const Region& source, const Region& target, IntArrayRef pad,
                   std::string_view mode) {
  if (pad.empty()) return copy_elements(source.view(), target.view());
  const int64_t dim = std::ssize(source.sizes) - std::ssize(pad) / 2;
  const int64_t before = pad[pad.size() - 2];
  const int64_t size = source.sizes[dim];
  const Interior interior(before, size, target.sizes[dim]);
  const int64_t cuts[] = {0, interior.begin, interior.end, target.sizes[dim]};
  for (int part = 0; part < 3; ++part) {
    const int64_t count = cuts[part + 1] - cuts[part];
    if (count == 0) continue;
    const int64_t position = cuts[part] - before;
    const Run run = part == 1 ? Run{position, 1} : run_outside(position, size, mode);
    extend_region(source.part(dim, run.first, count, run.step), target.part(dim, cuts[part], count),
                  pad.slice(0, pad.size() - 2), mode);
  }
}

void extend(const TensorBase& self, IntArrayRef pad, std::string_view mode, const TensorBase& out) {
  if (out.numel() != 0) extend_region(Region(self), Region(out), pad, mode);
}

}  // namespace

void register_padding_kernels() {
  kernels::constant_pad_nd.set(kCPU, pad_with_constant);
  kernels::_extend.set(kCPU, extend);
  declare_freedoms(kernels::constant_pad_nd, kCPU, {.takes_strides = any_strides});
  declare_freedoms(kernels::_extend, kCPU, {.takes_strides = any_strides});
}

}  // namespace rush::cpu
