#include <limits>
#include <string>
#include <vector>

#include "core/make_tensor.h"
#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

Tensor number(const Scalar& value) { return Tensor(wrap_number(value)); }

Tensor edge_values(ScalarType dtype) {
  return tensor_with({0, -0.0, 1,     -1, 0.5, -0.5, 1.5,  2.5,       -2.5,       3,   -3,
                      6, 1e-3, -1e-3, 25, -25, 200,  -200, kInfinity, -kInfinity, kNaN},
                     dtype);
}

Tensor random_complex(int64_t count, ScalarType dtype) {
  return result_of("view_as_complex", {random_tensor({count, 2}, toRealValueType(dtype), -2, 2)});
}

// An operator's name, how many tensors it takes, and its other arguments.
struct Case {
  std::string name;
  int tensors = 1;
  Stack rest;

  template <class Make>
  Stack arguments(Make make_tensor) const {
    Stack all;
    for (int i = 0; i < tensors; ++i) all.emplace_back(make_tensor(i));
    all.insert(all.end(), rest.begin(), rest.end());
    return all;
  }
};

std::vector<Case> cases(std::initializer_list<const char*> unary,
                        std::initializer_list<const char*> binary, std::vector<Case> others = {}) {
  for (const char* name : unary) others.push_back({name, 1});
  for (const char* name : binary) others.push_back({name, 2});
  return others;
}

std::vector<Case> for_any_numbers() {
  return cases(
      {"neg", "abs", "sign", "signbit", "floor", "ceil", "trunc", "round", "relu", "nan_to_num"},
      {"add.Tensor", "sub.Tensor", "mul.Tensor", "div.Tensor", "minimum", "maximum", "eq.Tensor",
       "ne.Tensor", "lt.Tensor", "le.Tensor", "gt.Tensor", "ge.Tensor", "logical_and", "logical_or",
       "logical_xor", "copysign.Tensor"},
      {{"add.Tensor", 2, {3}},
       {"sub.Tensor", 2, {2}},
       {"addcmul", 3, {2}},
       {"clamp", 1, {1, 3}},
       {"clamp", 1, {1}},
       {"clamp", 1, {IValue(), 2}},
       {"clamp.Tensor", 3},
       {"clamp.Tensor", 2},
       {"hardtanh", 1, {0, 2}},
       {"threshold", 1, {1, 7}},
       {"pow.Tensor_Scalar", 1, {0}},
       {"pow.Tensor_Scalar", 1, {1}},
       {"pow.Tensor_Scalar", 1, {2}},
       {"pow.Tensor_Scalar", 1, {3}},
       {"pow.Tensor_Scalar", 1, {5}}});
}

std::vector<Case> divisions() {
  return cases({}, {"fmod.Tensor", "remainder.Tensor"},
               {{"div.Tensor_mode", 2, {"floor"}}, {"div.Tensor_mode", 2, {"trunc"}}});
}

std::vector<Case> for_inexact_numbers() {
  return cases({"reciprocal", "sqrt",  "rsqrt", "exp",   "exp2",  "expm1",   "log",  "log2",
                "log10",      "log1p", "sin",   "cos",   "tan",   "asin",    "acos", "atan",
                "sinh",       "cosh",  "tanh",  "asinh", "acosh", "sigmoid", "silu", "atanh"},
               {"pow.Tensor_Tensor"},
               {{"pow.Tensor_Scalar", 1, {0.5}},
                {"pow.Tensor_Scalar", 1, {-0.5}},
                {"pow.Tensor_Scalar", 1, {-1}},
                {"pow.Tensor_Scalar", 1, {-2}},
                {"pow.Tensor_Scalar", 1, {1.7}},
                {"lerp.Scalar", 2, {0.25}},
                {"lerp.Tensor", 3},
                {"addcdiv", 3, {0.5}}});
}

