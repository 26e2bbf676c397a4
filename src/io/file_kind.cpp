#include "io/file_kind.h"

#include <algorithm>

#include "core/check.h"
#include "io/npy.h"
#include "io/shards.h"
#include "io/torch_save.h"
#include "io/zip_reader.h"

namespace rush::io {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  FileKind kind;
};

constexpr Signature kSignatures[] = {
    {0, kNpyMagic, FileKind::Npy},
    {8, "{\"", FileKind::Safetensors},
    {4, "\0\0\0\0{"sv, FileKind::Safetensors},
    {0, "version https://git-lfs", FileKind::GitLfsPointer},
    {4, "ET12", FileKind::ExecuTorch},
    {0, "GGUF", FileKind::Gguf},
    {4, "TFL3", FileKind::TensorFlow},
    {0, "\x89HDF", FileKind::TensorFlow},
    {0, "\x1f\x8b", FileKind::Compressed},
    {0, "BZh", FileKind::Compressed},
    {0, "\xfd\x37zXZ", FileKind::Compressed},
    {0, "\x28\xb5\x2f\xfd", FileKind::Compressed},
    {0, "7z\xbc\xaf", FileKind::Compressed},
    {257, "ustar", FileKind::Compressed},
    {0, "\xff\xd8\xff", FileKind::Image},
    {0, "\x89PNG", FileKind::Image},
    {0, "\x80\x02", FileKind::Pickle},
    {0, "\x80\x03", FileKind::Pickle},
    {0, "\x80\x04", FileKind::Pickle},
    {0, "\x80\x05", FileKind::Pickle},
};

/// A protocol buffer whose first field is a small number, the IR version, and whose second is
/// another of ModelProto's.
bool looks_like_onnx(std::string_view file) {
  return file.size() >= 3 && file[0] == 0x08 && file[1] > 0 && file[1] < 0x20 &&
         "\x12\x1a\x22\x28\x32\x3a\x42"sv.find(file[2]) != std::string_view::npos;
}

bool looks_like_web_page(std::string_view file) {
  file.remove_prefix(std::min(file.substr(0, 64).find_first_not_of(" \r\n"), file.size()));
  return file.starts_with("<!") || file.starts_with("<html") || file.starts_with("<?xml");
}

/// libtorch's torch::save writes a TorchScript object of this class, which has no code.
bool is_libtorch_archive(const ZipReader& zip) {
  const Bytes pickle = zip.read(zip.at(zip.folder_holding("data.pkl").value_or("") + "data.pkl"));
  return pickle.view().starts_with(
      "\x80\x02"
      "c__torch__\nModule\n");
}

FileKind identify_zip(const ZipReader& zip) {
  const auto any_name = [&](const auto& matches) {
    return std::any_of(zip.entries().begin(), zip.entries().end(),
                       [&](const ZipEntry& entry) { return matches("/" + entry.name); });
  };
  const auto has = [&](std::string_view part, std::string_view suffix) {
    return any_name([&](const std::string& name) {
      return name.find(part) != std::string::npos && name.ends_with(suffix);
    });
  };
  const bool is_package = zip.folder_holding("archive_format").has_value();
  if ((is_package && has("/models/", ".json")) || has("", "/models/model.json") ||
      has("", "/serialized_exported_program.json")) {
    return FileKind::ExportedProgram;
  }
  if (has("/data/aotinductor/", "")) return FileKind::AotInductorPackage;
  if (is_package) return FileKind::FailedExport;
  if (has("", "/data.pkl")) {
    const bool is_script = has("", "/constants.pkl") && !is_libtorch_archive(zip);
    return is_script ? FileKind::TorchScript : FileKind::TorchSave;
  }
  if (has("", ".npy") || zip.entries().empty()) return FileKind::Npz;
  if (has("", ".weights.h5")) return FileKind::TensorFlow;
  const bool wraps_a_file = has("", ".pt2") || has("", ".safetensors") || has("", ".npz");
  return wraps_a_file ? FileKind::Compressed : FileKind::OtherZip;
}

