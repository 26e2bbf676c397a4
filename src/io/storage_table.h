// The storages that go into a file for some tensors. Tensors that share memory still do there.
#pragma once

#include <string_view>
#include <vector>

#include <rushlight/array_ref.h>

#include "core/tensor_spec.h"

namespace rush::io {

class StorageTable {
 public:
  struct Storage {
    /// From the first element that a tensor uses to the last.
    std::string_view bytes;
    ScalarType dtype;
  };
  struct Place {
    size_t storage;
    ViewSpec view;
  };

  /// Throws if a tensor has no data, or is of a kind that files do not hold.
  explicit StorageTable(ArrayRef<TensorBase> tensors);

  const std::vector<Storage>& storages() const { return storages_; }
  /// Of one of the tensors, by its index.
  const Place& place(size_t tensor) const { return places_[tensor]; }

 private:
  /// Keeps the bytes alive.
  std::vector<TensorBase> tensors_;
  std::vector<Storage> storages_;
  std::vector<Place> places_;
};

/// `tensor` itself if its storage holds its values on the CPU, else a contiguous copy. With
/// `contiguous`, any other layout is copied too.
TensorBase ready_to_write(const TensorBase& tensor, bool contiguous);

}  // namespace rush::io
