#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include <rushlight/distributed.h>
#include <rushlight/rushlight.h>

namespace rush::distributed {

inline ::testing::AssertionResult is_equal(const Tensor& actual, const Tensor& expected,
                                           double tolerance = 0) {
  if (!actual.defined() || !expected.defined()) {
    if (actual.defined() == expected.defined()) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "only one of the tensors is defined";
  }
  const bool matches = actual.dtype() == expected.dtype() && actual.sizes() == expected.sizes() &&
                       allclose(actual.to(kComplexDouble), expected.to(kComplexDouble), tolerance,
                                tolerance, /*equal_nan=*/true);
  if (matches) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "got\n" << actual << "\nbut expected\n" << expected;
}

template <class Call>
::testing::AssertionResult fails_with(std::string_view phrase, const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.msg().find(phrase) != std::string::npos) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "the error is: " << error.msg();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace rush::distributed
