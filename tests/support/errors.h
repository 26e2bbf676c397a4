#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <string_view>

#include <rushlight/error.h>

namespace rush::testing {

/// Whether `action` throws an `Exception` whose message holds all of `phrases`.
template <class Exception = Error, class Action>
::testing::AssertionResult fails_with(std::initializer_list<std::string_view> phrases,
                                      const Action& action) {
  try {
    action();
  } catch (const Exception& error) {
    for (const std::string_view phrase : phrases) {
      if (std::string_view(error.what()).find(phrase) != std::string_view::npos) continue;
      return ::testing::AssertionFailure() << "no '" << phrase << "' in: " << error.what();
    }
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace rush::testing
