#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

void expect_steps_match(IntArrayRef sizes, ScalarType dtype, ScalarType state_dtype,
                        Tensor (*arrange)(const Tensor&)) {
  const Tensor parameter = arrange(random_tensor(sizes, dtype));
  const Tensor grad = arrange(random_tensor(sizes, dtype));
  const auto state = [&](double low, double high) -> IValue {
    return arrange(random_tensor(sizes, state_dtype, low, high));
  };
  const IValue mean = state(-1, 1), velocity = state(-1, 1), square = state(2, 3);
  const IValue peak = state(2, 3), none;
  const auto expect_match = [&](const char* name, Stack rest) {
    rest.insert(rest.begin(), {parameter, grad});
    EXPECT_TRUE(matches_cpu(name, rest));
  };
  expect_match("rush::_sgd_update_", {none, 0.1, 0.0, 0.0, 0.0, false});
  expect_match("rush::_sgd_update_", {velocity, 0.1, 0.01, 0.9, 0.2, false});
  expect_match("rush::_sgd_update_", {velocity, 0.1, 0.01, 0.9, 0.0, true});
  expect_match("rush::_adagrad_update_", {square, 0.1, 0.01, 1e-3});
  expect_match("rush::_rmsprop_update_", {square, none, none, 0.1, 0.0, 0.9, 0.0, 1e-3});
  expect_match("rush::_rmsprop_update_", {square, mean, none, 0.1, 0.01, 0.9, 0.0, 1e-3});
  expect_match("rush::_rmsprop_update_", {square, none, velocity, 0.1, 0.01, 0.9, 0.8, 1e-3});
  expect_match("rush::_adam_update_", {mean, square, none, 0.1, 0.1, false, 0.9, 0.99, 1e-3, 1});
  expect_match("rush::_adam_update_", {mean, square, peak, 0.1, 0.1, true, 0.9, 0.99, 1e-3, 7});
}

Tensor as_it_is(const Tensor& tensor) { return tensor; }

TEST(Optimizers, StepInEveryDtype) {
  for (const ScalarType dtype : kFloatDtypes) {
    for (const int64_t count : {0, 37, 44, 2056})
      expect_steps_match({count}, dtype, dtype, as_it_is);
  }
}

TEST(Optimizers, HalfParametersMayHaveFloatStates) {
  for (const int64_t count : {37, 48}) expect_steps_match({count}, kBFloat16, kFloat, as_it_is);
}

TEST(Optimizers, StepInEveryLayout) {
  for (const auto arrange : {misaligned, column_major, strided}) {
    expect_steps_match({4, 6}, kFloat, kFloat, arrange);
  }
}

}  // namespace
}  // namespace rush::testing
