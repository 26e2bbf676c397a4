#pragma once

// Tensors in files. What is loaded is on the CPU and owns its memory, so the file may then change.
// What is saved may have any strides, and the file is written whole or not at all.

#include <string>

#include <rushlight/tensor.h>

namespace rush {

/// Reads a NumPy array, in either byte order. One in Fortran order keeps its strides.
Tensor load_npy(const std::string& path);
/// NumPy has no bfloat16.
void save_npy(const std::string& path, const Tensor& tensor);

/// Reads a .safetensors, .npz, .npy, `torch.save` or `torch::save` file, or an index of shards,
/// told apart by content. No code in a file is ever run. The keys of nested containers are joined
/// with dots, a number becomes a 0-d tensor, and a tensor that was saved alone has the empty name.
NamedTensors load_tensors(const std::string& path);

/// Writes the format that the suffix names: .safetensors, .safetensors.index.json (in shards of
/// 5 GB), .pt or .pth (as `torch.save`), .npz, or for one tensor .npy. Undefined tensors are left
/// out.
void save_tensors(const std::string& path, const NamedTensors& tensors);

/// Writes "NAME.safetensors.index.json" and its shards beside it, and then removes those of the
/// index that it replaced. A tensor larger than `max_shard_bytes` gets a shard of its own.
void save_sharded(const std::string& index_path, const NamedTensors& tensors,
                  uint64_t max_shard_bytes);

}  // namespace rush
