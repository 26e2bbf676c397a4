// Writing JSON.
#pragma once

#include <string>
#include <string_view>

namespace rush::io {

/// A JSON string in printable ASCII, so it is also safe for a terminal. What is not valid
/// UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);

}  // namespace rush::io
