// What the tensors that a trace finds held before it ran.
#pragma once

#include <unordered_map>

#include <rushlight/tensor_base.h>

namespace rush::exported {

/// When it goes, the tensors get their earlier elements back.
class Snapshots {
 public:
  Snapshots() = default;
  Snapshots(const Snapshots&) = delete;
  Snapshots& operator=(const Snapshots&) = delete;
  ~Snapshots();

  /// The same view, of a copy of the storage as it was when first seen.
  TensorBase take(const TensorBase& tensor);

 private:
  struct Snapshot {
    TensorBase original;
    TensorBase copy;
  };

  std::unordered_map<const detail::StorageImpl*, Snapshot> snapshots_;
};

}  // namespace rush::exported
