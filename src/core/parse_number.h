#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace rush {

/// Nothing unless all of `text` is a number in the type's range. The locale has no say.
std::optional<int64_t> parse_integer(std::string_view text);
/// Also takes "inf" and "nan".
std::optional<double> parse_real(std::string_view text);

}  // namespace rush
