#pragma once

#include <string>
#include <string_view>

namespace rush {

/// Makes text from a user's file safe for a terminal: control characters, invalid UTF-8 and marks
/// that reorder text become escapes such as `\x1b`.
std::string escaped(std::string_view text);

/// `escaped`, in double quotes, and shortened if very long. Call it as `rush::quoted` on a
/// `std::string`, or argument-dependent look-up may find `std::quoted`.
std::string quoted(std::string_view text);

}  // namespace rush
