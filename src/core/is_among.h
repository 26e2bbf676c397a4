#pragma once

#include <rushlight/array_ref.h>

#include <algorithm>
#include <string_view>

namespace rush {

inline bool is_among(std::string_view name, ArrayRef<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace rush
