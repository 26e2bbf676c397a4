#pragma once

// libtorch's checks. After the condition come any values that a stream can print.

#include <iostream>
#include <sstream>

#include <c10/core/Types.h>
#include <c10/macros/Macros.h>
#include <c10/util/Logging.h>
#include <rushlight/error.h>

namespace c10 {

template <class... Values>
std::string str(const Values&... values) {
  using ::operator<<;
  std::ostringstream text;
  static_cast<void>((text << ... << values));
  return text.str();
}

template <class Container>
std::string Join(std::string_view separator,  // NOLINT(readability-identifier-naming)
                 const Container& items) {
  std::string text;
  size_t count = 0;
  for (const auto& item : items) text += str(count++ > 0 ? separator : "", item);
  return text;
}

template <class Exception, class... Values>
[[noreturn]] void fail_check(const char* condition, const Values&... values) {
  throw Exception(sizeof...(values) > 0 ? str(values...) : str("the check ", condition, " failed"));
}

}  // namespace c10

#define RUSH_COMPAT_CHECK(Exception, condition, ...)                                               \
  do {                                                                                             \
    if (!(condition)) ::c10::fail_check<::rush::Exception>(#condition __VA_OPT__(, ) __VA_ARGS__); \
  } while (false)

#define TORCH_CHECK(...) RUSH_COMPAT_CHECK(Error, __VA_ARGS__)
#define TORCH_CHECK_INDEX(...) RUSH_COMPAT_CHECK(IndexError, __VA_ARGS__)
#define TORCH_CHECK_VALUE(...) RUSH_COMPAT_CHECK(ValueError, __VA_ARGS__)
#define TORCH_CHECK_TYPE(...) RUSH_COMPAT_CHECK(TypeError, __VA_ARGS__)
#define TORCH_CHECK_LINALG(...) RUSH_COMPAT_CHECK(LinAlgError, __VA_ARGS__)
#define TORCH_CHECK_NOT_IMPLEMENTED(...) RUSH_COMPAT_CHECK(NotImplementedError, __VA_ARGS__)
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY TORCH_CHECK
#define AT_ASSERT TORCH_CHECK
#define AT_ASSERTM TORCH_CHECK
#define C10_THROW_ERROR(Exception, message) throw ::rush::Exception(message)
#define AT_ERROR(...) C10_THROW_ERROR(Error, ::c10::str(__VA_ARGS__))

#define TORCH_CHECK_EQ(a, b) TORCH_CHECK((a) == (b))
#define TORCH_CHECK_NE(a, b) TORCH_CHECK((a) != (b))
#define TORCH_CHECK_LT(a, b) TORCH_CHECK((a) < (b))
#define TORCH_CHECK_LE(a, b) TORCH_CHECK((a) <= (b))
#define TORCH_CHECK_GT(a, b) TORCH_CHECK((a) > (b))
#define TORCH_CHECK_GE(a, b) TORCH_CHECK((a) >= (b))

#define TORCH_WARN(...) static_cast<void>(::std::cerr << ::c10::str("Warning: ", __VA_ARGS__, '\n'))
#define TORCH_WARN_ONCE(...)                                                     \
  do {                                                                           \
    [[maybe_unused]] static const bool warned = (TORCH_WARN(__VA_ARGS__), true); \
  } while (false)
