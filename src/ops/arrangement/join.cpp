// Several tensors as one.

#include <algorithm>

#include <rushlight/ops/cat.h>
#include <rushlight/ops/constant_pad_nd.h>
#include <rushlight/ops/empty.h>

#include "core/check.h"
#include "core/shape.h"
#include "core/text.h"

namespace rush::composite {
namespace {

TensorList not_empty(TensorList tensors) {
  check(!tensors.empty(), "expected at least one tensor");
  return tensors;
}

template <class Change>
std::vector<Tensor> each(TensorList tensors, Change change) {
  std::vector<Tensor> changed;
  changed.reserve(tensors.size());
  for (const Tensor& tensor : tensors) changed.push_back(change(tensor));
  return changed;
}

}  // namespace

Tensor concat(TensorList tensors, int64_t dim) { return cat(tensors, dim); }
Tensor concatenate(TensorList tensors, int64_t dim) { return cat(tensors, dim); }

Tensor stack(TensorList tensors, int64_t dim) {
  const auto add_dim = [&](const Tensor& tensor) {
    check(tensor.sizes() == tensors[0].sizes(), "expected equal sizes, but got {} and {}",
          tensors[0].sizes(), tensor.sizes());
    return tensor.unsqueeze(dim);
  };
  return cat(each(not_empty(tensors), add_dim), dim);
}

Tensor atleast_1d(const Tensor& self) { return self.dim() >= 1 ? self : self.unsqueeze(0); }
Tensor atleast_2d(const Tensor& self) {
  return self.dim() >= 2 ? self : composite::atleast_1d(self).unsqueeze(0);
}
Tensor atleast_3d(const Tensor& self) {
  return self.dim() >= 3 ? self : composite::atleast_2d(self).unsqueeze(-1);
}

std::vector<Tensor> atleast_1d(TensorList tensors) {
  return each(tensors, [](const Tensor& tensor) { return composite::atleast_1d(tensor); });
}
std::vector<Tensor> atleast_2d(TensorList tensors) {
  return each(tensors, [](const Tensor& tensor) { return composite::atleast_2d(tensor); });
}
std::vector<Tensor> atleast_3d(TensorList tensors) {
  return each(tensors, [](const Tensor& tensor) { return composite::atleast_3d(tensor); });
}

Tensor hstack(TensorList tensors) {
  const std::vector<Tensor> pieces = composite::atleast_1d(not_empty(tensors));
  return cat(pieces, pieces[0].dim() == 1 ? 0 : 1);
}
Tensor vstack(TensorList tensors) { return cat(composite::atleast_2d(not_empty(tensors)), 0); }
Tensor row_stack(TensorList tensors) { return vstack(tensors); }
Tensor dstack(TensorList tensors) { return cat(composite::atleast_3d(not_empty(tensors)), 2); }

Tensor column_stack(TensorList tensors) {
  const auto as_columns = [](const Tensor& tensor) {
    return tensor.dim() >= 2 ? tensor : tensor.reshape({tensor.numel(), 1});
  };
  return cat(each(not_empty(tensors), as_columns), 1);
}

std::vector<Tensor> meshgrid(TensorList tensors, std::string_view indexing) {
  check(indexing == "ij" || indexing == "xy", R"(indexing must be "ij" or "xy", but got {})",
        rush::quoted(indexing));
  std::vector<Tensor> axes = each(not_empty(tensors), [&](const Tensor& axis) {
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

Tensor cartesian_prod(TensorList tensors) {
  for (const Tensor& tensor : tensors) {
    check(tensor.dim() == 1, "expected vectors, but got sizes {}", tensor.sizes());
  }
  if (tensors.size() == 1) return tensors[0];
  return stack(meshgrid(tensors), -1).flatten(0, -2);
}

Tensor block_diag(TensorList tensors) {
  if (tensors.empty()) return empty({1, 0});
  const std::vector<Tensor> blocks = composite::atleast_2d(tensors);
  ScalarType dtype = blocks[0].dtype();
  int64_t rows = 0;
  int64_t columns = 0;
  for (const Tensor& block : blocks) {
    check(block.dim() == 2, "expected at most 2 dimensions, but got sizes {}", block.sizes());
    check(!__builtin_add_overflow(rows, block.size(0), &rows) &&
              !__builtin_add_overflow(columns, block.size(1), &columns),
          "the joined size overflows");
    dtype = promoteTypes(dtype, block.dtype());
  }
  Tensor result = blocks[0].new_zeros({rows, columns}, dtype);
  Tensor rest = result;
  for (const Tensor& block : blocks) {
    rest.slice(0, 0, block.size(0)).slice(1, 0, block.size(1)).copy_(block);
    rest = rest.slice(0, block.size(0)).slice(1, block.size(1));
  }
  return result;
}

// Each tensor is padded with zeros until `dim` divides into the chunks, which are flattened.
Tensor _chunk_cat(TensorList tensors, int64_t dim, int64_t num_chunks) {
  check(num_chunks > 0, "the number of chunks must be positive, but got {}", num_chunks);
  const Tensor& first = not_empty(tensors)[0];
  const auto has_first_rank = [&](const Tensor& tensor) { return tensor.dim() == first.dim(); };
  const int64_t axis =
      std::ranges::all_of(tensors, has_first_rank) ? wrap_dim(dim, first.dim()) : dim;
  const auto in_chunks = [&](const Tensor& tensor) {
    check(axis >= 0 && axis < tensor.dim(),
          "expected a dimension that all tensors have, counted from the front, but got {}", dim);
    check(tensor.numel() > 0 && tensor.dtype() == first.dtype(),
          "expected {} tensors that are not empty, but got {} of sizes {}", first.dtype(),
          tensor.dtype(), tensor.sizes());
    DimVector padding(2 * (tensor.dim() - axis), 0);
    padding.back() = (num_chunks - tensor.size(axis) % num_chunks) % num_chunks;
    DimVector sizes(tensor.sizes().slice(0, axis));
    sizes.append({num_chunks, -1});
    return (padding.back() == 0 ? tensor : constant_pad_nd(tensor, padding)).reshape(sizes);
  };
  return cat(each(tensors, in_chunks), axis + 1);
}

Tensor pad_sequence(TensorList sequences, bool batch_first, double padding_value,
                    std::string_view padding_side) {
  check(padding_side == "left" || padding_side == "right",
        R"(padding_side must be "left" or "right", but got {})", rush::quoted(padding_side));
  int64_t longest = 0;
  for (const Tensor& sequence : not_empty(sequences)) longest = std::max(longest, sequence.size(0));
  const int64_t batch_dim = batch_first ? 0 : 1;
  DimVector sizes(sequences[0].sizes());
  sizes[0] = longest;
  sizes.insert(sizes.begin() + batch_dim, std::ssize(sequences));
  Tensor batch = sequences[0].new_full(sizes, padding_value);
  for (int64_t i = 0; i < std::ssize(sequences); ++i) {
    const int64_t length = sequences[i].size(0);
    batch.select(batch_dim, i)
        .narrow(0, padding_side == "left" ? longest - length : 0, length)
        .copy_(sequences[i]);
  }
  return batch;
}

}  // namespace rush::composite