std::vector<Case> for_floats() {
  return cases({"erf", "erfc", "mish", "log_sigmoid", "hardsigmoid", "hardswish", "hardshrink",
                "softshrink", "frexp.Tensor", "leaky_relu"},
               {"atan2", "hypot", "_prelu_kernel", "hardswish_backward", "sigmoid_backward",
                "tanh_backward", "silu_backward", "mish_backward"},
               {{"gelu", 1, {"tanh"}},
                {"elu", 1, {1.5, 1.1, 0.9}},
                {"softplus", 1, {2, 5}},
                {"round.decimals", 1, {1}},
                {"round.decimals", 1, {-1}},
                {"nan_to_num", 1, {1.0, 2.0, 3.0}},
                {"gelu_backward", 2, {"tanh"}},
                {"threshold_backward", 2, {0.5}},
                {"hardtanh_backward", 2, {-1, 2}},
                {"leaky_relu_backward", 2, {0.2, false}},
                {"softplus_backward", 2, {2, 5}}});
}

// Both in packs and an element at a time.
void expect_floats_match(const std::vector<Case>& all) {
  for (const Case& each : all) {
    for (const ScalarType dtype : kFloatDtypes) {
      for (const int64_t count : {64, 37}) {
        EXPECT_TRUE(matches_cpu(
            each.name, each.arguments([&](int) { return random_tensor({count}, dtype); })));
      }
    }
    // Each value meets each other one.
    const Tensor row = edge_values(kDouble);
    const Tensor column = row.unsqueeze(1);
    for (const ScalarType dtype : {kFloat, kDouble}) {
      EXPECT_TRUE(matches_cpu(each.name, each.arguments([&](int i) {
        const bool is_prelu = each.name == "_prelu_kernel";
        return (i == 1 && !is_prelu ? column : row).to(dtype);
      })));
    }
  }
}

TEST(Pointwise, ArithmeticOnFloats) {
  expect_floats_match(for_any_numbers());
  expect_floats_match(divisions());
}

TEST(Pointwise, ElementaryFunctions) { expect_floats_match(for_inexact_numbers()); }

TEST(Pointwise, ActivationsAndTheirGradients) {
  expect_floats_match(for_floats());
  for (const ScalarType dtype : kFloatDtypes) {
    const Tensor g = random_tensor({72}, dtype), x = random_tensor({72}, dtype);
    EXPECT_TRUE(matches_cpu("gelu", {x}));
    EXPECT_TRUE(matches_cpu("gelu_backward", {g, x}));
    EXPECT_TRUE(matches_cpu("gelu_backward", {strided(g), x}));
    EXPECT_TRUE(matches_cpu("elu_backward", {g, 1.5, 1.1, 0.9, false, x}));
    EXPECT_TRUE(matches_cpu("elu_backward", {g, 1.5, 1.1, 0.9, true, x}));
    EXPECT_TRUE(matches_cpu("native_dropout_backward", {g, random_tensor({72}, kBool), 1.25}));
    EXPECT_TRUE(matches_cpu("ldexp.Tensor", {x, random_tensor({72}, kLong, -9, 9)}));
  }
}

// The reference is in float64, since in float32 the CPU's loses digits in the left tail.
TEST(Pointwise, GeluGradientAtEdgeValues) {
  const Tensor grad = tensor_with({0, 0.5, -3, 200}, kDouble).unsqueeze(1);
  const Tensor expected = result_of("gelu_backward", {grad, edge_values(kDouble)});
  for (const ScalarType dtype : {kFloat, kDouble}) {
    const Stack arguments{on_gpu(grad.to(dtype)), on_gpu(edge_values(dtype))};
    EXPECT_TRUE(is_close(result_of("gelu_backward", arguments), expected.to(dtype)));
  }
}

// PyTorch's CPU kernel for float32, and so ours, makes NaN of it.
TEST(Pointwise, GeluKeepsInfinity) {
  const Tensor x = tensor_with({kInfinity, 30, kNaN});
  EXPECT_TRUE(is_close(result_of("gelu", {on_gpu(x)}), x));
}

