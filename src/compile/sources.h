#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <rushlight/tensor_base.h>

#include "core/unversioned_writes.h"

namespace rush::compiling {

/// A second handle to the same elements, which stays as it is when the first is reshaped.
TensorBase another_handle(const TensorBase& tensor);
bool has_same_geometry(const TensorBase& a, const TensorBase& b);

/// The tensors that a function uses besides its inputs, and whether its traces still hold for them.
class Sources {
 public:
  enum class Use {
    /// It only decided that a call is not compiled.
    Seen,
    /// Runs get the tensor itself, as they write to it.
    Live,
    /// Its elements may have been folded and packed.
    Constant,
  };

  Sources() = default;
  /// Starts empty, but remembers how few handles the tensors of `outdated` have had.
  explicit Sources(const Sources* outdated);

  /// Takes the caller's handle, so that it can count the others.
  void add(TensorBase tensor, Use use);

  bool have_changed() const;
  bool has_constant_in_storage_of(const TensorBase& tensor) const {
    return constant_storages_.contains(tensor.impl().storage);
  }

 private:
  struct Source {
    TensorBase tensor;
    TensorBase as_it_was;
    bool requires_grad;
    bool is_constant = false;
    int64_t version = 0;
    /// With fewer handles, the variable that the function reads may have been given another tensor.
    size_t handles = 0;
  };

  std::vector<Source> sources_;
  std::unordered_map<const detail::TensorImpl*, size_t> indices_;
  std::unordered_set<const detail::StorageImpl*> constant_storages_;
  /// Eager calls on other threads hold handles for a moment. Were those counted each time, the
  /// function would be traced again without end.
  std::unordered_map<const detail::TensorImpl*, size_t> fewest_handles_;
  UnversionedWriteWatch watch_;
};

}  // namespace rush::compiling
