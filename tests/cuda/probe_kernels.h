#pragma once

// Kernels that show how the runtime launches. They run on the current stream.

#include <rushlight/tensor_base.h>

namespace rush::testing {

/// Launches a block for each element of the int32 tensor `ids`, which writes its SM's number there.
void write_multiprocessor_ids(const TensorBase& ids);

/// Reverses an int32 tensor by way of as much shared memory.
void reverse_in_shared_memory(const TensorBase& values);

/// Every thread reports "bad index {} of {}" as an `IndexError`.
void report_bad_index(int64_t index, int64_t size);

}  // namespace rush::testing
