// Copies with repeated elements.

#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/shape.h"
#include "internal_ops/_combination_positions.h"
#include "internal_ops/_repeat_positions.h"

namespace rush::composite {

Tensor repeat(const Tensor& self, IntArrayRef repeats) {
  check(std::ssize(repeats) >= self.dim(), "expected at least {} repeats, but got {}", self.dim(),
        repeats);
  // Each dimension gets another outside it, which counts the copies.
  Tensor copies = self;
  while (copies.dim() < std::ssize(repeats)) copies = copies.unsqueeze(0);
  DimVector sizes(copies.sizes());
  DimVector expanded(sizes);
  for (int64_t dim = std::ssize(repeats) - 1; dim >= 0; --dim) {
    check(repeats[dim] >= 0, "repeats must not be negative, but got {}", repeats);
    if (repeats[dim] == 1) continue;
    copies = copies.unsqueeze(dim);
    expanded.insert(expanded.begin() + dim, repeats[dim]);
    sizes[dim] = checked_numel({sizes[dim], repeats[dim]});
  }
  return copies.expand(expanded).clone(MemoryFormat::Contiguous).view(sizes);
}

Tensor tile(const Tensor& self, IntArrayRef dims) {
  DimVector repeats(std::max<int64_t>(self.dim() - std::ssize(dims), 0), 1);
  repeats.append(dims);
  return self.repeat(repeats);
}

Tensor repeat_interleave(const Tensor& repeats, std::optional<int64_t> output_size) {
  return _repeat_positions(repeats, output_size ? *output_size : repeats.sum().item<int64_t>());
}

Tensor repeat_interleave(const Tensor& self, int64_t repeats, std::optional<int64_t> dim,
                         std::optional<int64_t> output_size) {
  check(repeats >= 0, "repeats must not be negative, but got {}", repeats);
  const Tensor input = dim ? self : self.flatten();
  const int64_t axis = wrap_dim(dim.value_or(0), input.dim());
  const int64_t length = checked_numel({input.size(axis), repeats});
  check(output_size.value_or(length) == length, "output_size is {}, but the repeats make {}",
        output_size.value_or(length), length);
  DimVector expanded(input.sizes());
  expanded.insert(expanded.begin() + axis + 1, repeats);
  const Tensor copies = input.unsqueeze(axis + 1).expand(expanded);
  return copies.clone(MemoryFormat::Contiguous).flatten(axis, axis + 1);
}

Tensor repeat_interleave(const Tensor& self, const Tensor& repeats, std::optional<int64_t> dim,
                         std::optional<int64_t> output_size) {
  const Tensor input = dim ? self : self.flatten();
  const int64_t length = input.size(dim.value_or(0));
  check(repeats.dim() <= 1 && broadcasts_to(repeats.sizes(), length),
        "expected one repeat, or one for each of {} entries, but got sizes {}", length,
        repeats.sizes());
  return input.index_select(dim.value_or(0),
                            repeat_interleave(repeats.expand({length}), output_size));
}

Tensor combinations(const Tensor& self, int64_t r, bool with_replacement) {
  if (r == 0 && self.dim() == 1) return self.new_empty({0});
  return self.take(_combination_positions(self, r, with_replacement));
}

}  // namespace rush::composite
