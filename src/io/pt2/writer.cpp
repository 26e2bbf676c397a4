#include "io/pt2/writer.h"

#include "core/check.h"
#include "io/json_text.h"
#include "io/pt2/codes.h"
#include "io/storage_table.h"

namespace rush::io::pt2 {
namespace {

/// PyTorch tells what a blob holds by the start of its name.
struct TensorFolder {
  std::string_view name;
  std::string_view blob_prefix;
  bool is_state_dict;
};

constexpr TensorFolder kFolders[] = {{"weights", "weight_", true}, {"constants", "tensor_", false}};

std::string integer_records(IntArrayRef values) {
  std::vector<std::string> records;
  for (const int64_t value : values) records.push_back(fmt::format(R"({{"as_int":{}}})", value));
  return joined(records);
}

void write_folder(ZipWriter& zip, const TensorFolder& folder, ArrayRef<Weight> all) {
  std::vector<const Weight*> weights;
  std::vector<TensorBase> tensors;
  for (const Weight& weight : all) {
    if (weight.in_state_dict != folder.is_state_dict) continue;
    weights.push_back(&weight);
    tensors.push_back(weight.tensor);
  }
  const StorageTable table(tensors);
  const std::string path = fmt::format("archive/data/{}/", folder.name);
  for (size_t i = 0; i < table.storages().size(); ++i) {
    zip.add(fmt::format("{}{}{}", path, folder.blob_prefix, i), {table.storages()[i].bytes});
  }
  std::vector<std::string> entries;
  for (size_t i = 0; i < weights.size(); ++i) {
    const auto& [storage, view] = table.place(i);
    entries.push_back(fmt::format(
        R"({}:{{"path_name":"{}{}","is_param":{},"use_pickle":false,"tensor_meta":{}}})",
        json_string(weights[i]->name), folder.blob_prefix, storage,
        weights[i]->role == Weight::Role::Parameter, tensor_record(view, *weights[i])));
  }
  zip.add(fmt::format("{}model_{}_config.json", path, folder.name),
          {R"({"config":{)", joined(entries), "}}"});
}

}  // namespace

void write_archive(const ByteSink& sink, const ArchiveParts& parts, ArrayRef<Weight> weights) {
  ZipWriter zip(sink);
  for (const TensorFolder& folder : kFolders) write_folder(zip, folder, weights);
  zip.add("archive/models/model.json", {parts.program_text});
  zip.add("archive/data/sample_inputs/model.pt", {parts.example_inputs});
  for (const auto& [name, content] : parts.extra_files) zip.add("archive/extra/" + name, {content});
  zip.add("archive/archive_format", {"pt2"});
  zip.add("archive/archive_version", {"0"});
  zip.add("archive/.data/version", {"6\n"});
  zip.add("archive/byteorder", {"little"});
  zip.finish();
}

std::string tensor_record(const ViewSpec& view, const Weight& weight) {
  return fmt::format(
      R"({{"dtype":{},"sizes":[{}],"requires_grad":{},"device":{{"type":{},"index":{}}},)"
      R"("strides":[{}],"storage_offset":{{"as_int":{}}},"layout":{}}})",
      code_of(view.dtype), integer_records(view.sizes), weight.requires_grad,
      json_string(weight.device_type),
      weight.device_index ? std::to_string(*weight.device_index) : "null",
      integer_records(view.strides), view.offset, kStridedLayout);
}

std::string joined(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text.append(&item == items.data() ? "" : ",") += item;
  return text;
}

}  // namespace rush::io::pt2
