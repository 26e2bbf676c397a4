#include "io/pickle.h"

#include <algorithm>
#include <unordered_map>

#include "core/check.h"
#include "core/limit_checks.h"
#include "io/pickle_opcodes.h"

namespace rush::io {
namespace {

using Kind = PickleObject::Kind;

constexpr size_t kMaxGlobalName = 256;

void check_pickle(bool consistent) { check<FileError>(consistent, "its pickled data is damaged"); }

}  // namespace

class Pickle::Machine {
 public:
  Machine(Pickle& pickle, ByteReader& reader) : pickle_(pickle), reader_(reader) {}

  const PickleObject* run() {
    // An instruction makes at most one object, so this bounds memory. A tensor takes about 30.
    for (int64_t left = 3 * get_limit(Limit::PickleValues); left > 0; --left) {
      const auto opcode = reader_.read<Opcode>();
      if (opcode == Opcode::Stop) return top();
      execute(opcode);
    }
    throw FileError(
        describe_excess(Limit::PickleValues, "its pickled data has too many instructions"));
  }

 private:
  using Objects = std::vector<const PickleObject*>;

  void execute(Opcode opcode) {
    switch (opcode) {
      case Opcode::Protocol:
        reader_.take(1);
        return;
      case Opcode::Frame:
        reader_.take(8);
        return;
      case Opcode::Mark:
        return marks_.push_back(stack_.size());
      case Opcode::Pop:
        pop();
        return;
      case Opcode::PopMark:
        pop_to_mark();
        return;

      case Opcode::None:
        return push({});
      case Opcode::True:
      case Opcode::False:
        return push({.kind = Kind::Bool, .integer = opcode == Opcode::True});
      case Opcode::Int8:
        return push_integer(reader_.read<uint8_t>());
      case Opcode::Int16:
        return push_integer(reader_.read<uint16_t>());
      case Opcode::Int32:
        return push_integer(reader_.read<int32_t>());
      case Opcode::Long:
        return push_long(reader_.take(reader_.read<uint8_t>()));
      case Opcode::Float:
        return push({.kind = Kind::Float,
                     .real = std::bit_cast<double>(__builtin_bswap64(reader_.read<uint64_t>()))});
      case Opcode::ShortUnicode:
      case Opcode::ShortString:
      case Opcode::ShortBytes:
        return push_string(reader_.take(reader_.read<uint8_t>()));
      case Opcode::Unicode:
      case Opcode::String:
      case Opcode::Bytes:
        return push_string(reader_.take(reader_.read<uint32_t>()));
      case Opcode::LongUnicode:
      case Opcode::LongBytes:
      case Opcode::ByteArray:
        return push_string(reader_.take(reader_.read<uint64_t>()));

      case Opcode::EmptyTuple:
      case Opcode::EmptyList:
      case Opcode::EmptySet:
        return push_sequence({});
      case Opcode::Tuple1:
        return push_sequence(pop_last(1));
      case Opcode::Tuple2:
        return push_sequence(pop_last(2));
      case Opcode::Tuple3:
        return push_sequence(pop_last(3));
      case Opcode::Tuple:
      case Opcode::FrozenSet:
        return push_sequence(pop_to_mark());
      case Opcode::Append:
        return append(pop_last(1));
      case Opcode::Appends:
      case Opcode::AddItems:
        return append(pop_to_mark());
      case Opcode::EmptyDict:
        return push({.kind = Kind::Dict});
      case Opcode::SetItem:
        return set_items(pop_last(2));
      case Opcode::SetItems:
        return set_items(pop_to_mark());

      case Opcode::ShortPut:
        return remember(reader_.read<uint8_t>());
      case Opcode::Put:
        return remember(reader_.read<uint32_t>());
      case Opcode::Memoize:
        return remember(static_cast<uint32_t>(memo_.size()));
      case Opcode::ShortGet:
        return recall(reader_.read<uint8_t>());
      case Opcode::Get:
        return recall(reader_.read<uint32_t>());

      case Opcode::Global: {
        const std::string_view module = reader_.take_line();
        return push_global(module, reader_.take_line());
      }
      case Opcode::StackGlobal: {
        const Objects names = pop_last(2);
        return push_global(names[0]->text, names[1]->text);
      }
      case Opcode::Reduce:
      case Opcode::NewObject: {
        const Objects call = pop_last(2);
        check_pickle(call[0]->kind == Kind::Global && call[1]->kind == Kind::Sequence);
        return push({.kind = Kind::Call, .callee = call[0], .arguments = call[1]});
      }
      case Opcode::Build: {
        const PickleObject* state = pop();
        top()->state = state;
        return;
      }
      case Opcode::PersistentId:
        return push({.kind = Kind::PersistentId, .arguments = pop()});
      default:
        fail<FileError>(
            "its pickled data has the unknown instruction {:#04x}: it is damaged, or was saved "
            "with a pickle protocol before 2",
            static_cast<int>(opcode));
    }
  }

  void push(PickleObject object) {
    stack_.push_back(&pickle_.objects_.emplace_back(std::move(object)));
  }
  void push_integer(int64_t value) { push({.kind = Kind::Integer, .integer = value}); }
  void push_string(std::string_view text) { push({.kind = Kind::String, .text = text}); }
  void push_sequence(Objects items) { push({.kind = Kind::Sequence, .items = std::move(items)}); }

  /// Two's complement, little-endian, of any length.
  void push_long(std::string_view bytes) {
    if (bytes.size() > sizeof(int64_t)) return push_string(bytes);
    int64_t value = !bytes.empty() && (bytes.back() & 0x80) != 0 ? -1 : 0;
    std::memcpy(&value, bytes.data(), bytes.size());
    push_integer(value);
  }

  void push_global(std::string_view module, std::string_view name) {
    check_pickle(module.size() + name.size() <= kMaxGlobalName);
    push({.kind = Kind::Global,
          .text = pickle_.global_names_.emplace_back(fmt::format("{}.{}", module, name))});
  }

  /// An instruction sees only the part of the stack above the last mark.
  size_t depth() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }

  PickleObject* top() {
    check_pickle(depth() > 0);
    return stack_.back();
  }

  const PickleObject* pop() { return pop_last(1)[0]; }

  Objects pop_last(size_t count) {
    check_pickle(count <= depth());
    const Objects objects(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return objects;
  }

  Objects pop_to_mark() {
    check_pickle(!marks_.empty());
    const Objects objects = pop_last(depth());
    marks_.pop_back();
    return objects;
  }

  void append(const Objects& items) {
    PickleObject* list = top();
    check_pickle(list->kind == Kind::Sequence || list->kind == Kind::Call);
    list->items.insert(list->items.end(), items.begin(), items.end());
  }

  void set_items(const Objects& pairs) {
    PickleObject* dict = top();
    check_pickle((dict->kind == Kind::Dict || dict->kind == Kind::Call) && pairs.size() % 2 == 0);
    for (size_t i = 0; i < pairs.size(); i += 2) dict->entries.push_back({pairs[i], pairs[i + 1]});
  }

  void remember(uint32_t slot) { memo_[slot] = top(); }

  void recall(uint32_t slot) {
    const auto found = memo_.find(slot);
    check_pickle(found != memo_.end());
    stack_.push_back(found->second);
  }

  Pickle& pickle_;
  ByteReader& reader_;
  std::vector<PickleObject*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint32_t, PickleObject*> memo_;
};

Pickle::Pickle(ByteReader& reader) { root_ = Machine(*this, reader).run(); }

}  // namespace rush::io
