// Reads Python's pickle format as plain data. Where Python would import a name or call it, this
// only records that the pickle asked to, so no file can make it run anything.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes.h"

namespace rush::io {

struct PickleObject {
  enum class Kind : uint8_t {
    None,
    Bool,
    Integer,
    Float,
    String,    // Also bytes, and integers too large for 64 bits.
    Sequence,  // A tuple, list or set.
    Dict,
    Global,        // A class or function; `text` is "module.name".
    Call,          // `callee` applied to `arguments`, then given `items` or `entries`, and `state`.
    PersistentId,  // A reference, `arguments`, to something outside the pickle.
  };
  struct Entry {
    const PickleObject* key;
    const PickleObject* value;
  };

  Kind kind = Kind::None;
  int64_t integer = 0;
  double real = 0;
  std::string_view text{};
  std::vector<const PickleObject*> items{};
  std::vector<Entry> entries{};
  const PickleObject* callee = nullptr;
  const PickleObject* arguments = nullptr;
  const PickleObject* state = nullptr;
};

/// Objects may be shared and may form cycles, so whoever walks them must bound the walk.
class Pickle {
 public:
  /// Reads one pickle, of protocol 2 to 5. The bytes must outlive it.
  explicit Pickle(ByteReader& reader);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleObject& root() const { return *root_; }
  const std::deque<PickleObject>& objects() const { return objects_; }

 private:
  class Machine;

  std::deque<PickleObject> objects_;
  std::deque<std::string> global_names_;
  const PickleObject* root_ = nullptr;
};

}  // namespace rush::io
