#include "exported/snapshots.h"

#include <cstring>

#include "core/make_tensor.h"
#include "io/storage_table.h"
#include "io/stored_tensor.h"
#include "runtime/weights.h"

namespace rush::exported {

// Batch norm does not declare that it writes its statistics, so only the bytes can tell.
Snapshots::~Snapshots() {
  for (const auto& [storage, snapshot] : snapshots_) {
    if (!snapshot.copy.defined()) continue;
    const std::string_view before = io::bytes_of(snapshot.copy);
    if (io::bytes_of(snapshot.original) == before) continue;
    std::memcpy(snapshot.original.data_ptr(), before.data(), before.size());
  }
}

TensorBase Snapshots::take(const TensorBase& tensor) {
  TensorBase plain = io::ready_to_write(tensor, false);
  if (!plain.is_same(tensor)) return plain;
  Snapshot& snapshot = snapshots_[tensor.impl().storage];
  if (!snapshot.copy.defined()) {
    const TensorBase bytes = storage_bytes(tensor);
    snapshot = {bytes, copy_storages({bytes})[0].to_tensor()};
  }
  return make_view(snapshot.copy, ViewSpec::of(tensor));
}

}  // namespace rush::exported
