// The core, x / sqrt(mean(x^2) + eps), is matched backwards from its last node. A weight, a bias
// and a cast then join it one at a time. Layer norm is the same core around x - mean(x).

#include <algorithm>
#include <cmath>

#include "graph/passes/pattern_rewriter.h"
#include "graph/passes/transformer_passes.h"

namespace rush {
namespace {

struct Norm {
  Operand input;
  int64_t dim = 0;
  double eps = 0;
  bool is_centred = false;
  Operand weight;
  Operand bias;
};

class NormFinder {
 public:
  explicit NormFinder(PatternRewriter& rewriter) : rewriter_(rewriter) {}

  Operand rewrite(const Node& node) {
    const Operand result = result_of(node);
    if (!isFloatingType(rewriter_.dtype_of(result))) return {};
    std::optional<Norm> norm = extended(node);
    if (!norm) norm = as_core(node);
    if (!norm || rewriter_.is_written(norm->input) || rewriter_.is_written(norm->weight) ||
        rewriter_.shape_of(norm->input) != rewriter_.shape_of(result)) {
      return {};
    }
    const Operand call = emit(*norm, rewriter_.dtype_of(result));
    norms_[call.value] = *norm;
    return call;
  }

 private:
  // What a half type was widened from has the same values.
  Operand uncast(const Operand& operand) const {
    const Node* node = rewriter_.source(operand);
    const bool widens = rewriter_.only_casts(node) && rewriter_.dtype_of(operand) == kFloat &&
                        isReducedFloatingType(rewriter_.dtype_of(node->inputs[0]));
    return widens ? node->inputs[0] : operand;
  }
  bool is_same(const Operand& a, const Operand& b) const {
    return is_same_value(uncast(a), uncast(b));
  }

  // For a reduction over one dimension of constant size, which it keeps.
  std::optional<Norm> reduced_by(const Node* node) const {
    const Schema& schema = node->op->schema();
    if (!schema.find_argument("keepdim") || literal_number(node->input("keepdim")) != 1) return {};
    const Shape shape = rewriter_.shape_of(node->inputs[0]);
    const std::optional<int64_t> dim = dimension_in(node->input("dim"), shape.size());
    const ScalarType dtype = rewriter_.dtype_of(node->inputs[0]);
    if (!dim || shape[*dim].constant().value_or(0) < 1 || !isFloatingType(dtype)) return {};
    if (schema.find_argument("dtype") && !node->input("dtype").is_none()) return {};
    return Norm{.input = node->inputs[0], .dim = *dim};
  }

  // What `operand` is the mean of.
  std::optional<Norm> mean_of(const Operand& operand) const {
    const Node* node = rewriter_.source(operand);
    if (calls(node, {"aten::mean"})) return reduced_by(node);
    if (calls(node, {"aten::var_mean"}) && node->outputs.back() == operand.value) {
      return reduced_by(node);
    }
    const auto scaled = rewriter_.as_scaled(node);
    const Node* sum = scaled ? rewriter_.source(scaled->tensor) : nullptr;
    const std::optional<Norm> summed = calls(sum, {"aten::sum"}) ? reduced_by(sum) : std::nullopt;
    if (!summed) return std::nullopt;
    const auto count = static_cast<double>(rewriter_.shape_of(summed->input)[summed->dim].example);
    return std::abs(scaled->factor * count - 1) < 1e-7 ? summed : std::nullopt;
  }

  // The x of x - mean(x), or None.
  Operand uncentred(const Operand& operand, int64_t dim) const {
    const auto terms = operands_of(rewriter_.source(operand), Arithmetic::Subtract);
    const std::optional<Norm> mean = terms ? mean_of((*terms)[1]) : std::nullopt;
    return mean && mean->dim == dim && is_same(mean->input, (*terms)[0]) ? mean->input : Operand();
  }

  // The x of x^2, or None.
  Operand base_of_square(const Operand& operand) const {
    const Node* node = rewriter_.source(operand);
    if (calls(node, {"aten::square"}) || exponent_of(node) == 2) return node->inputs[0];
    const auto factors = operands_of(node, Arithmetic::Multiply);
    return factors && is_same_value((*factors)[0], (*factors)[1]) ? (*factors)[0] : Operand();
  }

  static std::optional<double> exponent_of(const Node* node) {
    if (calls(node, {"aten::sqrt"})) return 0.5;
    if (calls(node, {"aten::rsqrt"})) return -0.5;
    if (calls(node, {"aten::reciprocal"})) return -1;
    return calls(node, {"aten::pow"}) ? literal_number(node->inputs[1]) : std::nullopt;
  }

  // For a mean square, or a variance with no correction.
  std::optional<Norm> as_moment(const Operand& operand) const {
    const Node* node = rewriter_.source(operand);
    if (calls(node, {"aten::var", "aten::var_mean"}) && node->outputs[0] == operand.value) {
      std::optional<Norm> norm = reduced_by(node);
      if (!norm || literal_number(node->inputs[2]) != 0) return std::nullopt;
      norm->is_centred = true;
      return norm;
    }
    std::optional<Norm> norm = mean_of(operand);
    // The squares overflow in float16, which the operator's do not.
    if (!norm || rewriter_.dtype_of(norm->input) == kHalf) return std::nullopt;
    norm->input = base_of_square(norm->input);
    if (!isFloatingType(rewriter_.dtype_of(norm->input))) return std::nullopt;
    if (const Operand x = uncentred(norm->input, norm->dim); x.is_value()) {
      norm->input = x;
      norm->is_centred = true;
    }
    return norm;
  }

