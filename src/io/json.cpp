#include "io/json.h"

#include <simdjson.h>

#include <bit>
#include <limits>
#include <string>

#include "core/check.h"
#include "core/limit_checks.h"
#include "core/text.h"

namespace rush::io {
namespace {

using Element = simdjson::dom::element;

Element element_of(std::array<uint64_t, 2> handle) { return std::bit_cast<Element>(handle); }
auto handle_of(Element element) { return std::bit_cast<std::array<uint64_t, 2>>(element); }

/// Puts quotes around each bare Infinity, -Infinity and NaN, which JSON proper does not allow.
std::string quote_non_finite(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  bool in_string = false;
  while (!text.empty()) {
    size_t length = in_string && text[0] == '\\' ? 2 : 1;
    if (text[0] == '"') in_string = !in_string;
    for (const std::string_view word : {"Infinity", "-Infinity", "NaN"}) {
      if (!in_string && text.starts_with(word)) length = word.size();
    }
    const std::string_view piece = text.substr(0, length);
    const char* quote = length > 2 ? "\"" : "";
    result.append(quote).append(piece).append(quote);
    text.remove_prefix(piece.size());
  }
  return result;
}

}  // namespace

template <typename T>
T Json::get(std::string_view expected) const {
  T value{};
  if (element_of(handle_).get(value) != simdjson::SUCCESS) {
    fail<FileError>("the file is inconsistent: {} should be {}", quoted(key_), expected);
  }
  return value;
}

bool Json::is_null() const { return element_of(handle_).is_null(); }
bool Json::is_string() const { return element_of(handle_).is_string(); }
bool Json::is_integer() const { return element_of(handle_).is_int64(); }
bool Json::is_array() const { return element_of(handle_).is_array(); }

bool Json::boolean() const { return get<bool>("true or false"); }
int64_t Json::integer() const { return get<int64_t>("a 64-bit integer"); }
std::string_view Json::string() const { return get<std::string_view>("a string"); }

double Json::number() const {
  const std::string_view word = is_string() ? string() : "";
  if (word == "Infinity") return std::numeric_limits<double>::infinity();
  if (word == "-Infinity") return -std::numeric_limits<double>::infinity();
  if (word == "NaN") return std::numeric_limits<double>::quiet_NaN();
  return get<double>("a number");
}

std::vector<Json> Json::elements() const {
  const auto array = get<simdjson::dom::array>("a list");
  std::vector<Json> result;
  result.reserve(array.size());
  for (const Element element : array) result.push_back({handle_of(element), key_});
  return result;
}

std::vector<Json> Json::members() const {
  const auto object = get<simdjson::dom::object>("an object");
  std::vector<Json> result;
  result.reserve(object.size());
  for (const auto member : object) result.push_back({handle_of(member.value), member.key});
  return result;
}

Json Json::only_member() const {
  const auto object = get<simdjson::dom::object>("an object");
  if (object.size() != 1) {
    fail<FileError>("the file is inconsistent: {} should have one member, but has {}", quoted(key_),
                    object.size());
  }
  return {handle_of(object.begin().value()), object.begin().key()};
}

Json Json::operator[](std::string_view key) const {
  const std::optional<Json> member = find(key);
  if (!member) fail<FileError>("the file is inconsistent: {} has no {}", quoted(key_), quoted(key));
  return *member;
}

std::optional<Json> Json::find(std::string_view key) const {
  for (const auto member : get<simdjson::dom::object>("an object")) {
    if (member.key == key && !member.value.is_null()) {
      return Json(handle_of(member.value), member.key);
    }
  }
  return std::nullopt;
}

void check_json_size(uint64_t bytes, std::string_view name) {
  if (bytes <= static_cast<uint64_t>(get_limit(Limit::JsonBytes))) return;
  throw FileError(describe_excess(
      Limit::JsonBytes, format_message("{} has {} bytes, which is too many", quoted(name), bytes)));
}

struct JsonDocument::Parsed {
  std::string name;
  simdjson::dom::document document;
};

JsonDocument::JsonDocument(std::string_view text, std::string_view name)
    : parsed_(std::make_unique<Parsed>()) {
  parsed_->name = name;
  // An editor on Windows may have added a byte order mark.
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  check_json_size(text.size(), name);
  const auto parse = [&](std::string_view json) {
    // A graph within a graph takes seven levels.
    constexpr size_t kLevelsPerNesting = 8;
    if (json.empty()) return simdjson::EMPTY;
    simdjson::dom::parser parser;
    const size_t depth = kLevelsPerNesting * (get_limit(Limit::Nesting) + 1);
    if (const auto error = parser.allocate(json.size(), depth)) return error;
    return parser.parse_into_document(parsed_->document, json.data(), json.size()).error();
  };
  simdjson::error_code error = parse(text);
  const auto has_bare = [&](std::string_view word) { return text.find(word) != text.npos; };
  const bool is_too_much = error == simdjson::DEPTH_ERROR || error == simdjson::MEMALLOC;
  if (error != simdjson::SUCCESS && !is_too_much && (has_bare("Infinity") || has_bare("NaN"))) {
    error = parse(quote_non_finite(text));
  }
  if (error == simdjson::DEPTH_ERROR) {
    throw FileError(describe_excess(Limit::Nesting, quoted(name) + " is nested too deep"));
  }
  check<OutOfMemoryError>(error != simdjson::MEMALLOC,
                          "out of memory: cannot parse the {} bytes of {}", text.size(),
                          quoted(name));
  check<FileError>(error == simdjson::SUCCESS, "{} is not valid JSON: {}", rush::quoted(name),
                   simdjson::error_message(error));
}

JsonDocument::~JsonDocument() = default;

Json JsonDocument::root() const { return {handle_of(parsed_->document.root()), parsed_->name}; }

}  // namespace rush::io
