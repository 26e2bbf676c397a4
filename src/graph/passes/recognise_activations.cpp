// Follows arithmetic on one tensor x as a formula P(x) + Q(x) f(R(x)), with polynomials P, Q and R,
// so that any order and grouping of the same sums and products is recognised.

#include <array>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include "graph/passes/passes.h"
#include "graph/passes/pattern_rewriter.h"

namespace rush {
namespace {

// Coefficients, from the constant up to the cube.
using Polynomial = std::array<double, 4>;

struct Formula {
  // kNoValue for a plain number.
  ValueId x = kNoValue;
  Polynomial p{};
  Polynomial q{};
  // The operator f; empty for a plain polynomial.
  std::string_view f;
  Polynomial r{};
};

Formula number(double value) { return {.p = {value}}; }

std::optional<Polynomial> multiply(const Polynomial& a, const Polynomial& b) {
  Polynomial product{};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

// Makes `b` the plain polynomial, and gives `a` the x of both. False if that cannot be.
bool align(Formula& a, Formula& b) {
  if (!b.f.empty()) std::swap(a, b);
  if (a.x == kNoValue) a.x = b.x;
  return b.f.empty() && (b.x == kNoValue || b.x == a.x);
}

std::optional<Formula> sum(Formula a, Formula b) {
  if (!align(a, b)) return std::nullopt;
  for (size_t i = 0; i < a.p.size(); ++i) a.p[i] += b.p[i];
  return a;
}

std::optional<Formula> product(Formula a, Formula b) {
  if (!align(a, b)) return std::nullopt;
  const std::optional<Polynomial> p = multiply(a.p, b.p);
  const std::optional<Polynomial> q = multiply(a.q, b.p);
  if (!p || !q) return std::nullopt;
  return Formula{a.x, *p, *q, a.f, a.r};
}

// People type the constants to ten digits or so; this allows float32's rounding and no more.
bool is_close(const Polynomial& a, const Polynomial& b) {
  return std::equal(a.begin(), a.end(), b.begin(),
                    [](double x, double y) { return std::abs(x - y) <= 1e-7 * std::abs(y); });
}

// None if the formula is no activation.
Operand add_activation(PatternRewriter& rewriter, const Formula& formula) {
  constexpr double kSqrt2OverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr Polynomial kX{0, 1};
  constexpr Polynomial kHalfX{0, 0.5};
  const auto is = [&](std::string_view f, Polynomial p, Polynomial q, Polynomial r) {
    return formula.f == f && is_close(formula.p, p) && is_close(formula.q, q) &&
           is_close(formula.r, r);
  };
  const Operand x = Operand::of_value(formula.x);
  if (is("aten::tanh", kHalfX, kHalfX, {0, kSqrt2OverPi, 0, 0.044715 * kSqrt2OverPi})) {
    return rewriter.add_like("aten::gelu", {x, literal("tanh")});
  }
  if (is("aten::erf", kHalfX, kHalfX, {0, 1 / std::numbers::sqrt2})) {
    return rewriter.add_like("aten::gelu", {x});
  }
  if (is("aten::sigmoid", {}, kX, kX)) return rewriter.add_like("aten::silu", {x});
  // x sigmoid(a x) is silu(a x) / a, and the layers on both sides can take the two scales.
  const double slope = formula.r[1];
  if (slope < 0.25 || slope > 4 || !is("aten::sigmoid", {}, kX, {0, slope})) return {};
  const Operand steeper = rewriter.add_like("aten::mul.Tensor", {x, literal(slope)});
  return rewriter.add_like("aten::mul.Tensor",
                           {rewriter.add_like("aten::silu", {steeper}), literal(1 / slope)});
}

class Follower {
 public:
  explicit Follower(const Rewriter& rewriter) : rewriter_(rewriter) {}

  // The node's formula, if it has one.
  std::optional<Formula> follow(const Node& node) {
    if (node.inputs.empty() || node.outputs.size() != 1) return std::nullopt;
    if (node.outputs[0] == kNoValue || rewriter_.aliases().touches_written(node))
      return std::nullopt;
    std::optional<Formula> formula = combine(node);
    if (!formula || formula->x == kNoValue) return std::nullopt;
    formulas_[node.outputs[0]] = *formula;
    return formula;
  }

 private:
  std::optional<Formula> formula_of(const Operand& operand) const {
    if (const std::optional<double> value = literal_number(operand)) return number(*value);
    const ValueInfo* info = rewriter_.tensor_info(operand);
    if (info == nullptr || info->dtype != kFloat) return std::nullopt;
    const auto known = formulas_.find(operand.value);
    return known != formulas_.end() ? known->second : Formula{.x = operand.value, .p = {0, 1}};
  }

  std::optional<Formula> combine(const Node& node) const {
    const std::string& name = node.op->schema().name;
    const std::optional<Formula> a = formula_of(node.inputs[0]);
    if (!a) return std::nullopt;
    if (name == "aten::tanh" || name == "aten::erf" || name == "aten::sigmoid") {
      if (!a->f.empty()) return std::nullopt;
      return Formula{.x = a->x, .q = {1}, .f = name, .r = a->p};
    }
    const std::optional<Formula> b =
        node.inputs.size() > 1 ? formula_of(node.inputs[1]) : std::nullopt;
    if (!b) return std::nullopt;
    if (name == "aten::mul") return product(*a, *b);
    if (name == "aten::add" && literal_number(node.input("alpha")) == 1) return sum(*a, *b);
    if (b->x != kNoValue || node.inputs.size() != 2) return std::nullopt;
    if (name == "aten::div") return product(*a, number(1 / b->p[0]));
    if (name != "aten::pow" || (b->p[0] != 2 && b->p[0] != 3)) return std::nullopt;
    const std::optional<Formula> square = product(*a, *a);
    return square && b->p[0] == 3 ? product(*square, *a) : square;
  }

  const Rewriter& rewriter_;
  std::unordered_map<ValueId, Formula> formulas_;
};

}  // namespace

void recognise_activations(Graph& graph) {
  if (!has_call(graph, {"aten::tanh", "aten::erf", "aten::sigmoid"})) return;
  PatternRewriter rewriter(graph);
  Follower follower(rewriter);
  rewriter.replace_each([&](const Node& node) {
    const std::optional<Formula> formula = follower.follow(node);
    return formula ? add_activation(rewriter, *formula) : Operand();
  });
}

}  // namespace rush
