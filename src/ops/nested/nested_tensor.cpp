#include "ops/nested/nested_tensor.h"

#include <algorithm>

#include <rushlight/ops/empty.h>

#include "core/check.h"
#include "core/make_tensor.h"
#include "ops/kinds/tensor_kind.h"

namespace rush {
namespace {

constexpr int64_t kRagged = -1;

struct NestedData : KindData {
  explicit NestedData(std::vector<Tensor> views) : parts(std::move(views)) {}

  Stack call(const Operator& op, Stack& arguments) const override {
    return call_on_nested(op, arguments);
  }

  std::vector<Tensor> parts;
};

void check_parts(TensorList parts) {
  check(!parts.empty(), "a nested tensor needs at least one part");
  for (const Tensor& part : parts) {
    check(!part.is_nested() && !part.is_quantized(),
          "the parts of a nested tensor must be plain tensors");
    check(part.dim() == parts[0].dim() && part.dim() < kMaxRank,
          "the parts of a nested tensor must have one rank, but have sizes {} and {}",
          parts[0].sizes(), part.sizes());
  }
}

int64_t total_numel(TensorList parts) {
  int64_t total = 0;
  for (const Tensor& part : parts) {
    check(!__builtin_add_overflow(total, part.numel(), &total), "the parts have too many elements");
  }
  return total;
}

bool are_consecutive(TensorList parts) {
  int64_t offset = parts[0].storage_offset();
  for (const Tensor& part : parts) {
    if (part.numel() > 0 && (!part.is_contiguous() || part.storage_offset() != offset)) {
      return false;
    }
    offset += part.numel();
  }
  return true;
}

Tensor nest_views(std::vector<Tensor> parts) {
  const Tensor& first = parts[0];
  Tensor nested(make_view(first, {{0}, {0}, first.storage_offset(), first.dtype()}));
  detail::TensorImpl& impl = nested.impl();
  impl.sizes = {std::ssize(parts)};
  impl.sizes.append(first.sizes());
  for (const Tensor& part : parts) {
    for (int64_t dim = 0; dim < first.dim(); ++dim) {
      if (part.size(dim) != first.size(dim)) impl.sizes[dim + 1] = kRagged;
    }
  }
  impl.strides = DimVector(impl.sizes.size(), 0);
  impl.numel = total_numel(parts);
  impl.contiguous = are_consecutive(parts);
  impl.nested = true;
  attach_kind(nested, std::make_shared<NestedData>(std::move(parts)));
  return nested;
}

}  // namespace

const std::vector<Tensor>& parts_of(const TensorBase& tensor) {
  const auto* data = kind_data<NestedData>(tensor);
  check<NotImplementedError>(data != nullptr, "expected a nested tensor, but got one of sizes {}",
                             tensor.sizes());
  return data->parts;
}

Tensor nest_copies(TensorList parts, MemoryFormat format, TensorOptions options) {
  check_parts(parts);
  const Tensor buffer = empty(total_numel(parts), parts[0].options().merge_in(options));
  std::vector<Tensor> copies;
  int64_t offset = 0;
  for (const Tensor& part : parts) {
    const DimVector strides = format == MemoryFormat::Preserve
                                  ? TensorSpec::like(part).strides
                                  : dense_strides(part.sizes(), format);
    copies.push_back(buffer.as_strided(part.sizes(), strides, offset).copy_(part));
    offset += part.numel();
  }
  return nest_views(std::move(copies));
}

Tensor nest(std::vector<Tensor> parts) {
  check_parts(parts);
  // A conjugated, negated or zero part has a layer, and must be resolved by a copy.
  const bool share_storage = std::all_of(parts.begin(), parts.end(), [&](const Tensor& part) {
    return part.is_alias_of(parts[0]) && part.impl().layers == 0;
  });
  return share_storage ? nest_views(std::move(parts)) : nest_copies(parts, MemoryFormat::Preserve);
}

}  // namespace rush
