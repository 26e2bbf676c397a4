#pragma once

// Parts of the derivatives of reading and writing by index.

#include <rushlight/tensor.h>

namespace rush::gradients {

/// Whether `combine` is "assign" and not "sum". Throws for the others, whose derivatives need the
/// values, which only `scatter_reduce_` and `index_reduce_` save.
bool overwrites(std::string_view combine);

Tensor scattered_source_gradient(const Tensor& grad, int64_t dim, const Tensor& index,
                                 IntArrayRef sizes, std::string_view combine);

/// The arguments by which `_index` and `_index_put_` find their elements.
struct IndexedPlaces {
  IntArrayRef dims;
  TensorList indices;
  int64_t position;
  bool from_end;
};

/// Writes to `target`, and returns it.
Tensor add_at_indices(const Tensor& target, const IndexedPlaces& places, const Tensor& values);
Tensor zeroed_at_indices(const Tensor& grad, const IndexedPlaces& places);
Tensor indexed_values_gradient(const Tensor& grad, const IndexedPlaces& places,
                               std::string_view combine);

/// The sum of the distinct slices that `index` names.
Tensor sum_of_slices(const Tensor& grad, int64_t dim, const Tensor& index);

Tensor masked_source_gradient(const Tensor& grad, const Tensor& mask, IntArrayRef sizes);

/// A call of `scatter_reduce_` or `index_reduce_`.
struct IndexedReduction {
  Tensor self;
  int64_t dim;
  Tensor index;
  Tensor source;
  std::string_view reduce;
  bool include_self;
};

/// Both give the gradients of `self` and of the source.
std::tuple<Tensor, Tensor> scatter_reduce_gradients(const Tensor& grad, IndexedReduction call,
                                                    const Tensor& result);
std::tuple<Tensor, Tensor> index_reduce_gradients(const Tensor& grad, IndexedReduction call,
                                                  const Tensor& result);

}  // namespace rush::gradients