  // For a factor that, to the power `exponent`, is 1 / sqrt(moment + eps).
  std::optional<Norm> as_inverse_deviation(Operand operand, double exponent) const {
    // As in 1 / sqrt(x), which export writes as reciprocal(sqrt(x)) * 1.
    for (int step = 0; step < 3; ++step) {
      const Node* node = rewriter_.source(operand);
      const auto scaled = rewriter_.as_scaled(node);
      const std::optional<double> power = exponent_of(node);
      if (scaled && scaled->factor == 1) {
        operand = scaled->tensor;
      } else if (power == 0.5 || power == -0.5 || power == -1) {
        exponent *= *power;
        operand = node->inputs[0];
      }
    }
    if (exponent != -0.5) return std::nullopt;
    for (const auto& [moment, addend] :
         either_order(operands_of(rewriter_.source(operand), Arithmetic::Add))) {
      const std::optional<double> eps = literal_number(addend);
      std::optional<Norm> norm = eps ? as_moment(moment) : std::nullopt;
      if (norm) norm->eps = *eps;
      if (norm) return norm;
    }
    return as_moment(operand);
  }

  bool is_numerator(const Operand& operand, const Norm& norm) const {
    return is_same(norm.is_centred ? uncentred(operand, norm.dim) : operand, norm.input);
  }

  // Whether it has a number for each place along the norm's dimension, and no more.
  bool is_parameter(const Operand& operand, const Norm& norm) const {
    const Shape full = rewriter_.shape_of(norm.input);
    const Shape own = rewriter_.shape_of(operand);
    if (own.size() > full.size() || own.size() < full.size() - norm.dim) return false;
    Shape wanted(own.size(), 1);
    wanted[norm.dim - (full.size() - own.size())] = full[norm.dim];
    return own == wanted && isFloatingType(rewriter_.dtype_of(operand));
  }

  std::optional<Norm> as_core(const Node& node) const {
    const auto quotient = operands_of(&node, Arithmetic::Divide);
    for (const auto& [numerator, factor] :
         quotient ? std::vector{*quotient}
                  : either_order(operands_of(&node, Arithmetic::Multiply))) {
      std::optional<Norm> norm = as_inverse_deviation(factor, quotient ? -1 : 1);
      if (!norm) continue;
      if (is_numerator(numerator, *norm)) return norm;
      for (const auto& [x, weight] :
           either_order(operands_of(rewriter_.source(numerator), Arithmetic::Multiply))) {
        if (!is_numerator(x, *norm) || !is_parameter(weight, *norm)) continue;
        norm->weight = weight;
        return norm;
      }
    }
    return std::nullopt;
  }

  const Norm* open_norm(const Operand& operand) const {
    const auto found = norms_.find(operand.value);
    return found != norms_.end() && rewriter_.uses_of(operand) == 1 ? &found->second : nullptr;
  }

  std::optional<Norm> extended(const Node& node) const {
    const ScalarType dtype = rewriter_.dtype_of(result_of(node));
    if (rewriter_.only_casts(&node)) {
      const Norm* norm = open_norm(node.inputs[0]);
      const bool casts_back = norm != nullptr && rewriter_.dtype_of(uncast(norm->input)) == dtype;
      return casts_back ? std::optional(*norm) : std::nullopt;
    }
    const auto sum = operands_of(&node, Arithmetic::Add);
    for (const auto& [normed, parameter] :
         either_order(sum ? sum : operands_of(&node, Arithmetic::Multiply))) {
      const Norm* open = open_norm(normed);
      if (open == nullptr || open->bias.is_value() || !is_parameter(parameter, *open)) continue;
      if (rewriter_.dtype_of(normed) != dtype || rewriter_.is_written(parameter)) continue;
      if (sum ? !open->is_centred : open->weight.is_value()) continue;
      Norm norm = *open;
      (sum ? norm.bias : norm.weight) = parameter;
      return norm;
    }
    return std::nullopt;
  }

  Operand emit(const Norm& norm, ScalarType dtype) {
    const Shape shape = rewriter_.shape_of(norm.input);
    const Size& width = shape[norm.dim];
    const auto as_vector = [&](const Operand& parameter) {
      if (!parameter.is_value()) return parameter;
      return rewriter_.cast(rewriter_.reshaped(parameter, {width}),
                            dtype == kDouble ? kDouble : kFloat);
    };
    DimVector order = identity_order(shape.size());
    std::rotate(order.begin() + norm.dim, order.begin() + norm.dim + 1, order.end());
    const bool moves = norm.dim + 1 != static_cast<int64_t>(shape.size());
    Operand rows = uncast(norm.input);
    if (rewriter_.dtype_of(rows) != dtype) rows = rewriter_.cast(norm.input, dtype);
    if (moves) rows = rewriter_.permuted(rows, order);

    std::vector<Operand> inputs{rows, literal(IntArrayRef(width.example)), as_vector(norm.weight)};
    if (norm.is_centred) inputs.push_back(as_vector(norm.bias));
    inputs.push_back(literal(norm.eps));
    const Operand normed = rewriter_.add_like(
        norm.is_centred ? "aten::layer_norm" : "aten::rms_norm", std::move(inputs));
    return moves ? rewriter_.permuted(normed, inverse_order(order)) : normed;
  }

  PatternRewriter& rewriter_;
  // By the value that stands for each.
  std::unordered_map<ValueId, Norm> norms_;
};

}  // namespace

void recognise_norms(Graph& graph) {
  if (!has_call(graph, {"aten::rsqrt", "aten::sqrt", "aten::pow"})) return;
  if (any_user_kernel({"aten::native_layer_norm"})) return;
  PatternRewriter rewriter(graph);
  NormFinder finder(rewriter);
  rewriter.replace_each([&](const Node& node) { return finder.rewrite(node); });
}

}  // namespace rush