TEST(Pointwise, IntegersWrap) {
  const auto bitwise = cases({"bitwise_not", "exp"}, {"bitwise_and.Tensor", "bitwise_or.Tensor",
                                                      "bitwise_xor.Tensor", "gcd", "lcm"});
  const auto by_counts =
      cases({}, {"bitwise_left_shift.Tensor", "bitwise_right_shift.Tensor", "pow.Tensor_Tensor"});
  for (const ScalarType dtype : kIntegerDtypes) {
    const auto expect_match = [&](const std::vector<Case>& all, double low, double high) {
      for (const Case& each : all) {
        EXPECT_TRUE(matches_cpu(each.name, each.arguments([&](int i) {
          return i == 0 ? random_tensor({70}, dtype, -80, 80)
                        : random_tensor({70}, dtype, low, high);
        })));
      }
    };
    expect_match(for_any_numbers(), -120, 120);
    expect_match(bitwise, -120, 120);
    expect_match(by_counts, -3, 70);
    expect_match(divisions(), 1, 9);
    if (dtype != kByte) expect_match(divisions(), -9, -1);
  }
}

TEST(Pointwise, TheSmallestIntegerOverMinusOneWraps) {
  for (const Case& each : divisions()) {
    for (const auto& [dtype, least] : {std::pair(kInt, -0x1p31), std::pair(kLong, -0x1p63)}) {
      EXPECT_TRUE(matches_cpu(each.name, each.arguments([&](int i) {
        return tensor_with({i == 0 ? least : -1}, dtype);
      })));
    }
  }
}

TEST(Pointwise, DivisionByZeroIsAnErrorThatLeavesTheDeviceUsable) {
  for (const Case& each : divisions()) {
    const auto operands = [](double divisor) {
      return [=](int i) { return tensor_with({5, i == 0 ? 7 : divisor, 3}, kInt); };
    };
    EXPECT_TRUE(fails_like_cpu(each.name, each.arguments(operands(0)), "divided by zero"));
    EXPECT_TRUE(matches_cpu(each.name, each.arguments(operands(2))));
  }
}

TEST(Pointwise, Bools) {
  for (const Case& each :
       cases({"bitwise_not", "sign", "logical_not"},
             {"add.Tensor", "mul.Tensor", "maximum", "minimum", "eq.Tensor", "lt.Tensor",
              "logical_and", "logical_or", "logical_xor", "bitwise_xor.Tensor"},
             {{"add.Tensor", 2, {false}}, {"pow.Tensor_Scalar", 1, {true}}})) {
    EXPECT_TRUE(
        matches_cpu(each.name, each.arguments([](int) { return random_tensor({40}, kBool); })));
  }
}

TEST(Pointwise, MasksChoose) {
  for (const ScalarType dtype : kRealDtypes) {
    for (const int64_t width : {16, 12, 7}) {
      const Tensor x = random_tensor({3, width}, dtype), mask = random_tensor({width}, kBool);
      EXPECT_TRUE(matches_cpu("where.self", {mask, x, random_tensor({3, 1}, dtype)}));
      EXPECT_TRUE(matches_cpu("masked_fill.Scalar", {x, mask, 3}));
    }
  }
  const Tensor x = random_tensor({16});
  EXPECT_TRUE(matches_cpu("where.self", {random_tensor({16}, kByte, 0, 3), x, number(-kInfinity)}));
  EXPECT_TRUE(matches_cpu("where.self", {number(false), x, number(2)}));
}