/// Completes "this is ...".
const char* phrase_for(FileKind kind) {
  switch (kind) {
    case FileKind::ExportedProgram:
      return "an exported model";
    case FileKind::Npy:
      return "a NumPy array (.npy)";
    case FileKind::Npz:
      return "an archive of NumPy arrays (.npz)";
    case FileKind::Safetensors:
      return "a safetensors file, which holds weights but no graph";
    case FileKind::TorchSave:
      return "a torch.save file (a state dict, checkpoint or pickled module), which holds no graph";
    case FileKind::ShardIndex:
      return "an index of safetensors shards, which hold weights but no graph";
    case FileKind::AotInductorPackage:
      return "an AOTInductor package, which holds compiled code";
    case FileKind::TorchScript:
      return "a TorchScript file, from torch.jit.save";
    case FileKind::Onnx:
      return "an ONNX model";
    case FileKind::ExecuTorch:
      return "an ExecuTorch program (.pte)";
    case FileKind::Gguf:
      return "a GGUF model";
    case FileKind::TensorFlow:
      return "a TensorFlow, Keras or HDF5 file";
    case FileKind::Empty:
      return "an empty file";
    case FileKind::FailedExport:
      return "a .pt2 archive with no model in it, as torch.export.save leaves when it fails";
    case FileKind::GitLfsPointer:
      return "a Git LFS pointer";
    case FileKind::WebPage:
      return "a web page";
    case FileKind::Compressed:
      return "a compressed file or an archive of files";
    case FileKind::OtherZip:
      return "a zip archive of some other kind";
    case FileKind::Pickle:
      return "a Python pickle, which is never loaded";
    case FileKind::Image:
      return "an image";
    case FileKind::Unknown:
      break;
  }
  return "a file of an unknown kind";
}

/// For a file that stands in for the wanted one; else null.
const char* how_to_recover(FileKind kind) {
  switch (kind) {
    case FileKind::Empty:
      return "The copy, download or save that made it failed: repeat it";
    case FileKind::GitLfsPointer:
      return "Fetch the real file with `git lfs pull`";
    case FileKind::WebPage:
      return "Download the file itself, from its raw link";
    case FileKind::Compressed:
      return "Unpack it first";
    default:
      return nullptr;
  }
}

}  // namespace

FileKind identify(const Bytes& file) {
  const std::string_view content = file.view();
  if (content.empty()) return FileKind::Empty;
  if (ZipReader::recognises(content)) return identify_zip(ZipReader(file));
  if (is_legacy_torch_save(content)) return FileKind::TorchSave;
  if (is_shard_index(content)) return FileKind::ShardIndex;
  for (const auto& [offset, bytes, kind] : kSignatures) {
    if (offset < content.size() && content.substr(offset).starts_with(bytes)) return kind;
  }
  if (looks_like_onnx(content)) return FileKind::Onnx;
  return looks_like_web_page(content) ? FileKind::WebPage : FileKind::Unknown;
}

bool holds_tensors(FileKind kind) { return kind >= FileKind::Npy && kind <= FileKind::TorchSave; }

void refuse_as_model(FileKind kind) {
  const char* advice = how_to_recover(kind);
  const char* source = "A .pt2 is made from the original PyTorch module";
  if (kind == FileKind::TorchSave || kind == FileKind::Safetensors ||
      kind == FileKind::ShardIndex) {
    source = "To get a .pt2, load the weights into their PyTorch module and export that";
  }
  fail<FileError>(
      "expected a model exported as .pt2, but this is {}.\n{}{}{}:\n"
      "  torch.export.save(torch.export.export(model.eval(), example_args), \"model.pt2\")",
      phrase_for(kind), advice ? advice : "", advice ? ". " : "", source);
}

void refuse_as_tensors(FileKind kind) {
  const char* advice = how_to_recover(kind);
  if (kind == FileKind::ShardIndex) advice = "Load it by its path, with load_tensors";
  if (kind == FileKind::Image)
    advice = "Decode and normalise it as the model expects, then numpy.save it";
  fail<FileError>(
      "expected tensors (.npy, .npz, .safetensors or torch.save), but this is {}.\n{}",
      phrase_for(kind),
      advice ? advice : "Save the tensors with numpy.save or safetensors.torch.save_file");
}

}  // namespace rush::io
