// Lets an error say where in which file it arose.
#pragma once

#include <string_view>

#include "core/check.h"
#include "core/text.h"

namespace rush::io {

/// Calls `body`. An error from it gains the prefix `kind "name": `.
template <class Body>
decltype(auto) in_part(std::string_view kind, std::string_view name, const Body& body) {
  try {
    return body();
  } catch (Error& error) {
    error.add_context(format_message("{} {}", kind, quoted(name)));
    throw;
  }
}

/// Calls `body`. An error from it gains the prefix `path: `.
template <class Body>
decltype(auto) in_file(std::string_view path, const Body& body) {
  try {
    return body();
  } catch (Error& error) {
    error.add_context(escaped(path));
    throw;
  }
}

}  // namespace rush::io
