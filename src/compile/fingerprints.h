#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include <rushlight/tensor_base.h>

namespace rush::compiling {

/// Hashes of tensors' memory, which show writes that no operator made.
class Fingerprints {
 public:
  /// Covers the memory of `tensor` from now on, unless some of its storage is covered already.
  void add(const TensorBase& tensor);
  /// After an operator wrote to `tensor`.
  void update(const TensorBase& tensor);

  bool is_intact(const TensorBase& tensor) const;
  bool all_are_intact() const;

 private:
  struct Region {
    TensorBase tensor;
    /// In pieces, so that filling a tensor row by row takes linear time.
    std::vector<size_t> hashes;
  };

  std::unordered_map<const detail::StorageImpl*, Region> regions_;
};

}  // namespace rush::compiling
