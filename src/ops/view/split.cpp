// Views that divide a tensor along one dimension.

#include <algorithm>

#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/shape.h"

namespace rush::composite {
namespace {

// Each piece is a tensor object: a count from a bad file must not exhaust the memory.
constexpr int64_t kMostPieces = int64_t{1} << 24;

int64_t length_to_split(const Tensor& self, int64_t dim) {
  check(self.dim() > 0, "a 0-d tensor cannot be split");
  return self.size(dim);
}

DimVector equal_lengths(int64_t count, int64_t length) {
  check(count > 0 && count <= kMostPieces, "expected 1 to {} pieces, but got {}", kMostPieces,
        count);
  return DimVector(count, length);
}

int64_t divide_up(int64_t total, int64_t part) { return total == 0 ? 0 : (total - 1) / part + 1; }

// NumPy's splits name a dimension, which the tensor must have.
int64_t required_dim(const Tensor& self, int64_t dim) {
  check(dim < self.dim(), "expected at least {} dimensions, but got sizes {}", dim + 1,
        self.sizes());
  return dim;
}

int64_t horizontal_dim(const Tensor& self) { return required_dim(self, self.dim() > 1 ? 1 : 0); }

std::vector<Tensor> equal_sections(const Tensor& self, int64_t sections, int64_t dim) {
  check(sections > 0 && self.size(dim) % sections == 0,
        "dimension {} of size {} does not divide into {} sections. Use tensor_split.", dim,
        self.size(dim), sections);
  return self.tensor_split(sections, dim);
}

}  // namespace

Tensor narrow(const Tensor& self, int64_t dim, const Tensor& start, int64_t length) {
  check(start.dim() == 0 && isIntegralType(start.dtype(), false),
        "start must be a 0-d integer tensor, but got {} of sizes {}", start.dtype(), start.sizes());
  return self.narrow(dim, start.item<int64_t>(), length);
}

std::vector<Tensor> split_with_sizes(const Tensor& self, IntArrayRef split_sizes, int64_t dim) {
  const int64_t total = length_to_split(self, dim);
  std::vector<Tensor> pieces;
  pieces.reserve(split_sizes.size());
  int64_t start = 0;
  for (const int64_t length : split_sizes) {
    if (length < 0 || length > total - start) break;
    pieces.push_back(self.narrow(dim, start, length));
    start += length;
  }
  check(
      pieces.size() == split_sizes.size() && start == total,
      "the sizes must not be negative and must add up to {}, the size of dimension {}, but got {}",
      total, dim, split_sizes);
  return pieces;
}

std::vector<Tensor> split(const Tensor& self, IntArrayRef split_size, int64_t dim) {
  return self.split_with_sizes(split_size, dim);
}

std::vector<Tensor> split(const Tensor& self, int64_t split_size, int64_t dim) {
  const int64_t total = length_to_split(self, dim);
  check(split_size > 0 || (split_size == 0 && total == 0),
        "a dimension of size {} cannot be split into pieces of {}", total, split_size);
  const int64_t count = std::max<int64_t>(divide_up(total, split_size), 1);
  DimVector lengths = equal_lengths(count, split_size);
  lengths.back() = total - (count - 1) * split_size;
  return self.split_with_sizes(lengths, dim);
}

std::vector<Tensor> chunk(const Tensor& self, int64_t chunks, int64_t dim) {
  const int64_t total = length_to_split(self, dim);
  check(chunks > 0, "the number of chunks must be positive, but got {}", chunks);
  if (total == 0) return self.split_with_sizes(equal_lengths(chunks, 0), dim);
  return self.split(divide_up(total, chunks), dim);
}

std::vector<Tensor> tensor_split(const Tensor& self, int64_t sections, int64_t dim) {
  const int64_t total = length_to_split(self, dim);
  check(sections > 0, "the number of sections must be positive, but got {}", sections);
  DimVector lengths = equal_lengths(sections, total / sections);
  for (int64_t i = 0; i < total % sections; ++i) ++lengths[i];
  return self.split_with_sizes(lengths, dim);
}

std::vector<Tensor> tensor_split(const Tensor& self, IntArrayRef indices, int64_t dim) {
  const int64_t total = length_to_split(self, dim);
  std::vector<Tensor> pieces;
  int64_t start = 0;
  for (const int64_t end : indices)
    pieces.push_back(self.slice(dim, std::exchange(start, end), end));
  pieces.push_back(self.slice(dim, start, total));
  return pieces;
}

std::vector<Tensor> tensor_split(const Tensor& self, const Tensor& tensor_indices_or_sections,
                                 int64_t dim) {
  const Tensor& cuts = tensor_indices_or_sections;
  check(cuts.dtype() == kLong && cuts.dim() <= 1,
        "expected int64 indices or sections with at most one dimension, but got {} of sizes {}",
        cuts.dtype(), cuts.sizes());
  if (cuts.dim() == 0) return self.tensor_split(cuts.item<int64_t>(), dim);
  DimVector indices;
  for (const Tensor& cut : cuts.unbind()) indices.push_back(cut.item<int64_t>());
  return self.tensor_split(IntArrayRef(indices), dim);
}

std::vector<Tensor> unbind(const Tensor& self, int64_t dim) {
  const int64_t count = self.size(dim);
  check(count <= kMostPieces, "expected at most {} pieces, but got {}", kMostPieces, count);
  std::vector<Tensor> pieces;
  pieces.reserve(count);
  for (int64_t i = 0; i < count; ++i) pieces.push_back(self.select(dim, i));
  return pieces;
}

std::vector<Tensor> hsplit(const Tensor& self, int64_t sections) {
  return equal_sections(self, sections, horizontal_dim(self));
}
std::vector<Tensor> vsplit(const Tensor& self, int64_t sections) {
  required_dim(self, 1);
  return equal_sections(self, sections, 0);
}
std::vector<Tensor> dsplit(const Tensor& self, int64_t sections) {
  return equal_sections(self, sections, required_dim(self, 2));
}

std::vector<Tensor> hsplit(const Tensor& self, IntArrayRef indices) {
  return self.tensor_split(indices, horizontal_dim(self));
}
std::vector<Tensor> vsplit(const Tensor& self, IntArrayRef indices) {
  required_dim(self, 1);
  return self.tensor_split(indices, 0);
}
std::vector<Tensor> dsplit(const Tensor& self, IntArrayRef indices) {
  return self.tensor_split(indices, required_dim(self, 2));
}

// These differ from the plain forms only in what autograd checks.
std::vector<Tensor> unsafe_split(const Tensor& self, int64_t split_size, int64_t dim) {
  return self.split(split_size, dim);
}
std::vector<Tensor> unsafe_split_with_sizes(const Tensor& self, IntArrayRef split_sizes,
                                            int64_t dim) {
  return self.split_with_sizes(split_sizes, dim);
}
std::vector<Tensor> unsafe_chunk(const Tensor& self, int64_t chunks, int64_t dim) {
  return self.chunk(chunks, dim);
}

}  // namespace rush::composite
