#pragma once

#include <cstddef>
#include <cstdint>

namespace rush::os {

/// The most memory that has been resident for this program, in bytes.
size_t peak_resident_bytes();

/// The machine's memory or the container's, whichever is less, with the swap space.
int64_t usable_memory_bytes();

}  // namespace rush::os
