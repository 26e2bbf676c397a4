#include "io/torch_save.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "core/is_among.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "io/pickle.h"
#include "io/torch_dtypes.h"

namespace rush::io {
namespace {

using Kind = PickleObject::Kind;

// Shared references let a small pickle unfold into a vast tree, so each step of the walk is
// charged for the memory that it could take.
constexpr int64_t kCostOfStep = 512;

// What follows names calls in a pickle. None is ever made: each is read as the data that it holds.
constexpr std::string_view kTensorCalls[] = {"torch._utils._rebuild_tensor",
                                             "torch._utils._rebuild_tensor_v2",
                                             "torch._utils._rebuild_tensor_v3"};
constexpr std::string_view kParameterCalls[] = {"torch._utils._rebuild_parameter",
                                                "torch._utils._rebuild_parameter_with_state"};
constexpr std::string_view kAttributedTensorCall = "torch._tensor._rebuild_from_type_v2";
constexpr std::string_view kMappingCalls[] = {"collections.OrderedDict", "collections.defaultdict"};
// TorchScript gives the types of containers by passing them through these.
constexpr std::string_view kTypeTagPrefix = "torch.jit._pickle.";
constexpr std::string_view kScriptClassPrefix = "__torch__.";
constexpr std::string_view kComplexCalls[] = {"builtins.complex", "__builtin__.complex"};
constexpr std::string_view kCallsWithoutTensors[] = {
    "torch.Size",   "torch.device",    "_codecs.encode",    "collections.Counter",
    "builtins.set", "__builtin__.set", "__builtin__.bytes", "__builtin__.bytearray"};

void require(bool condition) { check<FileError>(condition, "its pickled data is damaged"); }

const PickleObject& item(const PickleObject& sequence, size_t index) {
  require(sequence.kind == Kind::Sequence && index < sequence.items.size());
  return *sequence.items[index];
}

int64_t integer(const PickleObject& object) {
  require(object.kind == Kind::Integer);
  return object.integer;
}

DimVector integers(const PickleObject& sequence) {
  require(sequence.kind == Kind::Sequence && sequence.items.size() <= kMaxRank);
  DimVector values;
  for (const PickleObject* element : sequence.items) values.push_back(integer(*element));
  return values;
}

std::optional<ScalarType> find_dtype(std::string_view name) {
  for (const TorchDtype& names : kTorchDtypes) {
    if (name == names.storage_class || name == names.dtype_object) return names.dtype;
  }
  return std::nullopt;
}

ScalarType dtype_of_global(const PickleObject& global) {
  require(global.kind == Kind::Global);
  if (const std::optional<ScalarType> dtype = find_dtype(global.text)) return *dtype;
  fail<FileError>(
      "it holds a tensor of type {}, which is not supported. Convert it to a plain tensor with "
      "elements of at least 8 bits",
      quoted(global.text));
}

SavedValue foreign(std::string_view name) {
  return {.kind = SavedValue::Kind::Foreign, .plain = name};
}

/// Protocol 2 spells `bytes` as the text that has their values as its characters.
std::string bytes_spelt_by(std::string_view text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_pair = (text[i] & 0x80) != 0 && i + 1 < text.size();
    bytes += is_pair ? static_cast<char>((text[i] & 3) << 6 | (text[i + 1] & 0x3F)) : text[i];
    i += is_pair ? 1 : 0;
  }
  return bytes;
}

/// ("cuda:1",) or ("cuda", 1).
SavedValue device_of(const PickleObject& arguments) try {
  std::string name(item(arguments, 0).text.substr(0, 32));
  if (arguments.items.size() > 1) name += fmt::format(":{}", integer(item(arguments, 1)));
  return {.plain = Device(name)};
} catch (const Error&) {
  return foreign("torch.device");
}

/// A persistent id: ("storage", class, key, device, number of elements).
struct StorageReference {
  explicit StorageReference(const PickleObject& id) {
    require(id.kind == Kind::PersistentId && item(*id.arguments, 0).text == "storage");
    dtype = dtype_of_global(item(*id.arguments, 1));
    key = item(*id.arguments, 2).text;
    // Very old files may say that a storage is part of another one.
    require(id.arguments->items.size() < 6 || item(*id.arguments, 5).kind == Kind::None);
  }

  ScalarType dtype;
  std::string_view key;
};

/// Walks a pickle and collects its data.
class Collector {
 public:
  using ReadStorage = std::function<TensorBase(const StorageReference&)>;

  Collector(SavedContent content, ReadStorage read_storage)
      : content_(content), read_storage_(std::move(read_storage)) {}

  SavedValue collect(const Pickle& pickle) && { return visit(pickle.root(), "", 0); }

 private:
  bool keeps_all() const { return content_ == SavedContent::Checkpoint; }

  void charge(size_t bytes) {
    budget_ -= static_cast<int64_t>(bytes);
    if (budget_ < 0)
      throw FileError(describe_excess(Limit::PickleValues, "it has too many values"));
  }

