// Tells from its content what a file is, so that the wrong file gets the right advice.
#pragma once

#include <string_view>

#include "io/bytes.h"

namespace rush::io {

enum class FileKind {
  // What can be read.
  ExportedProgram,
  Npy,
  Npz,
  Safetensors,
  TorchSave,
  /// It is read by its path, as the shards lie beside it.
  ShardIndex,
  // Models in other formats.
  AotInductorPackage,
  TorchScript,
  Onnx,
  ExecuTorch,
  Gguf,
  TensorFlow,
  // Accidents.
  Empty,
  FailedExport,
  GitLfsPointer,
  WebPage,
  Compressed,
  OtherZip,
  Pickle,
  Image,
  Unknown,
};

/// Throws if the file is a damaged zip archive.
FileKind identify(const Bytes& file);

bool holds_tensors(FileKind kind);

/// Each says what the file is, and how to get what is needed.
[[noreturn]] void refuse_as_model(FileKind kind);
[[noreturn]] void refuse_as_tensors(FileKind kind);

}  // namespace rush::io
