// What torch.save writes: a pickle that refers to storages kept beside it, in a zip archive or,
// before PyTorch 1.6, further on in the same stream.
#pragma once

#include "io/saved_value.h"
#include "io/zip_reader.h"

namespace rush::io {

enum class SavedContent {
  /// Tensors, numbers and plain containers. Any other Python object is refused by name, and a
  /// number is read as a 0-d tensor.
  PlainData,
  /// A model's arguments: the user's own classes count as containers, and only tensors are read.
  Arguments,
  /// Strings, dtypes and devices are read too, and other Python objects are marked as foreign.
  Checkpoint,
};

/// Our own files have this entry beside the pickle. PyTorch does not look at it.
inline constexpr std::string_view kCheckpointVersionEntry = "rushlight_version";
inline constexpr int kCheckpointVersion = 1;

bool is_legacy_torch_save(std::string_view file);

/// For any zip archive that PyTorch writes. `root` is its top folder.
std::endian byte_order_of_archive(const ZipReader& zip, const std::string& root);

/// Also reads the attributes of TorchScript objects, which is how libtorch saves. The tensors may
/// view the file.
SavedValue read_saved_value(const Bytes& file, SavedContent content);

/// The tensors in saved order, named by their keys and indices joined with dots. A lone tensor has
/// the empty name. They may view the file.
std::vector<StoredTensor> read_torch_save(const Bytes& file, SavedContent content);

}  // namespace rush::io
