#pragma once

// A block's shared memory. It starts as garbage, and a read and a write of one place by two threads
// must have a barrier between them.

#include <cstddef>

#include "cuda/simulator/machine/pages.h"

namespace rush::simulator {

enum class Access : uint8_t { Read, Write, Atomic };

/// Where the `__shared__` variables of all kernels lie, aligned to 256 bytes.
void set_static_shared_memory(std::byte* begin, std::byte* end);
void set_dynamic_shared_bytes(size_t bytes);

/// Notes an access by the running thread, and fails if it races. False if this is other memory.
bool note_shared_access(const void* address, size_t bytes, Access access);

/// What came before is seen by all that comes after, in the block or in one warp.
void order_block_accesses();
void order_warp_accesses(int warp);

/// At the end of a block: turns what it wrote into garbage again.
void discard_shared_memory();

}  // namespace rush::simulator
