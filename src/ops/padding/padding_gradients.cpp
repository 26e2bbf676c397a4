#include "ops/padding/padding_gradients.h"

#include <algorithm>

#include <rushlight/ops/arange.h>
#include <rushlight/ops/constant_pad_nd.h>

#include "internal_ops/_extend.h"

namespace rush::gradients {
namespace {

Tensor folded_along(const Tensor& grad, int64_t dim, int64_t size, IntArrayRef pair,
                    std::string_view mode) {
  const int64_t length = grad.size(dim);
  const int64_t begin = std::clamp<int64_t>(pair[0], 0, length);
  const int64_t end = std::clamp<int64_t>(pair[0] + size, 0, length);
  const int64_t cropped = std::clamp<int64_t>(-pair[0], 0, size);
  DimVector margins(-2 * dim, 0);
  margins[margins.size() - 2] = cropped;
  margins.back() = size - cropped - (end - begin);
  const Tensor sources =
      _extend(arange(size, grad.options().dtype(kLong)).unsqueeze(0), pair, mode).squeeze(0);
  return constant_pad_nd(grad.slice(dim, begin, end), margins)
      .index_add_(dim, sources.slice(0, 0, begin), grad.slice(dim, 0, begin))
      .index_add_(dim, sources.slice(0, end), grad.slice(dim, end));
}

}  // namespace

Tensor without_padding(const Tensor& grad, IntArrayRef pad) {
  DimVector opposite(pad);
  for (int64_t& amount : opposite) amount = -amount;
  return constant_pad_nd(grad, opposite);
}

Tensor folded_borders(const Tensor& grad, IntArrayRef sizes, IntArrayRef pad,
                      std::string_view mode) {
  Tensor folded = grad;
  for (int64_t dim = -std::ssize(pad) / 2; dim < 0; ++dim) {
    const IntArrayRef pair = pad.slice(-2 * dim - 2, 2);
    if (pair[0] == 0 && pair[1] == 0) continue;
    folded = folded_along(folded, dim, sizes.end()[dim], pair, mode);
  }
  return folded;
}

}  // namespace rush::gradients
