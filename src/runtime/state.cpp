#include "runtime/state.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "core/check.h"
#include "core/make_tensor.h"
#include "core/os/pages.h"
#include "dispatch/operator.h"
#include "runtime/weights.h"

namespace rush {
namespace {

using detail::StorageImpl;

// Copying less is quicker than asking the system for pages.
constexpr size_t kLeastBlankBytes = size_t{64} << 10;
// How much of the file is in memory while it is searched for zeros.
constexpr size_t kSearchedBytes = size_t{8} << 20;
constexpr size_t kSmallestPage = 4096;

bool are_zeros(const std::byte* bytes, size_t count) {
  return bytes[0] == std::byte{0} && std::memcmp(bytes, bytes + 1, count - 1) == 0;
}

void release_blank(StorageImpl& storage) { os::free_pages(storage.data, storage.nbytes); }

TensorBase make_blank(size_t bytes) {
  void* const data = os::allocate_blank_pages(bytes);
  check<OutOfMemoryError>(data != nullptr, "out of memory: cannot allocate {} bytes of state",
                          bytes);
  TensorBase blank = borrow_bytes(data, bytes, kCPU);
  blank.impl().storage->release = release_blank;
  blank.impl().storage->resizable = true;
  return blank;
}

bool can_be_blank(const TensorBase& tensor, const ExportedProgram& program) {
  const StorageImpl& storage = *tensor.impl().storage;
  if (!tensor.is_cpu() || storage.nbytes < kLeastBlankBytes) return false;
  for (size_t first = 0; first < storage.nbytes; first += kSearchedBytes) {
    const size_t count = std::min(kSearchedBytes, storage.nbytes - first);
    if (!are_zeros(storage.data + first, count)) return false;
    if (!program.release_pages) continue;
    program.release_pages(make_view(
        tensor, {{static_cast<int64_t>(count)}, {1}, static_cast<int64_t>(first), kByte}));
  }
  return true;
}

TensorBase copy_whole(const TensorBase& tensor) { return copy_storages({tensor})[0].to_tensor(); }

bool is_blank(const TensorBase& tensor) { return tensor.impl().storage->release == release_blank; }

// Calls `visit(offset, length)` for each page of a blank storage that holds more than zeros.
void for_each_written_page(const StorageImpl& blank,
                           detail::FunctionRef<void(size_t, size_t)> visit) {
  os::for_each_touched_part(blank.data, blank.nbytes, [&](size_t offset, size_t length) {
    for (size_t page = offset; page < offset + length; page += kSmallestPage) {
      const size_t count = std::min(kSmallestPage, offset + length - page);
      if (!are_zeros(blank.data + page, count)) visit(page, count);
    }
  });
}

TensorBase copy_written_pages(const StorageImpl& blank) {
  TensorBase copy = make_blank(blank.nbytes);
  for_each_written_page(blank, [&](size_t offset, size_t length) {
    std::memcpy(copy.data_ptr<uint8_t>() + offset, blank.data + offset, length);
  });
  return copy;
}

TensorBase copy_unwritten(const TensorBase& tensor) {
  return is_blank(tensor) ? make_blank(tensor.impl().storage->nbytes) : copy_whole(tensor);
}

// Moves each view to the storage that `replace` gives for its own, if it gives one. That is told
// the index of the storage's first view. Plans know the offsets, so those stay.
Stack with_new_storages(const Stack& tensors, detail::FunctionRef<TensorBase(size_t)> replace) {
  std::unordered_map<const StorageImpl*, TensorBase> storages;
  Stack moved;
  moved.reserve(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    const TensorBase& tensor = tensors[i].to_tensor();
    const auto [entry, is_new] = storages.try_emplace(tensor.impl().storage);
    if (is_new) entry->second = replace(i);
    moved.emplace_back(entry->second.defined() ? make_view(entry->second, ViewSpec::of(tensor))
                                               : tensor);
  }
  return moved;
}

}  // namespace

void blank_out_state(Stack& weights, ArrayRef<ValueId> values,
                     detail::FunctionRef<bool(ValueId)> is_written,
                     const ExportedProgram& program) {
  std::vector<size_t> slots;
  Stack state;
  for (size_t slot = 0; slot < weights.size(); ++slot) {
    if (!is_written(values[slot])) continue;
    slots.push_back(slot);
    state.push_back(weights[slot]);
  }
  state = with_new_storages(state, [&](size_t i) {
    const TensorBase& tensor = state[i].to_tensor();
    return can_be_blank(tensor, program) ? make_blank(tensor.impl().storage->nbytes) : TensorBase();
  });
  for (size_t i = 0; i < slots.size(); ++i) weights[slots[i]] = state[i];
}

Stack copy_state(const Stack& state) {
  return with_new_storages(state, [&](size_t i) {
    const TensorBase& tensor = state[i].to_tensor();
    return is_blank(tensor) ? copy_written_pages(*tensor.impl().storage) : copy_whole(tensor);
  });
}

Stack copy_unwritten_state(const Stack& state) {
  return with_new_storages(state, [&](size_t i) { return copy_unwritten(state[i].to_tensor()); });
}

void reset_state(Stack& state, const Stack& unwritten) {
  state = with_new_storages(unwritten, [&](size_t i) {
    const TensorBase& own = state[i].to_tensor();
    const TensorBase& source = unwritten[i].to_tensor();
    const bool has_room = own.impl().storage->nbytes == source.impl().storage->nbytes;
    if (has_room && !own.is_cpu()) {
      // In place, since a plan's recordings hold its address.
      get_operator("aten::copy_").call({storage_bytes(own), storage_bytes(source)});
      return own;
    }
    if (!has_room || !is_blank(own) || !is_blank(source)) return copy_unwritten(source);
    const StorageImpl& storage = *own.impl().storage;
    for_each_written_page(storage, [&](size_t offset, size_t length) {
      std::memset(storage.data + offset, 0, length);
    });
    return own;
  });
}

}  // namespace rush
