#include <rushlight/dim_vector.h>

#include <algorithm>

namespace rush {

void DimVector::grow(size_t capacity) {
  capacity = std::max<size_t>(capacity, size_t{2} * capacity_);
  auto* larger = new int64_t[capacity];
  std::copy(begin(), end(), larger);
  release();
  data_ = larger;
  capacity_ = static_cast<uint32_t>(capacity);
}

int64_t* DimVector::insert(const int64_t* position, int64_t value) {
  const ptrdiff_t index = position - data_;
  push_back(value);
  std::rotate(begin() + index, end() - 1, end());
  return begin() + index;
}

int64_t* DimVector::erase(const int64_t* position) {
  int64_t* hole = begin() + (position - data_);
  std::copy(hole + 1, end(), hole);
  pop_back();
  return hole;
}

}  // namespace rush