TEST(Pointwise, ComplexNumbers) {
  const Scalar factor = Complex<double>(0.5, -1.5);
  const auto arithmetic =
      cases({"neg", "abs"},
            {"add.Tensor", "mul.Tensor", "div.Tensor", "eq.Tensor", "ne.Tensor", "logical_and"},
            {{"sub.Tensor", 2, {factor}},
             {"addcmul", 3, {factor}},
             {"pow.Tensor_Scalar", 1, {0}},
             {"pow.Tensor_Scalar", 1, {1}},
             {"pow.Tensor_Scalar", 1, {3}},
             {"pow.Tensor_Scalar", 1, {factor}}});
  for (const ScalarType dtype : {kComplexFloat, kComplexDouble}) {
    for (const auto& all : {arithmetic, for_inexact_numbers()}) {
      for (const Case& each : all) {
        EXPECT_TRUE(
            matches_cpu(each.name, each.arguments([&](int) { return random_complex(50, dtype); })));
      }
    }
    const Tensor z = random_complex(9, dtype), mask = random_tensor({9}, kBool);
    EXPECT_TRUE(matches_cpu("where.self", {mask, z, number(factor)}));
    EXPECT_TRUE(matches_cpu("masked_fill.Scalar", {z, mask, factor}));
    EXPECT_TRUE(matches_cpu("mul.Tensor", {z, random_tensor({9})}));
  }
}

TEST(Pointwise, TheSignOfZeroPicksTheSideOfABranchCut) {
  const Tensor parts = tensor_with({3, 0,  3,    -0.0, -3, 0, -3,   -0.0, 0,  3, -0.0, 3,
                                    0, -3, -0.0, -3,   0,  0, 1e-9, 1e-9, 40, 1, -40,  1},
                                   kDouble);
  const Tensor z = result_of("view_as_complex", {parts.view({-1, 2})});
  for (const char* name : {"sqrt", "log", "log1p", "expm1", "asin", "acos", "atan", "asinh",
                           "acosh", "atanh", "tanh"}) {
    EXPECT_TRUE(matches_cpu(name, {z}, Tolerance{1e-13, 0}));
  }
}

TEST(Pointwise, SpecialFunctions) {
  std::vector<Case> all = cases({"lgamma",
                                 "digamma",
                                 "erfinv",
                                 "i0",
                                 "special_entr",
                                 "special_erfcx",
                                 "special_log_ndtr",
                                 "special_ndtri",
                                 "special_i0e",
                                 "special_i1",
                                 "special_i1e",
                                 "special_bessel_j0",
                                 "special_bessel_j1",
                                 "special_bessel_y0",
                                 "special_bessel_y1",
                                 "special_modified_bessel_k0",
                                 "special_modified_bessel_k1",
                                 "special_scaled_modified_bessel_k0",
                                 "special_scaled_modified_bessel_k1",
                                 "special_spherical_bessel_j0",
                                 "special_airy_ai"},
                                {"igamma", "igammac", "special_zeta", "special_xlog1py",
                                 "special_hermite_polynomial_h", "special_hermite_polynomial_he",
                                 "special_laguerre_polynomial_l", "special_legendre_polynomial_p"});
  for (const char* kind : {"t", "u", "v", "w"}) {
    all.push_back({std::string("special_chebyshev_polynomial_") + kind, 2});
    all.push_back({std::string("special_shifted_chebyshev_polynomial_") + kind, 2});
  }
  for (const ScalarType dtype : kFloatDtypes) {
    for (const double reach : {1, 30}) {
      const Tensor x = random_tensor({40}, dtype, -reach, reach);
      const Tensor second = random_tensor({40}, dtype, 0, 9);
      for (const Case& each : all) {
        EXPECT_TRUE(
            matches_cpu(each.name, each.arguments([&](int i) { return i == 0 ? x : second; })));
      }
      for (const int order : {0, 1, 4}) EXPECT_TRUE(matches_cpu("polygamma", {order, x}));
    }
  }
}

// The highest degree is lower on a driver that limits loops.
TEST(Pointwise, AnEndlessRecurrenceIsRefused) {
  EXPECT_TRUE(fails_like_cpu("special_legendre_polynomial_p", {tensor_with({0.5}), number(1 << 30)},
                             ", but got 10737418"));
}

