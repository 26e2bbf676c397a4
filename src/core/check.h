#pragma once

#include <fmt/core.h>

#include <string>
#include <type_traits>

#include <rushlight/array_ref.h>
#include <rushlight/error.h>
#include <rushlight/scalar.h>
#include <rushlight/tensor_options.h>

namespace rush {

/// How our own types read in a message: "[2, 3]", "float32", "cuda:0".
std::string describe(IntArrayRef list);
std::string describe(ScalarType dtype);
std::string describe(Device device);
std::string describe(MemoryFormat format);
std::string describe(const Scalar& scalar);

namespace detail {

template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_convertible_v<T, std::string_view>) {
    return (value);
  } else {
    return describe(value);
  }
}

template <class... Args>
std::string format_printable(std::string_view pattern, const Args&... args) {
  return fmt::vformat(pattern, fmt::make_format_args(args...));
}

}  // namespace detail

/// `fmt::format`, which also takes whatever has a `describe`.
template <class... Args>
std::string format_message(std::string_view pattern, const Args&... args) {
  return detail::format_printable(pattern, detail::printable(args)...);
}

/// Throws. Say what was expected, what came and, where there is one, the remedy. The dispatcher
/// adds the operator's name.
template <class Exception = Error, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const char* pattern, const Args&... args) {
  throw Exception(format_message(pattern, args...));
}

/// The arguments are evaluated even if the check passes: give it nothing costly.
template <class Exception = Error, class... Args>
[[gnu::always_inline]] inline void check(bool condition, const char* pattern, const Args&... args) {
  if (!condition) fail<Exception>(pattern, args...);
}

/// Hands `message` to the host's warning handler.
void warn(const std::string& message);

}  // namespace rush
