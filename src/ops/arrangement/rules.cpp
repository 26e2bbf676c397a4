#include <algorithm>
#include <numeric>

#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush::rules {
namespace {

// A tensor of sizes [0] joins with any other, and adds nothing.
bool is_placeholder(const TensorBase& tensor) { return tensor.dim() == 1 && tensor.numel() == 0; }

int64_t binomial(int64_t n, int64_t k) {
  if (k > n) return 0;
  int64_t count = 1;
  for (int64_t i = 1; i <= std::min(k, n - k); ++i) {
    // Dividing first means that only a result that is too large overflows.
    const int64_t common = std::gcd(count, i);
    check(!__builtin_mul_overflow(count / common, (n - i + 1) / (i / common), &count),
          "there are too many ways to choose {} of {} elements", k, n);
  }
  return count;
}

}  // namespace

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

TensorSpec flip(const TensorBase& self, IntArrayRef dims) {
  wrap_dims(dims, self.dim());
  return TensorSpec::like(self);
}

TensorSpec tril(const TensorBase& self, int64_t /*diagonal*/) {
  check(self.dim() >= 2, "expected a matrix or a batch of them, but got sizes {}", self.sizes());
  return TensorSpec::contiguous(self.sizes(), self.dtype());
}

TensorSpec triu(const TensorBase& self, int64_t diagonal) { return tril(self, diagonal); }

TensorSpec _repeat_positions(const TensorBase& repeats, int64_t total) {
  check(repeats.dim() == 1 && (repeats.dtype() == kLong || repeats.dtype() == kInt),
        "repeats must be a 1-d int64 or int32 tensor, but got {} of sizes {}", repeats.dtype(),
        repeats.sizes());
  check(total >= 0, "repeats must not be negative, but they add up to {}", total);
  return TensorSpec::contiguous({total}, repeats.dtype());
}

TensorSpec _combination_positions(const TensorBase& self, int64_t r, bool with_replacement) {
  check(self.dim() == 1, "expected a vector, but got sizes {}", self.sizes());
  int64_t pool = self.numel();
  check(r > 0 && !(with_replacement && __builtin_add_overflow(pool, r - 1, &pool)),
        "cannot choose {} elements", r);
  return TensorSpec::contiguous({binomial(pool, r), r}, kLong);
}

}  // namespace rush::rules
