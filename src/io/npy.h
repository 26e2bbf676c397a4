// NumPy's .npy, one array after a short text header, and .npz, a zip of those.
#pragma once

#include <span>

#include "core/os/output_file.h"
#include "io/stored_tensor.h"
#include "io/zip_reader.h"

namespace rush::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// The tensors may view the file.
TensorBase read_npy(const Bytes& file);
std::vector<StoredTensor> read_npz(const ZipReader& zip);

/// The tensors must be contiguous and on the CPU.
void write_npy(os::OutputFile& file, const TensorBase& tensor);
void write_npz(os::OutputFile& file, std::span<const StoredTensor> tensors);

}  // namespace rush::io