TEST(Pointwise, EveryLayout) {
  const auto as_it_is = [](const Tensor& tensor) { return tensor; };
  for (const ScalarType dtype : {kFloat, kBFloat16, kDouble, kInt}) {
    // Joined quads, quads, neither, and more than a block of each.
    for (const int64_t width : {8, 12, 5, 1, 0, 776, 772, 771}) {
      const Tensor a = random_tensor({3, width}, dtype), b = random_tensor({3, width}, dtype);
      for (const auto arrange : {+as_it_is, misaligned, strided, column_major}) {
        EXPECT_TRUE(matches_cpu("mul.Tensor", {a, arrange(b)}));
        EXPECT_TRUE(matches_cpu("sub_.Tensor", {arrange(a), b}));
      }
      EXPECT_TRUE(matches_cpu("add.Tensor", {a, random_tensor({width}, dtype)}));
      EXPECT_TRUE(matches_cpu("add.Tensor", {random_tensor({3, 1}, dtype), a}));
      EXPECT_TRUE(matches_cpu("lt.Tensor", {a, random_tensor({}, dtype)}));
      EXPECT_TRUE(matches_cpu("add_.Tensor", {a, a}));
    }
  }
}

TEST(Pointwise, RowsWithGapsStayUntouchedBetween) {
  for (const int64_t pitch : {24, 20, 17}) {
    const Tensor rows = random_tensor({5, pitch}, kHalf).narrow(1, 0, 16);
    EXPECT_TRUE(matches_cpu("add_.Tensor", {rows, random_tensor({5, 16}, kHalf)}));
  }
}

TEST(Pointwise, ALongRowOfOddLength) {
  const Tensor a = random_tensor({(1 << 15) + 7}, kHalf);
  EXPECT_TRUE(matches_cpu("add.Tensor", {a, random_tensor(a.sizes())}));
  EXPECT_TRUE(matches_cpu("mul_.Tensor", {a, random_tensor({1}, kHalf)}));
}

TEST(Pointwise, MoreDimensionsThanOneLaunchTakes) {
  EXPECT_TRUE(matches_cpu("add.Tensor", {random_tensor({2, 1, 2, 1, 3, 1, 2, 1, 2, 1, 2}),
                                         random_tensor({2, 1, 2, 1, 2, 1, 3, 1, 2, 1})}));
}

TEST(Pointwise, MixedDtypesArePromotedFirst) {
  for (const ScalarType first : kRealDtypes) {
    const Tensor a = random_tensor({24}, first, -100, 100);
    for (const ScalarType second : kRealDtypes) {
      const Tensor b = random_tensor({24}, second, -100, 100);
      EXPECT_TRUE(matches_cpu("add.Tensor", {a, b}, kExactly));
      EXPECT_TRUE(matches_cpu("le.Tensor", {a, b}));
    }
    // These outrank nothing, so they are rounded or wrap, except as a half type's factor.
    for (const Tensor& single :
         {number(1001), number(0.1), tensor_with({0.1}, kDouble).squeeze(),
          tensor_with({1001}, kLong).squeeze(), tensor_with({0.1}).squeeze()}) {
      EXPECT_TRUE(matches_cpu("add.Tensor", {a, single}, kExactly));
      EXPECT_TRUE(matches_cpu("mul.Tensor", {a, single}, kExactly));
    }
  }
}

TEST(Pointwise, StorageDtypes) {
  for (const ScalarType dtype : {kUInt16, kUInt64, kFloat8_e4m3fn, kComplexHalf}) {
    const auto make = [&] { return random_tensor({20}, kInt, 0, 4).to(dtype); };
    const auto as_floats = [](const char* name) {
      return [name](const Stack& arguments) -> Stack {
        return {result_of(name, arguments).to(kComplexFloat)};
      };
    };
    EXPECT_TRUE(matches_cpu(as_floats("mul.Tensor"), {make(), make()}));
    EXPECT_TRUE(matches_cpu("eq.Tensor", {make(), make()}));
    EXPECT_TRUE(matches_cpu(as_floats("where.self"), {random_tensor({20}, kBool), make(), make()}));
  }
}

}  // namespace
}  // namespace rush::testing
