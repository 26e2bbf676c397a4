#include "io/pt2/archive.h"

#include <algorithm>

#include "core/text.h"
#include "io/pt2/codes.h"
#include "io/torch_save.h"

namespace rush::io::pt2 {
namespace {

constexpr char kFlatProgram[] = "serialized_exported_program.json";
constexpr char kDefaultModel[] = "model";

DimVector read_integers(const Json& list) {
  DimVector values;
  for (const Json& value : list.elements()) values.push_back(value["as_int"].integer());
  return values;
}

// The top folder has the name that the file had when it was saved, or none if it was zipped again.
std::string root_of(const ZipReader& zip) {
  for (const char* landmark : {kFlatProgram, "archive_format", "models/model.json"}) {
    if (const auto root = zip.folder_holding(landmark)) return std::string(*root);
  }
  return "";
}

bool is_flat(const ZipReader& zip) { return zip.folder_holding(kFlatProgram).has_value(); }

std::vector<std::string> model_names(const ZipReader& zip) {
  if (is_flat(zip)) return {kDefaultModel};
  const std::string folder = root_of(zip) + "models/";
  std::vector<std::string> names;
  for (const ZipEntry& entry : zip.entries()) {
    if (!entry.name.starts_with(folder) || !entry.name.ends_with(".json")) continue;
    names.push_back(entry.name.substr(folder.size(), entry.name.rfind('.') - folder.size()));
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string choose_model(const std::vector<std::string>& names, std::string_view wanted) {
  if (wanted.empty() && names.size() <= 1) return names.empty() ? kDefaultModel : names[0];
  const std::string name(wanted.empty() ? kDefaultModel : wanted);
  if (std::find(names.begin(), names.end(), name) != names.end()) return name;
  constexpr size_t kMostShown = 20;
  std::string shown;
  for (size_t i = 0; i < std::min(names.size(), kMostShown); ++i) {
    shown += (i == 0 ? "" : ", ") + rush::quoted(names[i]);
  }
  fail<FileError>(
      "the archive holds {} model{} ({}{}), and none is named {}. Choose one by name, with the "
      "option model_name or --model",
      names.size(), names.size() == 1 ? "" : "s", shown, names.size() > kMostShown ? ", ..." : "",
      rush::quoted(name));
}

Bytes read_json(const ZipReader& zip, const ZipEntry& entry) {
  check_json_size(entry.size, entry.name);
  return zip.read(entry);
}

}  // namespace

Archive::Archive(const Bytes& file, std::string_view model_name, Verification verification)
    : verification_(verification),
      zip_(file),
      root_(root_of(zip_)),
      model_(choose_model(model_names(zip_), model_name)) {
  if (is_flat(zip_)) model_.clear();
  byte_order_ = byte_order_of_archive(zip_, root_);
  list_tensors("weights", "serialized_state_dict.pt");
  list_tensors("constants", "serialized_constants.pt");
}

std::vector<std::string> Archive::models_in(const Bytes& file) {
  return model_names(ZipReader(file));
}

void Archive::list_tensors(const std::string& kind, const std::string& oldest_name) {
  const std::string folder = fmt::format("{}data/{}/", root_, kind);
  const std::string config_name = fmt::format("{}{}_{}_config.json", folder, model_, kind);
  if (const ZipEntry* entry = zip_.find(config_name)) {
    configs_.push_back(std::make_unique<JsonDocument>(read_json(zip_, *entry).view(), config_name));
    for (const Json& description : configs_.back()->root()["config"].members()) {
      payloads_.emplace(description.key(), Payload{folder, description});
    }
    return;
  }
  const ZipEntry* entry = zip_.find(model_.empty() ? root_ + oldest_name : folder + model_ + ".pt");
  if (entry == nullptr || entry->size == 0) return;
  const auto read = [&] { return read_torch_save(zip_.read(*entry), SavedContent::PlainData); };
  for (StoredTensor& stored : in_part("entry", entry->name, read)) {
    pickled_.emplace(std::move(stored.name), std::move(stored.tensor));
  }
}

Bytes Archive::program_text() const {
  return read_json(zip_,
                   zip_.at(root_ + (model_.empty() ? kFlatProgram : "models/" + model_ + ".json")));
}

void Archive::read_tensor(Weight& weight) {
  if (const auto found = pickled_.find(weight.name); found != pickled_.end()) {
    weight.tensor = found->second;
    return;
  }
  const auto found = payloads_.find(weight.name);
  check<FileError>(found != payloads_.end(),
                   "the archive is incomplete: it is among neither the weights nor the constants");
  weight.tensor = read_payload(found->second, weight);
}

TensorBase Archive::read_payload(const Payload& payload, Weight& weight) {
  check<NotImplementedError>(
      !payload.description["use_pickle"].boolean(),
      "it is a tensor subclass or a custom object, stored as pickled Python, which is never run. "
      "Export the model with plain tensors");
  const Json meta = payload.description["tensor_meta"];
  read_layout(meta["layout"]);
  const ViewSpec spec{read_integers(meta["sizes"]), read_integers(meta["strides"]),
                      meta["storage_offset"]["as_int"].integer(), read_dtype(meta["dtype"])};

  const ZipEntry& entry =
      zip_.at(payload.folder + std::string(payload.description["path_name"].string()));
  check<FileError>(entry.size > 0 || dense_bytes(spec.sizes, spec.dtype) == 0,
                   "it has sizes {} but no data, as when a model is exported from fake or meta "
                   "tensors. Load the real weights, and export again",
                   spec.sizes);
  return view_of_storage(storage(entry, spec.dtype, weight), spec);
}

/// Bytes are made fit for one dtype, so the rare views of one storage as two do not share it.
const TensorBase& Archive::storage(const ZipEntry& entry, ScalarType dtype, Weight& user) {
  TensorBase& storage = storages_[fmt::format("{} {}", dtype_name(dtype), entry.name)];
  if (storage.defined()) return storage;
  const Bytes content = zip_.read_unverified(entry);
  storage = storage_of(content, dtype, byte_order_);
  const bool is_copy = storage.data_ptr() != content.view().data();
  if (verification_ == Verification::Now || is_copy) {
    verify_checksum(entry, content, Pages::Release);
  } else {
    user.verify = [entry, content, name = user.name] {
      // A larger one would not stay in a cache, and may be read a part at a time.
      constexpr size_t kLargestKept = size_t{32} << 20;
      const Pages pages = content.size() <= kLargestKept ? Pages::Keep : Pages::Release;
      in_part("tensor", name, [&] { verify_checksum(entry, content, pages); });
    };
  }
  return storage;
}

void Archive::read_settings(Weight& weight) const {
  const ScalarType dtype = weight.tensor.dtype();
  weight.requires_grad =
      weight.role == Weight::Role::Parameter && (isFloatingType(dtype) || isComplexType(dtype));
  const auto found = payloads_.find(weight.name);
  if (found == payloads_.end()) return;
  const Json meta = found->second.description["tensor_meta"];
  if (const auto flag = meta.find("requires_grad")) weight.requires_grad &= flag->boolean();
  if (const auto device = meta.find("device")) {
    weight.device_type = (*device)["type"].string();
    if (const auto index = device->find("index")) weight.device_index = index->integer();
  }
}

ArchiveParts Archive::parts() const {
  const auto content_of = [&](const ZipEntry& entry) {
    return std::string(zip_.read(entry).view());
  };
  const ZipEntry* examples = example_inputs_entry();
  ArchiveParts parts{std::string(program_text().view()),
                     examples != nullptr ? content_of(*examples) : ""};
  const std::string folder = root_ + "extra/";
  for (const ZipEntry& entry : zip_.entries()) {
    if (entry.name.starts_with(folder))
      parts.extra_files.emplace_back(entry.name.substr(folder.size()), content_of(entry));
  }
  return parts;
}

const ZipEntry* Archive::example_inputs_entry() const {
  return zip_.find(root_ + (model_.empty() ? "serialized_example_inputs.pt"
                                           : "data/sample_inputs/" + model_ + ".pt"));
}

std::vector<StoredTensor> Archive::example_inputs() const {
  const ZipEntry* entry = example_inputs_entry();
  check<FileError>(entry != nullptr && entry->size > 0, "it was saved without them");
  const Bytes saved = zip_.read(*entry);
  std::vector<StoredTensor> tensors = read_torch_save(saved, SavedContent::Arguments);
  detach_from_file(tensors, saved);
  saved.release_pages();
  return tensors;
}

}  // namespace rush::io::pt2
