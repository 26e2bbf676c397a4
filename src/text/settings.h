// Reading the steps of a tokenizer.json.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/check.h"
#include "core/text.h"
#include "core/utf8.h"
#include "io/json.h"
#include "text/pattern.h"

namespace rush::text {

using io::Json;

inline bool flag(const Json& step, std::string_view key, bool fallback) {
  const std::optional<Json> value = step.find(key);
  return value ? value->boolean() : fallback;
}

inline std::string string_or(const Json& step, std::string_view key, std::string_view fallback) {
  const std::optional<Json> value = step.find(key);
  return std::string(value ? value->string() : fallback);
}

/// An id, a count or a length.
inline uint32_t natural(const Json& value) {
  const int64_t number = value.integer();
  if (number < 0 || number >= UINT32_MAX) {
    fail<FileError>("the file is inconsistent: {} has {}, which is out of range",
                    quoted(value.key()), number);
  }
  return static_cast<uint32_t>(number);
}

inline std::string one_character(const Json& value) {
  const std::string_view text = value.string();
  check<FileError>(!text.empty() && utf8::first(text).length == text.size(),
                   "the file is inconsistent: {} should be one character", quoted(value.key()));
  return std::string(text);
}

inline Pattern pattern_of(const Json& step) {
  const Json pattern = step["pattern"].only_member();
  return pattern.key() == "Regex" ? Pattern::of_expression(pattern.string())
                                  : Pattern::of_literal(step["pattern"]["String"].string());
}

[[noreturn]] inline void refuse(std::string_view kind, std::string_view name) {
  fail<NotImplementedError>("the {} {} is not implemented. docs/text.md lists what is", kind,
                            quoted(name));
}

/// A step, or those of a "Sequence", which lists them under `list_key` and may nest.
inline std::vector<Json> steps_of(const std::optional<Json>& step, std::string_view list_key) {
  if (!step) return {};
  if ((*step)["type"].string() != "Sequence") return {*step};
  std::vector<Json> steps;
  for (const Json& part : (*step)[list_key].elements()) {
    for (const Json& each : steps_of(part, list_key)) steps.push_back(each);
  }
  return steps;
}

/// Which pieces of a text a "Metaspace" step starts with a space.
enum class Prepend { Always, First, Never };

inline Prepend prepend_scheme(const Json& step) {
  const std::string name =
      string_or(step, "prepend_scheme", flag(step, "add_prefix_space", true) ? "always" : "never");
  if (name == "always") return Prepend::Always;
  if (name == "first") return Prepend::First;
  if (name == "never") return Prepend::Never;
  refuse("prepend_scheme", name);
}

}  // namespace rush::text
