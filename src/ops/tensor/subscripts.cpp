// Python's square brackets. Integers, slices and None make a view, which tensors then index.

#include <rushlight/indexing.h>

#include "core/check.h"
#include "core/text.h"

namespace rush {
namespace {

using indexing::TensorIndex;
using Indices = ArrayRef<TensorIndex>;

struct Subscripted {
  Tensor view;
  // For `aten::index`; empty if the view is the result.
  std::vector<Tensor> tensors;
};

bool is_mask(const Tensor& tensor) { return tensor.dtype() == kBool || tensor.dtype() == kByte; }

// A 0-d tensor acts as the number in it.
TensorIndex simplified(const TensorIndex& index) {
  if (!index.is_tensor() || index.tensor().dim() > 0 || index.tensor().is_floating_point()) {
    return index;
  }
  if (is_mask(index.tensor())) return index.tensor().is_nonzero();
  return index.tensor().item<int64_t>();
}

int64_t dims_used_by(const TensorIndex& index) {
  if (index.is_tensor()) return is_mask(index.tensor()) ? index.tensor().dim() : 1;
  return index.is_integer() || index.is_slice() ? 1 : 0;
}

Subscripted apply_views(const Tensor& self, Indices indices) {
  int64_t unused = self.dim();
  for (const TensorIndex& index : indices) unused -= dims_used_by(index);
  check<IndexError>(unused >= 0, "too many indices for a tensor of sizes {}", self.sizes());

  Subscripted result{self.alias(), {}};
  Tensor& view = result.view;
  int64_t dim = 0;
  int64_t listed_dims = 0;
  const auto list = [&](const Tensor& tensor, int64_t covered) {
    result.tensors.resize(result.tensors.size() + dim - listed_dims);
    result.tensors.push_back(tensor);
    listed_dims = dim += covered;
  };
  for (const TensorIndex& given : indices) {
    const TensorIndex index = simplified(given);
    // Each ellipsis skips all that is unused, as in PyTorch.
    check<IndexError>(dim <= view.dim() - dims_used_by(index) || index.is_ellipsis(),
                      "an index can have only one ellipsis, unless the others end it");
    if (index.is_integer()) {
      view = view.select(dim, index.integer());
    } else if (index.is_slice()) {
      view = view.slice(dim++, index.slice().start(), index.slice().stop(), index.slice().step());
    } else if (index.is_ellipsis()) {
      dim += unused;
    } else if (index.is_none()) {
      view = view.unsqueeze(dim++);
    } else if (index.is_boolean()) {
      view = view.unsqueeze(dim);
      list(self.new_zeros({index.boolean() ? 1 : 0}, kLong), 1);
    } else {
      list(index.tensor(), dims_used_by(index));
    }
  }
  return result;
}

// Values may have more dimensions than their place, if the first are of size 1.
Tensor without_leading_ones(Tensor values) {
  while (values.dim() > 0 && values.size(0) == 1) values = values.squeeze(0);
  return values;
}

}  // namespace

indexing::TensorIndex::TensorIndex(const char* ellipsis) : kind_(Kind::Ellipsis) {
  const std::string_view text = ellipsis != nullptr ? ellipsis : "";
  check<ValueError>(text == "...", R"(the only text that is an index is "...", but got {})",
                    rush::quoted(text));
}

Tensor Tensor::index(Indices indices) const {
  const auto [view, tensors] = apply_views(*this, indices);
  return tensors.empty() ? view : view.index(TensorList(tensors));
}

Tensor& Tensor::index_put_(Indices indices, const Tensor& values) const {
  const auto [view, tensors] = apply_views(*this, indices);
  if (tensors.empty()) {
    view.copy_(without_leading_ones(values));
  } else {
    view.index_put_(TensorList(tensors), without_leading_ones(values));
  }
  return const_cast<Tensor&>(*this);
}

Tensor& Tensor::index_put_(Indices indices, const Scalar& value) const {
  return index_put_(indices, new_full({}, value));
}

Tensor Tensor::index(std::initializer_list<TensorIndex> indices) const {
  return index(Indices(indices));
}
Tensor& Tensor::index_put_(std::initializer_list<TensorIndex> indices, const Tensor& values) const {
  return index_put_(Indices(indices), values);
}
Tensor& Tensor::index_put_(std::initializer_list<TensorIndex> indices, const Scalar& value) const {
  return index_put_(Indices(indices), value);
}

}  // namespace rush