  SavedValue visit(const PickleObject& object, const std::string& name, int depth) {
    check_limit(Limit::Nesting, depth, "its containers hold themselves, or are nested too deep");
    charge(kCostOfStep + name.size());
    switch (object.kind) {
      case Kind::Bool:
        return {.plain = object.integer != 0};
      case Kind::Integer:
        return {.plain = object.integer};
      case Kind::Float:
        return {.plain = object.real};
      case Kind::Sequence:
      case Kind::Dict:
        return visit_children(object, name, depth);
      case Kind::Call:
        return visit_call(object.callee->text, object, name, depth);
      case Kind::PersistentId:
        fail<FileError>(
            "it holds a bare storage or a whole pickled module. Save only tensors, as "
            "with torch.save(model.state_dict(), path)");
      case Kind::String:
        if (!keeps_all()) break;
        charge(object.text.size());
        return {.plain = object.text};
      case Kind::Global:
        if (const auto dtype = find_dtype(object.text)) return {.plain = *dtype};
        return foreign(object.text);
      case Kind::None:
        break;
    }
    return {};
  }

  SavedValue visit_children(const PickleObject& container, const std::string& name, int depth) {
    const bool is_list = container.kind == Kind::Sequence;
    SavedValue value{.kind = is_list ? SavedValue::Kind::List : SavedValue::Kind::Dict};
    const std::string prefix = name.empty() ? "" : name + ".";
    for (size_t i = 0; i < container.items.size(); ++i) {
      value.append(visit(*container.items[i], prefix + std::to_string(i), depth + 1));
    }
    for (size_t i = 0; i < container.entries.size(); ++i) {
      const auto& [key, entry] = container.entries[i];
      // A key that has no short spelling, such as a tuple, gives way to its position.
      std::string text = std::to_string(key->kind == Kind::Integer ? key->integer : int64_t(i));
      if (key->kind == Kind::String) text = key->text;
      value.add(text, visit(*entry, prefix + text, depth + 1));
    }
    return value;
  }

  SavedValue visit_call(std::string_view callee, const PickleObject& call, const std::string& name,
                        int depth) {
    const PickleObject& arguments = *call.arguments;
    if (is_among(callee, kTensorCalls)) return visit_tensor(name, arguments);
    if (is_among(callee, kParameterCalls) || callee.starts_with(kTypeTagPrefix)) {
      return visit(item(arguments, 0), name, depth + 1);
    }
    if (callee == kAttributedTensorCall && is_among(item(arguments, 0).text, kTensorCalls)) {
      return visit_tensor(name, item(arguments, 2));
    }
    if (is_among(callee, kMappingCalls)) return visit_mapping(call, name, depth);
    if (callee.starts_with(kScriptClassPrefix) && call.state != nullptr) {
      return visit(*call.state, name, depth + 1);
    }
    if (is_among(callee, kComplexCalls) && content_ != SavedContent::Arguments) {
      return {.plain = Scalar(Complex<double>(item(arguments, 0).real, item(arguments, 1).real))};
    }
    if (is_among(callee, kCallsWithoutTensors)) {
      return keeps_all() ? visit_builtin(callee, arguments, name, depth) : SavedValue();
    }

    check<FileError>(callee != "torch._utils._rebuild_meta_tensor_no_storage",
                     "it was saved from meta tensors, and holds no data");
    check<FileError>(!callee.starts_with("torch._utils._rebuild_"),
                     "it holds a sparse, quantized or nested tensor ({}), which is not supported. "
                     "Convert it to a plain tensor",
                     quoted(callee));
    if (keeps_all() && depth > 0) return foreign(callee);
    check<FileError>(content_ == SavedContent::Arguments,
                     "it holds a pickled Python object, {}, and code in a file is never run. Save "
                     "only tensors, as with torch.save(model.state_dict(), path)",
                     quoted(callee));
    // A dict's subclass, a data class, or a named tuple.
    if (!call.entries.empty()) return visit_children(call, name, depth);
    return visit(call.state ? *call.state : arguments, name, depth + 1);
  }

  SavedValue visit_builtin(std::string_view callee, const PickleObject& arguments,
                           const std::string& name, int depth) {
    if (callee == "torch.Size") return visit(item(arguments, 0), name, depth + 1);
    if (callee == "torch.device") return device_of(arguments);
    if (callee != "_codecs.encode") return foreign(callee);
    charge(item(arguments, 0).text.size());
    return {.plain = std::string_view(bytes_spelt_by(item(arguments, 0).text))};
  }

  /// Its state, which in a state dict is the modules' version numbers, is left out.
  SavedValue visit_mapping(const PickleObject& call, const std::string& name, int depth) {
    PickleObject mapping{.entries = call.entries};
    // Python 2 passed the pairs as an argument.
    if (!call.arguments->items.empty()) {
      for (const PickleObject* pair : call.arguments->items[0]->items) {
        mapping.entries.push_back({&item(*pair, 0), &item(*pair, 1)});
      }
    }
    return visit_children(mapping, name, depth);
  }

