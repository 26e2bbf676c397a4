// Finds the parts of a .pt2 in its zip archive, whichever version of PyTorch laid them out.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/json.h"
#include "io/pt2.h"
#include "io/pt2/writer.h"
#include "io/stored_tensor.h"
#include "io/zip_reader.h"

namespace rush::io::pt2 {

class Archive {
 public:
  /// It takes what `read_pt2` does.
  Archive(const Bytes& file, std::string_view model_name,
          Verification verification = Verification::Now);

  static std::vector<std::string> models_in(const Bytes& file);

  /// The JSON that describes the program.
  Bytes program_text() const;

  /// Gives a parameter, buffer or constant its tensor, by its name in the module. Tensors that
  /// shared a storage still do, and most are views of the file.
  void read_tensor(Weight& weight);

  /// Sets what else the archive says of a weight: its device, and whether it requires gradients.
  void read_settings(Weight& weight) const;

  /// Copies of what a model that is saved again keeps as it is.
  ArchiveParts parts() const;

  /// The tensors among the example inputs, in flattened order. Throws if there are none.
  std::vector<StoredTensor> example_inputs() const;

 private:
  /// A tensor's place in the archive.
  struct Payload {
    std::string folder;
    Json description;
  };

  const ZipEntry* example_inputs_entry() const;
  void list_tensors(const std::string& kind, const std::string& oldest_name);
  TensorBase read_payload(const Payload& payload, Weight& weight);
  const TensorBase& storage(const ZipEntry& entry, ScalarType dtype, Weight& user);

  Verification verification_;
  ZipReader zip_;
  std::string root_;
  /// The program's name; empty in the flat layout of PyTorch 2.7 and before.
  std::string model_;
  std::endian byte_order_ = std::endian::little;

  std::vector<std::unique_ptr<JsonDocument>> configs_;
  std::unordered_map<std::string, Payload> payloads_;
  std::unordered_map<std::string, TensorBase> storages_;
  /// Before PyTorch 2.9 the tensors were saved together, with torch.save.
  std::unordered_map<std::string, TensorBase> pickled_;
};

}  // namespace rush::io::pt2
