// Nested tensors from plain ones, and back.

#include <algorithm>
#include <functional>

#include <rushlight/ops/_nested_from_padded.h>
#include <rushlight/ops/_nested_tensor_size.h>

#include "core/check.h"
#include "internal_ops/_integer_list.h"
#include "internal_ops/_integer_tensor.h"
#include "ops/nested/nested_tensor.h"

namespace rush::composite {
namespace {

// The elements of `padded` that a part of these sizes has.
Tensor corner(Tensor padded, IntArrayRef sizes) {
  for (int64_t dim = 0; dim < padded.dim(); ++dim) {
    check(sizes[dim] >= 0 && sizes[dim] <= padded.size(dim),
          "a part of sizes {} does not fit the padded size {} of its dimension {}", sizes,
          padded.size(dim), dim);
    padded = padded.narrow(dim, 0, sizes[dim]);
  }
  return padded;
}

// The sizes or the strides of all parts.
class PartTable {
 public:
  explicit PartTable(const Tensor& table) : values_(_integer_list(table)) {
    check(table.dim() == 2, "expected a table with a row for each part, but got sizes {}",
          table.sizes());
    rank_ = table.size(1);
  }

  IntArrayRef operator[](int64_t part) const {
    return IntArrayRef(values_).slice(part * rank_, rank_);
  }

 private:
  std::vector<int64_t> values_;
  int64_t rank_ = 0;
};

Tensor tabulate(const Tensor& nested, IntArrayRef (TensorBase::*property)() const) {
  std::vector<int64_t> values;
  for (const Tensor& part : parts_of(nested)) {
    const IntArrayRef row = (part.*property)();
    values.insert(values.end(), row.begin(), row.end());
  }
  return _integer_tensor(values).view({nested.size(0), nested.dim() - 1});
}

Tensor kept_rows(const Tensor& padded, const Tensor& mask) {
  check(padded.dim() == 3 && mask.dtype() == kBool && mask.sizes() == padded.sizes().slice(0, 2),
        "expected [batch, length, features] and a bool mask of [batch, length], but got sizes {} "
        "and a {} mask of {}",
        padded.sizes(), mask.dtype(), mask.sizes());
  return mask.sum({1});
}

}  // namespace

Tensor _nested_tensor_from_tensor_list(TensorList list, TensorOptions options) {
  return nest_copies(list, MemoryFormat::Contiguous, options);
}

Tensor _nested_view_from_buffer(const Tensor& self, const Tensor& nested_size,
                                const Tensor& nested_strides, const Tensor& offsets) {
  const PartTable sizes(nested_size);
  const PartTable strides(nested_strides);
  check(self.dim() == 1 && nested_strides.sizes() == nested_size.sizes() &&
            offsets.numel() == nested_size.size(0),
        "expected a 1-d buffer, and sizes, strides and an offset for each part, but got sizes {}, "
        "{}, {} and {}",
        self.sizes(), nested_size.sizes(), nested_strides.sizes(), offsets.sizes());
  std::vector<Tensor> parts;
  for (const int64_t offset : _integer_list(offsets)) {
    parts.push_back(self.as_strided(sizes[std::ssize(parts)], strides[std::ssize(parts)], offset));
  }
  return nest(std::move(parts));
}

Tensor _nested_from_padded(const Tensor& padded, const Tensor& cpu_nested_shape_example,
                           bool fuse_transform_0213) {
  const Tensor rows = fuse_transform_0213 ? padded.permute({0, 2, 1, 3}).flatten(2) : padded;
  const DimVector expected{rows.size(0), rows.dim() - 1};
  check(expected == cpu_nested_shape_example.sizes(),
        "the table of sizes must have sizes {}, but has {}", expected,
        cpu_nested_shape_example.sizes());
  const PartTable sizes(cpu_nested_shape_example);
  std::vector<Tensor> parts;
  for (int64_t i = 0; i < rows.size(0); ++i) parts.push_back(corner(rows[i], sizes[i]));
  return nest_copies(parts, MemoryFormat::Contiguous);
}

Tensor _nested_from_padded_and_nested_example(const Tensor& padded, const Tensor& nt_example) {
  return rush::_nested_from_padded(padded, rush::_nested_tensor_size(nt_example));
}

bool _nested_tensor_from_mask_left_aligned(const Tensor& t, const Tensor& mask) {
  const Tensor lengths = kept_rows(t, mask);
  return lengths.equal(mask.cumprod(1).sum({1}));
}

Tensor _nested_tensor_from_mask(const Tensor& t, const Tensor& mask, bool mask_check) {
  check(!mask_check || _nested_tensor_from_mask_left_aligned(t, mask),
        "in each row of the mask, all that is true must come first");
  std::vector<Tensor> parts;
  for (const int64_t length : _integer_list(kept_rows(t, mask))) {
    parts.push_back(t[std::ssize(parts)].narrow(0, 0, length));
  }
  return nest_copies(parts, MemoryFormat::Contiguous);
}

Tensor to_padded_tensor(const Tensor& self, double padding, OptionalIntArrayRef output_size) {
  const std::vector<Tensor>& parts = parts_of(self);
  DimVector sizes = self.sizes();
  for (const Tensor& part : parts) {
    for (int64_t dim = 1; dim < self.dim(); ++dim) {
      sizes[dim] = std::max(sizes[dim], part.size(dim - 1));
    }
  }
  if (output_size) {
    check(std::equal(sizes.begin(), sizes.end(), output_size->begin(), output_size->end(),
                     std::less_equal()),
          "output_size must be at least {}, but is {}", sizes, *output_size);
    sizes = *output_size;
  }
  Tensor padded = parts[0].new_full(sizes, padding);
  for (int64_t i = 0; i < self.size(0); ++i) corner(padded[i], parts[i].sizes()).copy_(parts[i]);
  return padded;
}

Tensor nested_to_padded_tensor(const Tensor& self, double padding,
                               OptionalIntArrayRef output_size) {
  return to_padded_tensor(self, padding, output_size);
}

Tensor _nested_tensor_size(const Tensor& self) { return tabulate(self, &TensorBase::sizes); }

Tensor _nested_tensor_strides(const Tensor& self) { return tabulate(self, &TensorBase::strides); }

Tensor _nested_tensor_storage_offsets(const Tensor& self) {
  std::vector<int64_t> offsets;
  for (const Tensor& part : parts_of(self)) offsets.push_back(part.storage_offset());
  return _integer_tensor(offsets);
}

}  // namespace rush::composite
