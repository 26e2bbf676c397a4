#pragma once

// What tensors on the meta device would take on a real one.

#include <cstddef>

#include <rushlight/detail/tensor_impl.h>

namespace rush::meta_memory {

/// It is off by default. A tensor that was counted stays so until it is freed.
void set_counting(bool counts);
bool is_counting();
/// Gives a storage on the meta device its size, and counts it.
void resize(detail::StorageImpl& storage, size_t bytes);
/// For a storage that is about to leave the meta device.
void forget(detail::StorageImpl& storage);

size_t bytes_in_use();
size_t peak();
void reset_peak();

}  // namespace rush::meta_memory
