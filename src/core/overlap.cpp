#include "core/overlap.h"

#include "core/shape.h"

namespace rush {
namespace {

struct ByteRange {
  int64_t begin;
  int64_t end;
};

int64_t first_byte(const TensorBase& tensor) {
  return reinterpret_cast<intptr_t>(tensor.impl().storage->data) +
         tensor.storage_offset() * tensor.element_size();
}

// Two storages may have borrowed the same memory, as two imported views of one array do.
bool storages_meet(const TensorBase& a, const TensorBase& b) {
  if (a.is_alias_of(b)) return true;
  const auto& first = *a.impl().storage;
  const auto& second = *b.impl().storage;
  if (first.data == nullptr || second.data == nullptr) return false;
  return first.data < second.data + second.nbytes && second.data < first.data + first.nbytes &&
         a.device() == b.device();
}

ByteRange byte_range(const TensorBase& tensor) {
  const int64_t begin = first_byte(tensor);
  return {begin, begin + span_of(tensor.sizes(), tensor.strides()) * tensor.element_size()};
}

bool same_elements(const TensorBase& a, const TensorBase& b) {
  if (first_byte(a) != first_byte(b) || a.itemsize() != b.itemsize()) return false;
  if (a.is_contiguous() && b.is_contiguous()) return a.numel() == b.numel();
  if (a.sizes() != b.sizes()) return false;
  for (int64_t dim = 0; dim < a.dim(); ++dim) {
    if (a.size(dim) != 1 && a.stride(dim) != b.stride(dim)) return false;
  }
  return true;
}

}  // namespace

bool overlaps_itself(const TensorBase& tensor) {
  if (tensor.is_contiguous()) return false;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) > 1 && tensor.stride(dim) == 0) return true;
  }
  return false;
}

Overlap overlap_of(const TensorBase& a, const TensorBase& b) {
  if (!storages_meet(a, b) || a.numel() == 0 || b.numel() == 0) return Overlap::None;
  if (a.is_same(b) || same_elements(a, b)) return Overlap::Exact;
  const ByteRange first = byte_range(a);
  const ByteRange second = byte_range(b);
  if (first.end <= second.begin || second.end <= first.begin) return Overlap::None;
  const bool dense = a.is_non_overlapping_and_dense() && b.is_non_overlapping_and_dense();
  return dense ? Overlap::Partial : Overlap::Possible;
}

}  // namespace rush
