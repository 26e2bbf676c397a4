// A read-only view of JSON whose errors name the key. It keeps simdjson's heavy header to one file.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace rush::io {

/// A value in a JsonDocument, which must outlive it. Asking for the wrong type throws FileError.
class Json {
 public:
  /// The member that this value is, or that holds the array which it is in.
  std::string_view key() const { return key_; }

  bool is_null() const;
  bool is_string() const;
  bool is_integer() const;
  bool is_array() const;

  bool boolean() const;
  int64_t integer() const;
  /// Also takes Python's spellings: "Infinity", "-Infinity" and "NaN".
  double number() const;
  std::string_view string() const;

  std::vector<Json> elements() const;
  std::vector<Json> members() const;
  /// The one member of an object that stands for a union, such as {"as_int": 3}.
  Json only_member() const;

  Json operator[](std::string_view key) const;
  /// Empty if the member is missing or null.
  std::optional<Json> find(std::string_view key) const;

 private:
  friend class JsonDocument;
  using Handle = std::array<uint64_t, 2>;  // The bits of a simdjson::dom::element.

  Json(Handle handle, std::string_view key) : handle_(handle), key_(key) {}
  template <typename T>
  T get(std::string_view expected) const;

  Handle handle_;
  std::string_view key_;
};

/// For who would rather not read a text that is too long.
void check_json_size(uint64_t bytes, std::string_view name);

class JsonDocument {
 public:
  /// Takes what Python's `json` writes, so also a bare Infinity or NaN. `name` is for errors.
  JsonDocument(std::string_view text, std::string_view name);
  ~JsonDocument();

  Json root() const;

 private:
  struct Parsed;
  std::unique_ptr<Parsed> parsed_;
};

}  // namespace rush::io
