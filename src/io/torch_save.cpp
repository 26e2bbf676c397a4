#include "io/torch_save.h"

#include <algorithm>
#include <functional>
#include <span>
#include <unordered_map>

#include "core/text.h"
#include "io/pickle.h"

namespace rush::io {
namespace {

using Kind = PickleObject::Kind;

constexpr int kMaxDepth = 64;
// Shared references let a small pickle unfold into a vast tree, so each step of the walk is
// charged for the memory that it could take.
constexpr int64_t kWalkBudget = int64_t{512} << 20;
constexpr int64_t kCostOfStep = 512;

struct DtypeNames {
  std::string_view storage_class;
  std::string_view dtype_object;
  ScalarType dtype;
};

// An untyped storage holds bytes, unless its tensor names a dtype.
constexpr DtypeNames kDtypes[] = {
    {"torch.BoolStorage", "torch.bool", kBool},
    {"torch.ByteStorage", "torch.uint8", kByte},
    {"torch.storage.UntypedStorage", "torch.uint8", kByte},
    {"torch.CharStorage", "torch.int8", kChar},
    {"torch.ShortStorage", "torch.int16", kShort},
    {"torch.IntStorage", "torch.int32", kInt},
    {"torch.LongStorage", "torch.int64", kLong},
    {"torch.HalfStorage", "torch.float16", kHalf},
    {"torch.BFloat16Storage", "torch.bfloat16", kBFloat16},
    {"torch.FloatStorage", "torch.float32", kFloat},
    {"torch.DoubleStorage", "torch.float64", kDouble},
    {"torch.ComplexFloatStorage", "torch.complex64", kComplexFloat},
    {"torch.ComplexDoubleStorage", "torch.complex128", kComplexDouble},
    {"torch.storage.UntypedStorage", "torch.complex32", kComplexHalf},
    {"torch.storage.UntypedStorage", "torch.uint16", kUInt16},
    {"torch.storage.UntypedStorage", "torch.uint32", kUInt32},
    {"torch.storage.UntypedStorage", "torch.uint64", kUInt64},
    {"torch.storage.UntypedStorage", "torch.float8_e4m3fn", kFloat8_e4m3fn},
    {"torch.storage.UntypedStorage", "torch.float8_e5m2", kFloat8_e5m2},
    {"torch.storage.UntypedStorage", "torch.float8_e4m3fnuz", kFloat8_e4m3fnuz},
    {"torch.storage.UntypedStorage", "torch.float8_e5m2fnuz", kFloat8_e5m2fnuz},
    {"torch.storage.UntypedStorage", "torch.float8_e8m0fnu", kFloat8_e8m0fnu},
};

// What follows names calls in a pickle. None is ever made: each is read as the data that it holds.
constexpr std::string_view kTensorCalls[] = {"torch._utils._rebuild_tensor",
                                             "torch._utils._rebuild_tensor_v2",
                                             "torch._utils._rebuild_tensor_v3"};
constexpr std::string_view kParameterCalls[] = {"torch._utils._rebuild_parameter",
                                                "torch._utils._rebuild_parameter_with_state"};
constexpr std::string_view kAttributedTensorCall = "torch._tensor._rebuild_from_type_v2";
constexpr std::string_view kMappingCalls[] = {"collections.OrderedDict", "collections.defaultdict"};
constexpr std::string_view kCallsWithoutTensors[] = {
    "torch.Size",   "torch.device",    "_codecs.encode",    "collections.Counter",
    "builtins.set", "__builtin__.set", "__builtin__.bytes", "__builtin__.bytearray"};

bool is_among(std::string_view name, std::span<const std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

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

ScalarType dtype_of_global(const PickleObject& global) {
  require(global.kind == Kind::Global);
  for (const DtypeNames& names : kDtypes) {
    if (global.text == names.storage_class || global.text == names.dtype_object) return names.dtype;
  }
  fail<FileError>(
      "it holds a tensor of type {}, which is not supported. Convert it to a plain tensor with "
      "elements of at least 8 bits",
      quoted(global.text));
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

/// Walks a pickle and collects its tensors.
class Collector {
 public:
  using ReadStorage = std::function<TensorBase(const StorageReference&)>;

  Collector(SavedContent content, ReadStorage read_storage)
      : content_(content), read_storage_(std::move(read_storage)) {}

  std::vector<StoredTensor> collect(const Pickle& pickle) && {
    visit(pickle.root(), "", 0);
    return std::move(tensors_);
  }

 private:
  void visit(const PickleObject& object, const std::string& name, int depth) {
    budget_ -= kCostOfStep + std::ssize(name);
    check<FileError>(depth <= kMaxDepth,
                     "its containers hold themselves, or are nested more than {} deep", kMaxDepth);
    check<FileError>(budget_ > 0, "it holds more than about {} values, which is the limit",
                     kWalkBudget / kCostOfStep);
    switch (object.kind) {
      case Kind::Bool:
        return add_number(name, object.integer != 0);
      case Kind::Integer:
        return add_number(name, object.integer);
      case Kind::Float:
        return add_number(name, object.real);
      case Kind::Sequence:
      case Kind::Dict:
        return visit_children(object, name, depth);
      case Kind::Call:
        return visit_call(object.callee->text, object, name, depth);
      case Kind::PersistentId:
        fail<FileError>(
            "it holds a bare storage or a whole pickled module. Save only tensors, as "
            "with torch.save(model.state_dict(), path)");
      case Kind::None:
      case Kind::String:
      case Kind::Global:
        return;
    }
  }

  void visit_children(const PickleObject& container, const std::string& name, int depth) {
    const std::string prefix = name.empty() ? "" : name + ".";
    for (size_t i = 0; i < container.items.size(); ++i) {
      visit(*container.items[i], prefix + std::to_string(i), depth + 1);
    }
    for (size_t i = 0; i < container.entries.size(); ++i) {
      const auto& [key, value] = container.entries[i];
      // A key that has no short spelling, such as a tuple, gives way to its position.
      std::string text = std::to_string(key->kind == Kind::Integer ? key->integer : int64_t(i));
      if (key->kind == Kind::String) text = key->text;
      visit(*value, prefix + text, depth + 1);
    }
  }

  void visit_call(std::string_view callee, const PickleObject& call, const std::string& name,
                  int depth) {
    const PickleObject& arguments = *call.arguments;
    if (is_among(callee, kTensorCalls)) return add_tensor(name, arguments);
    if (is_among(callee, kParameterCalls)) return visit(item(arguments, 0), name, depth + 1);
    if (callee == kAttributedTensorCall && is_among(item(arguments, 0).text, kTensorCalls)) {
      return add_tensor(name, item(arguments, 2));
    }
    if (is_among(callee, kMappingCalls)) return visit_mapping(call, name, depth);
    if (is_among(callee, kCallsWithoutTensors)) return;

    check<FileError>(callee != "torch._utils._rebuild_meta_tensor_no_storage",
                     "it was saved from meta tensors, and holds no data");
    check<FileError>(!callee.starts_with("torch._utils._rebuild_"),
                     "it holds a sparse, quantized or nested tensor ({}), which is not supported. "
                     "Convert it to a plain tensor",
                     quoted(callee));
    check<FileError>(content_ == SavedContent::Arguments,
                     "it holds a pickled Python object, {}, and code in a file is never run. Save "
                     "only tensors, as with torch.save(model.state_dict(), path)",
                     quoted(callee));
    // A dict's subclass, a data class, or a named tuple.
    if (!call.entries.empty()) return visit_children(call, name, depth);
    visit(call.state ? *call.state : arguments, name, depth + 1);
  }

  /// Its state, which in a state dict is the modules' version numbers, is left out.
  void visit_mapping(const PickleObject& call, const std::string& name, int depth) {
    PickleObject mapping{.entries = call.entries};
    // Python 2 passed the pairs as an argument.
    if (!call.arguments->items.empty()) {
      for (const PickleObject* pair : call.arguments->items[0]->items) {
        mapping.entries.push_back({&item(*pair, 0), &item(*pair, 1)});
      }
    }
    visit_children(mapping, name, depth);
  }

  void add_number(const std::string& name, const Scalar& number) {
    if (content_ == SavedContent::PlainData) tensors_.push_back({name, number_as_tensor(number)});
  }

  /// (storage, offset, sizes, strides), then perhaps requires_grad, hooks, a dtype and flags.
  void add_tensor(const std::string& name, const PickleObject& arguments) {
    in_part("tensor", name, [&] {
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
      tensors_.push_back({name, view_of_storage(storage, spec)});
    });
  }

  SavedContent content_;
  ReadStorage read_storage_;
  int64_t budget_ = kWalkBudget;
  std::unordered_map<std::string_view, std::pair<TensorBase, ScalarType>> storages_;
  std::vector<StoredTensor> tensors_;
};

std::vector<StoredTensor> read_zipped(const Bytes& file, SavedContent content) {
  const ZipReader zip(file);
  const std::string root = zip.folder_holding("data.pkl").value_or("");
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
std::vector<StoredTensor> read_legacy(const Bytes& file, SavedContent content) {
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

std::vector<StoredTensor> read_torch_save(const Bytes& file, SavedContent content) {
  return is_legacy_torch_save(file.view()) ? read_legacy(file, content)
                                           : read_zipped(file, content);
}

}  // namespace rush::io
