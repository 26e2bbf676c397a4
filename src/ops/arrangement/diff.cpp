#include <rushlight/ops/cat.h>

#include "core/check.h"

namespace rush::composite {

Tensor diff(const Tensor& self, int64_t n, int64_t dim, const Tensor& prepend,
            const Tensor& append) {
  check(self.dim() > 0, "expected a tensor with dimensions, but got a 0-d one");
  check(n >= 0, "the order must not be negative, but got {}", n);
  std::vector<Tensor> pieces;
  for (const Tensor& piece : {prepend, self, append}) {
    if (piece.defined()) pieces.push_back(piece);
  }
  if (n == 0) return self.clone();
  Tensor result = pieces.size() > 1 ? cat(pieces, dim) : self;
  do {
    const Tensor later = result.slice(dim, 1);
    const Tensor earlier = result.slice(dim, 0, -1);
    result = result.dtype() == kBool ? later.ne(earlier) : later.sub(earlier);
  } while (--n > 0 && result.size(dim) > 0);
  return result;
}

}  // namespace rush::composite