  /// (storage, offset, sizes, strides), then perhaps requires_grad, hooks, a dtype and flags.
  SavedValue visit_tensor(const std::string& name, const PickleObject& arguments) {
    return in_part("tensor", name, [&] {
      StorageReference reference(item(arguments, 0));
      for (size_t i = 6; i < arguments.items.size(); ++i) {
        const PickleObject& extra = item(arguments, i);
        if (extra.kind == Kind::Global) reference.dtype = dtype_of_global(extra);
        check<FileError>(extra.entries.empty(),
                         "it is a lazily negated or conjugated view. Save "
                         "tensor.resolve_conj().resolve_neg()");
        require(i < 8);
      }
      const ViewSpec spec{integers(item(arguments, 2)), integers(item(arguments, 3)),
                          integer(item(arguments, 1)), reference.dtype};
      auto& [storage, dtype] = storages_[reference.key];
      if (!storage.defined())
        std::tie(storage, dtype) = std::pair(read_storage_(reference), spec.dtype);
      require(dtype == spec.dtype || storage.numel() == 0);  // PyTorch saves no such views either.
      const bool requires_grad = arguments.items.size() > 4 && item(arguments, 4).integer != 0 &&
                                 (isFloatingType(spec.dtype) || isComplexType(spec.dtype));
      return SavedValue{.plain = view_of_storage(storage, spec), .requires_grad = requires_grad};
    });
  }

  SavedContent content_;
  ReadStorage read_storage_;
  int64_t budget_ = get_limit(Limit::PickleValues) * kCostOfStep;
  std::unordered_map<std::string_view, std::pair<TensorBase, ScalarType>> storages_;
};

void check_version(const ZipReader& zip, const std::string& root) {
  const ZipEntry* entry = zip.find(root + std::string(kCheckpointVersionEntry));
  if (entry == nullptr) return;
  const Bytes version = zip.read(*entry);
  check<FileError>(version.view() == std::to_string(kCheckpointVersion),
                   "the checkpoint has version {}, but only version {} can be read. Update "
                   "Rushlight",
                   quoted(version.view()), kCheckpointVersion);
}

SavedValue read_zipped(const Bytes& file, SavedContent content) {
  const ZipReader zip(file);
  const std::string root = zip.folder_holding("data.pkl").value_or("");
  check_version(zip, root);
  const Bytes pickled = zip.read(zip.at(root + "data.pkl"));
  ByteReader reader(pickled.view());
  const Pickle pickle(reader);
  const std::endian order = byte_order_of_archive(zip, root);

  const auto read_storage = [&](const StorageReference& reference) {
    const ZipEntry& entry = zip.at(fmt::format("{}data/{}", root, reference.key));
    return storage_of(zip.read(entry), reference.dtype, order);
  };
  return Collector(content, read_storage).collect(pickle);
}

/// Five pickles (a magic number, a version, the system, the object, the storages' keys), then each
/// storage after its number of elements.
SavedValue read_legacy(const Bytes& file, SavedContent content) {
  ByteReader reader(file.view());
  for (int i = 0; i < 3; ++i) const Pickle skipped(reader);
  const Pickle pickle(reader);
  const Pickle keys(reader);

  std::unordered_map<std::string_view, ScalarType> dtypes;
  for (const PickleObject& object : pickle.objects()) {
    if (object.kind != Kind::PersistentId || item(*object.arguments, 0).text != "storage") continue;
    const StorageReference reference(object);
    dtypes.emplace(reference.key, reference.dtype);
  }
  std::unordered_map<std::string_view, Bytes> storages;
  for (const PickleObject* key : keys.root().items) {
    require(dtypes.contains(key->text));
    const uint64_t size = dense_bytes({reader.read<int64_t>()}, dtypes[key->text]);
    storages[key->text] = file.slice(reader.position(), size);
    reader.take(size);
  }

  const auto read_storage = [&](const StorageReference& reference) {
    require(storages.contains(reference.key));
    return storage_of(storages[reference.key], reference.dtype);
  };
  return Collector(content, read_storage).collect(pickle);
}

}  // namespace

std::endian byte_order_of_archive(const ZipReader& zip, const std::string& root) {
  const ZipEntry* entry = zip.find(root + "byteorder");
  const bool is_big = entry != nullptr && zip.read(*entry).view().starts_with("big");
  return is_big ? std::endian::big : std::endian::little;
}

bool is_legacy_torch_save(std::string_view file) {
  constexpr std::string_view kMagicNumber = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  // The pickle's protocol comes first, and from protocol 4 on a frame too.
  return file.starts_with('\x80') &&
         file.substr(0, 32).find(kMagicNumber) != std::string_view::npos;
}

SavedValue read_saved_value(const Bytes& file, SavedContent content) {
  return is_legacy_torch_save(file.view()) ? read_legacy(file, content)
                                           : read_zipped(file, content);
}

std::vector<StoredTensor> read_torch_save(const Bytes& file, SavedContent content) {
  return tensors_in(read_saved_value(file, content), content != SavedContent::Arguments);
}

}  // namespace rush::io
