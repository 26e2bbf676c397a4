// Any file of tensors, whatever its format.
#pragma once

#include "io/file_kind.h"
#include "io/stored_tensor.h"

namespace rush::io {

/// The tensors may view the file. Throws, with advice, if `kind` holds none.
std::vector<StoredTensor> read_tensor_file(const Bytes& file, FileKind kind);

/// The format that the suffix of `path` names, or `Unknown`.
FileKind kind_named_by(std::string_view path);

/// The format in which `save_tensors` would write to `path`. Throws if its suffix names none.
FileKind kind_to_write(std::string_view path);

}  // namespace rush::io
