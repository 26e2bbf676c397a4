#pragma once

// Reading tensors and errors in tests.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include <rushlight/rushlight.h>

namespace rush::testing {

using Values = std::vector<double>;
using Sizes = std::vector<int64_t>;

/// In row-major order.
inline Values values_of(const Tensor& tensor) {
  const Tensor flat = tensor.to(kDouble).contiguous();
  return {flat.data_ptr<double>(), flat.data_ptr<double>() + flat.numel()};
}

/// 0, 1, 2 and so on, in row-major order.
inline Tensor counting(IntArrayRef sizes, ScalarType dtype = kFloat) {
  return arange(empty(sizes, kMeta).numel()).to(dtype).view(sizes);
}

/// Whether `action` throws an `Exception` whose message contains `part`.
template <class Exception = Error, class Action>
::testing::AssertionResult refuses(Action action, const std::string& part) {
  try {
    action();
  } catch (const Exception& error) {
    if (std::string(error.what()).find(part) != std::string::npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << "the message was: " << error.what();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace rush::testing
