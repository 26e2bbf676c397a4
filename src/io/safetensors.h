// .safetensors: the length of a JSON header, that header, and then the tensors back to back.
#pragma once

#include <span>

#include "core/os/output_file.h"
#include "io/stored_tensor.h"

namespace rush::io {

/// In the header's order. The tensors may view the file.
std::vector<StoredTensor> read_safetensors(const Bytes& file);

/// The tensors must be contiguous and on the CPU.
void write_safetensors(os::OutputFile& file, std::span<const StoredTensor> tensors);

}  // namespace rush::io
