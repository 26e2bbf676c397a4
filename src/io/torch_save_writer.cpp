#include "io/torch_save_writer.h"

#include "core/utf8.h"
#include "io/pickle.h"
#include "io/pickle_opcodes.h"
#include "io/storage_table.h"
#include "io/torch_dtypes.h"
#include "io/torch_save.h"

namespace rush::io {
namespace {

const TorchDtype& names_of(ScalarType dtype) {
  for (const TorchDtype& names : kTorchDtypes) {
    if (names.dtype == dtype) return names;
  }
  fail<TypeError>("the dtype {} cannot be saved", dtype);
}

/// Protocol 2, with only the instructions and names that PyTorch's restricted reader allows.
class Pickler {
 public:
  /// `table` has the tensors in the order of `for_each_value`.
  explicit Pickler(const StorageTable& table) : table_(table) {}

  std::string pickle(const SavedValue& root) && {
    emit(Opcode::Protocol);
    bytes_ += '\2';
    put_value(root);
    emit(Opcode::Stop);
    return std::move(bytes_);
  }

 private:
  void emit(Opcode opcode) { bytes_ += static_cast<char>(opcode); }

  void put_value(const SavedValue& value) {
    using Kind = SavedValue::Kind;
    if (value.plain.is_tensor()) return put_tensor(value.requires_grad);
    if (!value.is_container()) return put_plain(value.plain);
    const bool is_dict = value.kind == Kind::Dict;
    const auto put_items = [&] {
      for (const SavedValue& item : value.items) {
        if (is_dict) put_key(item.key);
        put_value(item);
      }
    };
    if (value.kind == Kind::Tuple) return put_tuple(put_items);
    emit(is_dict ? Opcode::EmptyDict : Opcode::EmptyList);
    emit(Opcode::Mark);
    put_items();
    emit(is_dict ? Opcode::SetItems : Opcode::Appends);
  }

  void put_plain(const IValue& value) {
    switch (value.kind()) {
      case IValue::Kind::None:
        return emit(Opcode::None);
      case IValue::Kind::Bool:
        return put_bool(value.to_bool());
      case IValue::Kind::Int:
        return put_integer(value.to_int());
      case IValue::Kind::Double:
        return put_real(value.to_double());
      case IValue::Kind::Complex:
        return put_call("builtins.complex", [&] {
          const auto number = value.to_scalar().to<Complex<double>>();
          put_real(number.real());
          put_real(number.imag());
        });
      case IValue::Kind::String:
        return utf8::is_valid(value.to_string()) ? put_text(value.to_string())
                                                 : put_bytes(value.to_string());
      case IValue::Kind::Dtype:
        return put_global(names_of(value.to_dtype()).dtype_object);
      case IValue::Kind::Device:
        return put_call("torch.device", [&] { put_text(describe(value.to_device())); });
      default:
        fail<TypeError>("{} cannot be saved", value);
    }
  }

  void put_tensor(bool requires_grad) {
    const StorageTable::Place& place = table_.place(tensors_written_++);
    const TorchDtype& names = names_of(place.view.dtype);
    const bool is_typed = names.storage_class != kUntypedStorage;
    const size_t bytes = table_.storages()[place.storage].bytes.size();
    const auto put_arguments = [&] {
      put_tuple([&] {
        put_text("storage");
        put_global(names.storage_class);
        put_text(std::to_string(place.storage));
        put_text("cpu");
        put_integer(static_cast<int64_t>(is_typed ? bytes / elementSize(names.dtype) : bytes));
      });
      emit(Opcode::PersistentId);
      put_integer(place.view.offset);
      put_integers(place.view.sizes);
      put_integers(place.view.strides);
      put_bool(requires_grad);
      put_call("collections.OrderedDict", [] {});  // Its hooks.
      if (!is_typed) put_global(names.dtype_object);
    };
    put_call(is_typed ? "torch._utils._rebuild_tensor_v2" : "torch._utils._rebuild_tensor_v3",
             put_arguments);
  }

  template <class PutItems>
  void put_tuple(const PutItems& put_items) {
    emit(Opcode::Mark);
    put_items();
    emit(Opcode::Tuple);
  }

  template <class PutArguments>
  void put_call(std::string_view callee, const PutArguments& put_arguments) {
    put_global(callee);
    put_tuple(put_arguments);
    emit(Opcode::Reduce);
  }

  void put_global(std::string_view name) {
    emit(Opcode::Global);
    const size_t dot = name.rfind('.');
    bytes_ += fmt::format("{}\n{}\n", name.substr(0, dot), name.substr(dot + 1));
  }

  void put_bool(bool value) { emit(value ? Opcode::True : Opcode::False); }

  void put_integer(int64_t value) {
    if (value == static_cast<int32_t>(value)) {
      emit(Opcode::Int32);
      return append_little_endian(bytes_, static_cast<int32_t>(value));
    }
    emit(Opcode::Long);
    append_little_endian(bytes_, uint8_t{sizeof value});
    append_little_endian(bytes_, value);
  }

  void put_integers(IntArrayRef values) {
    put_tuple([&] {
      for (const int64_t value : values) put_integer(value);
    });
  }

  void put_real(double value) {
    emit(Opcode::Float);
    append_little_endian(bytes_, __builtin_bswap64(std::bit_cast<uint64_t>(value)));
  }

  void put_key(const std::string& key) {
    check<ValueError>(utf8::is_valid(key), "the key {} is not valid UTF-8", rush::quoted(key));
    put_text(key);
  }

  void put_text(std::string_view text) {
    check<ValueError>(text.size() <= UINT32_MAX,
                      "a string of {} bytes is too long to save. Make it a uint8 tensor",
                      text.size());
    emit(Opcode::Unicode);
    append_little_endian(bytes_, static_cast<uint32_t>(text.size()));
    bytes_ += text;
  }

  /// This protocol spells `bytes` as the text that has their values as its characters.
  void put_bytes(std::string_view bytes) {
    std::string text;
    for (const char byte : bytes) {
      const auto code = static_cast<uint8_t>(byte);
      if (code >= 0x80) text += static_cast<char>(0xC0 | code >> 6);
      text += static_cast<char>(code >= 0x80 ? code & 0xBF : code);
    }
    put_call("_codecs.encode", [&] {
      put_text(text);
      put_text("latin1");
    });
  }

  const StorageTable& table_;
  size_t tensors_written_ = 0;
  std::string bytes_;
};

}  // namespace

void write_torch_save(const ByteSink& sink, const SavedValue& value) {
  std::vector<TensorBase> tensors;
  for_each_value(value, [&](const SavedValue& each) {
    if (each.plain.is_tensor()) tensors.push_back(each.plain.to_tensor());
  });
  const StorageTable table(tensors);
  const std::string pickle = Pickler(table).pickle(value);
  // A checkpoint that is past the reader's limits must fail now, and not when it is needed.
  ByteReader reader(pickle);
  const Pickle readable(reader);

  ZipWriter zip(sink);
  zip.add("archive/data.pkl", {pickle});
  zip.add("archive/byteorder", {"little"});
  zip.add("archive/version", {"3\n"});
  zip.add(fmt::format("archive/{}", kCheckpointVersionEntry), {std::to_string(kCheckpointVersion)});
  for (size_t i = 0; i < table.storages().size(); ++i) {
    zip.add(fmt::format("archive/data/{}", i), {table.storages()[i].bytes});
  }
  zip.finish();
}

}  // namespace rush::io
