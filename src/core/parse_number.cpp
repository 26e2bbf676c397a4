#include "core/parse_number.h"

#include <charconv>
#include <limits>
#include <locale>
#include <sstream>

namespace rush {

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Apple's library has no `from_chars` for these.
std::optional<double> parse_real(std::string_view text) {
  using Limits = std::numeric_limits<double>;
  if (text == "inf" || text == "-inf")
    return text == "inf" ? Limits::infinity() : -Limits::infinity();
  if (text == "nan") return Limits::quiet_NaN();
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  double value = 0;
  if (!(stream >> std::noskipws >> value) || !stream.eof()) return std::nullopt;
  return value;
}

}  // namespace rush
