// Several tensors as one.

#include <algorithm>

#include <rushlight/ops/cat.h>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "core/text.h"

namespace rush {
namespace {

// A tensor of sizes [0] joins with any other, and adds nothing.
bool is_placeholder(const TensorBase& tensor) { return tensor.dim() == 1 && tensor.numel() == 0; }

template <class Change>
std::vector<Tensor> each(TensorList tensors, Change change) {
  check(!tensors.empty(), "expected at least one tensor");
  std::vector<Tensor> changed;
  changed.reserve(tensors.size());
  for (const Tensor& tensor : tensors) changed.push_back(change(tensor));
  return changed;
}

}  // namespace

namespace rules {

TensorSpec cat(ArrayRef<TensorBase> tensors, int64_t dim) {
  check<ValueError>(!tensors.empty(), "expected at least one tensor");
  ScalarType dtype = tensors[0].dtype();
  MemoryFormat format = tensors[0].suggest_memory_format();
  for (const TensorBase& tensor : tensors) {
    check(tensor.dim() > 0, "a 0-d tensor has no dimension to join along. Use stack.");
    dtype = promoteTypes(dtype, tensor.dtype());
    if (tensor.suggest_memory_format() != format) format = MemoryFormat::Contiguous;
  }
  const TensorBase* first = std::ranges::find_if_not(tensors, is_placeholder);
  if (first == tensors.end()) return TensorSpec::contiguous({0}, dtype);

  dim = wrap_dim(dim, first->dim());
  DimVector sizes(first->sizes());
  int64_t total = 0;
  for (const TensorBase& tensor : tensors) {
    if (is_placeholder(tensor)) continue;
    if (tensor.dim() == first->dim()) sizes[dim] = tensor.size(dim);
    check(sizes == tensor.sizes(),
          "sizes may differ only in dimension {}, but tensor {} has {} and tensor {} has {}", dim,
          first - tensors.begin(), first->sizes(), &tensor - tensors.begin(), tensor.sizes());
    check(!__builtin_add_overflow(total, sizes[dim], &total), "the joined size overflows");
  }
  sizes[dim] = total;
  return TensorSpec::in_format(sizes, dtype, format);
}

}  // namespace rules

namespace composite {

Tensor concat(TensorList tensors, int64_t dim) { return cat(tensors, dim); }
Tensor concatenate(TensorList tensors, int64_t dim) { return cat(tensors, dim); }

Tensor stack(TensorList tensors, int64_t dim) {
  const auto add_dim = [&](const Tensor& tensor) {
    check(tensor.sizes() == tensors[0].sizes(), "expected equal sizes, but got {} and {}",
          tensors[0].sizes(), tensor.sizes());
    return tensor.unsqueeze(dim);
  };
  return cat(each(tensors, add_dim), dim);
}

Tensor atleast_1d(const Tensor& self) { return self.dim() >= 1 ? self : self.unsqueeze(0); }
Tensor atleast_2d(const Tensor& self) {
  return self.dim() >= 2 ? self : atleast_1d(self).unsqueeze(0);
}
Tensor atleast_3d(const Tensor& self) {
  return self.dim() >= 3 ? self : atleast_2d(self).unsqueeze(-1);
}

Tensor hstack(TensorList tensors) {
  const std::vector<Tensor> pieces = each(tensors, atleast_1d);
  return cat(pieces, pieces[0].dim() == 1 ? 0 : 1);
}
Tensor vstack(TensorList tensors) { return cat(each(tensors, atleast_2d), 0); }
Tensor row_stack(TensorList tensors) { return vstack(tensors); }
Tensor dstack(TensorList tensors) { return cat(each(tensors, atleast_3d), 2); }

Tensor column_stack(TensorList tensors) {
  const auto as_columns = [](const Tensor& tensor) {
    return tensor.dim() >= 2 ? tensor : tensor.reshape({tensor.numel(), 1});
  };
  return cat(each(tensors, as_columns), 1);
}

std::vector<Tensor> meshgrid(TensorList tensors, std::string_view indexing) {
  check(indexing == "ij" || indexing == "xy", R"(indexing must be "ij" or "xy", but got {})",
        rush::quoted(indexing));
  std::vector<Tensor> axes = each(tensors, [&](const Tensor& axis) {
    check(axis.dim() <= 1, "expected 0-d or 1-d tensors, but got sizes {}", axis.sizes());
    check(axis.dtype() == tensors[0].dtype() && axis.device() == tensors[0].device(),
          "expected one dtype and device, but got {} on {} and {} on {}", tensors[0].dtype(),
          tensors[0].device(), axis.dtype(), axis.device());
    return axis;
  });
  const bool swaps = indexing == "xy" && axes.size() >= 2;
  if (swaps) std::swap(axes[0], axes[1]);
  DimVector grid;
  for (const Tensor& axis : axes) grid.push_back(axis.numel());
  for (size_t dim = 0; dim < axes.size(); ++dim) {
    DimVector sizes(axes.size(), 1);
    sizes[dim] = grid[dim];
    axes[dim] = axes[dim].view(sizes).expand(grid);
  }
  if (swaps) std::swap(axes[0], axes[1]);
  return axes;
}

std::vector<Tensor> meshgrid(TensorList tensors) { return meshgrid(tensors, "ij"); }

}  // namespace composite
}  // namespace rush
