#include "graph/symbolic.h"

#include <gtest/gtest.h>

#include <random>

#include "core/check.h"
#include "graph/symbolic_parser.h"

namespace rush {
namespace {

SymbolValues with_s(int64_t value) {
  SymbolValues values;
  values.set("s", value);
  return values;
}

/// The value at s = 7, with a point if it is a float.
std::string value_of(const std::string& text) {
  return SymExpr::number(parse_sym_expr(text).evaluate(with_s(7)).value()).str();
}

TEST(Symbolic, ComputesAsPythonDoes) {
  const std::pair<const char*, const char*> cases[] = {
      {"-s // 2", "-4"},
      {"s // -2", "-4"},
      {"-s % 3", "2"},
      {"s % -3", "-2"},
      {"s / 2", "3.5"},
      {"-7.5 // 2", "-4.0"},
      {"-7.5 % 2", "0.5"},
      {"-2**2", "-4"},
      {"2**3**2", "512"},
      {"2**-1", "0.5"},
      {"s - 2 - 1", "4"},
      {"2*s // 3*2", "8"},
      {"1 << s + 1", "256"},
      {"-s >> 1", "-4"},
      {"s & 5 | 8 ^ 1", "13"},
      {"round(2.5)", "2"},
      {"round(3.5)", "4"},
      {"round(2.675, 2)", "2.67"},
      {"math.trunc(-2.7)", "-2"},
      {"math.floor(-2.5)", "-3"},
      {"math.ceil(s / 2)", "4"},
      {"max(1, s, 3)", "7"},
      {"abs(1 - s)", "6"},
      {"1e-1*10", "1.0"},
      {"2 <= s < 7", "False"},
      {"9 > s > 5", "True"},
      {"not s == 3", "True"},
      {"s == 7 or 1 // 0", "True"},
      {"s < 0 and 1 // 0", "False"},
      {"True & False", "False"},
      {"1 if s < 3 else 2 if s < 9 else 1 // 0", "2"},
      {"torch.sym_float(s)", "7.0"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(value_of(text), expected) << text;
}

TEST(Symbolic, ReadsSympysNotation) {
  const std::string s = "Symbol('s', positive=True, integer=True)";
  EXPECT_EQ(value_of("Add(Mul(Integer(2), " + s + "), Integer(-1))"), "13");
  EXPECT_EQ(value_of("FloorDiv(Pow(" + s + ", Integer(2)), Integer(20))"), "2");
  EXPECT_EQ(value_of("TruncToInt(Mul(Float('1.5', precision=53), ToFloat(" + s + ")))"), "10");
  EXPECT_EQ(value_of("GreaterThan(" + s + ", Integer(7))"), "True");
  EXPECT_EQ(value_of("StrictLessThan(" + s + ", Integer(7))"), "False");
  EXPECT_EQ(value_of("Piecewise(ExprCondPair(Integer(1), Equality(" + s +
                     ", Integer(0))), ExprCondPair(Integer(5), true))"),
            "5");
  EXPECT_EQ(parse_sym_expr("Add(Mul(Integer(2), " + s + "), Integer(1))"),
            parse_sym_expr("2*s + 1"));
}

TEST(Symbolic, TellsWhetherStridesAreDense) {
  for (const char* dense : {"2, s, 8, 56, 8, 1", "s, 1, 3, 1, 99, s", "1, 5", "0, 5"}) {
    EXPECT_EQ(value_of(std::string("IsNonOverlappingAndDenseIndicator(") + dense + ")"), "1");
  }
  for (const char* other : {"2, s, 8, 64, 8, 1", "2, 2, 1, 1", "s, 2", "s, 0"}) {
    EXPECT_EQ(value_of(std::string("IsNonOverlappingAndDenseIndicator(") + other + ")"), "0");
  }
  EXPECT_THROW(value_of("IsNonOverlappingAndDenseIndicator(s)"), ValueError);
}

TEST(Symbolic, OverflowAndDivisionByZeroAreErrors) {
  for (const char* text : {"s // 0", "s % 0", "s / 0", "0**-1", "s**64", "s**9999999999", "s << 62",
                           "s << -1", "9223372036854775807 + s", "int(1e30)", "sqrt(-s)",
                           "(-9223372036854775807 - 1) // -1", "abs(-9223372036854775807 - 1)"}) {
    EXPECT_THROW(value_of(text), ValueError) << text;
  }
}

TEST(Symbolic, AnUnboundSymbolGivesNoValue) {
  const SymExpr expr = parse_sym_expr("s + u*s");
  EXPECT_FALSE(expr.evaluate(with_s(1)).has_value());
  EXPECT_EQ(expr.symbols(), (std::vector<std::string>{"s", "u"}));
}

TEST(Symbolic, SolvesOnlyWhatHasOneIntegerSolution) {
  SymbolValues values;
  EXPECT_FALSE(parse_sym_expr("2*s + 1").solve(8, values));
  EXPECT_FALSE(parse_sym_expr("s + t").solve(8, values));
  EXPECT_FALSE(parse_sym_expr("s // 2").solve(1, values));
  EXPECT_FALSE(values.find("s").has_value());
  EXPECT_TRUE(parse_sym_expr("2*s + 1").solve(9, values));
  EXPECT_EQ(values.find("s"), 4);
  EXPECT_TRUE(parse_sym_expr("s*t - 2").solve(10, values));
  EXPECT_EQ(values.find("t"), 3);
  EXPECT_TRUE(parse_sym_expr("s*t").solve(12, values));
  EXPECT_FALSE(parse_sym_expr("s*t").solve(13, values));
}

SymExpr random_expr(std::mt19937& random, int depth) {
  if (depth == 0) {
    return random() % 2 ? SymExpr::symbol("s") : SymExpr(static_cast<int64_t>(random() % 9) - 4);
  }
  const auto op = static_cast<SymOp>(random() % (static_cast<unsigned>(SymOp::Select) + 1));
  std::vector<SymExpr> operands;
  while (!takes_operand_count(op, operands.size()) || (op >= SymOp::Add && operands.size() < 2)) {
    operands.push_back(random_expr(random, static_cast<int>(random() % depth)));
  }
  return SymExpr::apply(op, operands);
}

TEST(Symbolic, WhatIsPrintedParsesToTheSameValue) {
  const auto outcome = [](const SymExpr& expr) -> std::string {
    try {
      return describe(*expr.evaluate(with_s(7)));
    } catch (const Error&) {
      return "error";
    }
  };
  std::mt19937 random(1);
  for (int i = 0; i < 3000; ++i) {
    const SymExpr expr = random_expr(random, 4);
    ASSERT_EQ(outcome(parse_sym_expr(expr.str())), outcome(expr)) << expr.str();
  }
}

TEST(Symbolic, GuardsNameInputsByTheirPath) {
  std::string seen;
  const SymExpr guard = parse_guard(
      "(L['batch'][\"a b\"][0].ids.size()[1] % 3) == 0 and L['n'] > L['x'].stride()[0]",
      [&](const InputReference& reference) {
        for (const std::string& step : reference.path) seen += step + "/";
        seen += format_message("{}:{} ", static_cast<int>(reference.property), reference.dim);
        return SymExpr::symbol("s");
      });
  EXPECT_EQ(seen, "batch/a b/0/ids/1:1 n/0:0 x/2:0 ");
  EXPECT_EQ(guard.str(), "s % 3 == 0 and s > s");
}

TEST(Symbolic, RefusesWhatItDoesNotUnderstand) {
  const InputResolver resolve = [](const InputReference&) { return SymExpr(1); };
  for (const char* text :
       {"", "1 +", "(1", "1 2", "f(1)", "abs(1, 2)", "'a", "G['x'] == 1", "s0 > 1",
        "L['x'].dim() == 1", "99999999999999999999", "os.floor(1)", "1 if 2"}) {
    EXPECT_THROW(parse_guard(text, resolve), ValueError) << text;
  }
}

TEST(Symbolic, RefusesExpressionsThatAreTooLarge) {
  std::string chain = "s";
  std::string doubling = "s";
  for (int i = 0; i < 5000; ++i) chain += " - 1";
  for (int i = 0; i < 40; ++i) doubling = "0 < (" + doubling + ") < 2";
  for (const std::string& text :
       {std::string(100000, '('), std::string(100000, '-'), chain, doubling}) {
    EXPECT_THROW(parse_sym_expr(text), ValueError);
  }
}

}  // namespace
}  // namespace rush
