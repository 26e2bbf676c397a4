#include "graph/passes/pattern_rewriter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/check.h"
#include "core/shape.h"
#include "graph/passes/passes.h"

namespace rush {
namespace {

// How far a search goes back through views, so that a pass takes time in step with the graph.
constexpr int kMostViews = 8;
// The count of uses of an added value that needs a call of a user's kernel.
constexpr int64_t kUnusable = INT64_MIN;

ValueInfo describe(const Shape& shape, ScalarType dtype, std::string name) {
  ValueInfo info{.name = std::move(name), .dtype = dtype};
  for (const Size& size : shape) info.sizes.push_back(size.symbolic);
  if (std::any_of(shape.begin(), shape.end(), [](const Size& size) { return size.example < 0; })) {
    return info;
  }
  for (const Size& size : shape) info.example_sizes.push_back(size.example);
  info.example_strides = contiguous_strides(info.example_sizes);
  return info;
}

}  // namespace

bool calls(const Node* node, std::initializer_list<std::string_view> names) {
  return node != nullptr && !node->has_bodies() &&
         std::find(names.begin(), names.end(), node->op->schema().name) != names.end() &&
         !has_effects(*node);
}

bool has_call(const Graph& graph, std::initializer_list<std::string_view> names) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(),
                     [&](const Node& node) { return calls(&node, names); });
}

std::optional<OperandPair> operands_of(const Node* node, Arithmetic kind) {
  bool fits = false;
  switch (kind) {
    case Arithmetic::Add:
      fits = calls(node, {"aten::add"});
      break;
    case Arithmetic::Subtract:
      fits = calls(node, {"aten::sub", "aten::subtract"});
      break;
    case Arithmetic::Multiply:
      fits = calls(node, {"aten::mul", "aten::multiply"});
      break;
    case Arithmetic::Divide:
      fits = calls(node, {"aten::div", "aten::divide", "aten::true_divide"});
      break;
  }
  // A third argument is `alpha`, or a way of rounding.
  if (!fits || (node->inputs.size() > 2 && literal_number(node->inputs[2]) != 1)) return {};
  return OperandPair{node->inputs[0], node->inputs[1]};
}

std::vector<OperandPair> either_order(const std::optional<OperandPair>& operands) {
  if (!operands) return {};
  return {*operands, {(*operands)[1], (*operands)[0]}};
}

bool is_same_value(const Operand& a, const Operand& b) {
  return a.is_value() && b.is_value() && a.value == b.value;
}

Operand result_of(const Node& node) {
  const bool has_one = !node.outputs.empty() && node.outputs[0] != kNoValue;
  return has_one ? Operand::of_value(node.outputs[0]) : Operand();
}

std::optional<int64_t> dimension_in(const Operand& argument, size_t rank) {
  const IValue& value = argument.literal;
  const bool is_list = value.kind() == IValue::Kind::IntList && value.to_int_list().size() == 1;
  if (!is_list && value.kind() != IValue::Kind::Int) return std::nullopt;
  const int64_t dim = is_list ? value.to_int_list()[0] : value.to_int();
  const auto count = static_cast<int64_t>(rank);
  if (dim < -count || dim >= count) return std::nullopt;
  return dim < 0 ? dim + count : dim;
}

size_t checked_dimension(size_t dim, size_t rank) {
  check<FileError>(dim < rank,
                   "the archive is inconsistent: the ranks that it records do not fit its "
                   "operators. Export the model again");
  return dim;
}

DimVector identity_order(size_t rank) {
  DimVector order(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

DimVector inverse_order(IntArrayRef order) {
  DimVector inverse(order.size(), 0);
  for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int64_t>(i);
  return inverse;
}

PatternRewriter::PatternRewriter(Graph& graph)
    : Rewriter(graph), graph_(graph), uses_(graph.values.size()), seen_(graph.inputs) {
  const auto count = [&](ValueId value) { ++uses_[value]; };
  for (const Node& node : graph.nodes) for_each_use(node, count);
  for (const Operand& output : graph.outputs) for_each_use(output, count);
}

void PatternRewriter::replace_each(detail::FunctionRef<Operand(const Node&)> rewrite) {
  const size_t values_before = graph_.values.size();
  bool replaced = false;
  run([&](Node& node) {
    for_each_use(node, [&](ValueId value) { seen_.push_back(value); });
    const ValueId old = result_of(node).value;
    if (old == kNoValue || graph_.values[old].number || has_effects(node)) return false;
    if (aliases().is_written(old) || aliases().is_observed(old)) return false;
    failed_ = false;
    replaces_output_ = aliases().may_be_output(old);
    const auto first_new = static_cast<ValueId>(graph_.values.size());
    const Operand replacement = rewrite(node);
    if (!replacement.is_value() || failed_) return false;
    // `relax_layouts` reads there which strides an output is to have.
    if (replacement.value >= first_new) graph_.values[replacement.value] = graph_.values[old];
    uses_[replacement.value] += uses_[old] - 1;
    replace(old, replacement.value);
    replaced = true;
    // The node stays for its other results.
    return false;
  });
  if (!replaced && graph_.values.size() == values_before) return;
  // A user's kernel counts as an effect, so these would not go as dead code.
  std::erase_if(graph_.nodes,
                [&](const Node& node) { return uses_of(result_of(node)) == kUnusable; });
  remove_dead_code(graph_);
}

Shape PatternRewriter::shape_of(const Operand& operand) const {
  Shape shape;
  const ValueInfo* info = tensor_info(operand);
  for (size_t i = 0; info != nullptr && i < info->sizes.size(); ++i) {
    const SymExpr& size = info->sizes[i];
    shape.emplace_back(size,
                       info->has_example() ? info->example_sizes[i] : size.constant().value_or(-1));
  }
  return shape;
}

size_t PatternRewriter::rank_of(const Operand& operand) const {
  const ValueInfo* info = tensor_info(operand);
  return info != nullptr ? info->sizes.size() : 0;
}

ScalarType PatternRewriter::dtype_of(const Operand& operand) const {
  const ValueInfo* info = tensor_info(operand);
  return info != nullptr ? info->dtype : ScalarType::Undefined;
}

int64_t PatternRewriter::uses_of(const Operand& operand) const {
  return operand.is_value() ? uses_[operand.value] : 0;
}

bool PatternRewriter::is_written(const Operand& operand) const {
  return operand.is_value() &&
         (aliases().is_written(operand.value) || written_views_.contains(operand.value));
}

const Node* PatternRewriter::source(const Operand& operand) const {
  const Node* node = producer(operand);
  if (node == nullptr || node->has_bodies() || has_effects(*node) || is_stale(*node))
    return nullptr;
  bool reads_written_view = false;
  for_each_use(*node, [&](ValueId value) { reads_written_view |= written_views_.contains(value); });
  return reads_written_view ? nullptr : node;
}

const Node* PatternRewriter::sole_source(const Operand& operand) const {
  return uses_of(operand) == 1 ? source(operand) : nullptr;
}

bool PatternRewriter::only_reshapes(const Node* node) const {
  if (calls(node, {"aten::expand", "aten::expand_as", "aten::slice"})) {
    return shape_of(node->inputs[0]) == shape_of(result_of(*node));
  }
  return calls(node, {"aten::view", "aten::reshape", "aten::_unsafe_view", "aten::view_as",
                      "aten::reshape_as", "aten::flatten", "aten::unflatten", "aten::squeeze",
                      "aten::unsqueeze", "aten::alias", "aten::detach", "aten::contiguous",
                      "aten::clone"}) &&
         !node->is("aten::view.dtype") && dtype_of(node->inputs[0]) != ScalarType::Undefined;
}

bool PatternRewriter::only_casts(const Node* node) const {
  return calls(node, {"aten::to", "aten::_to_copy", "aten::type_as"}) &&
         isFloatingType(dtype_of(node->inputs[0])) && isFloatingType(dtype_of(result_of(*node)));
}

std::optional<DimVector> PatternRewriter::permutation_of(const Node* node) const {
  if (!calls(node, {"aten::permute", "aten::transpose", "aten::swapaxes", "aten::swapdims",
                    "aten::t", "aten::mT"})) {
    return std::nullopt;
  }
  const size_t rank = rank_of(node->inputs[0]);
  if (rank < 2) return std::nullopt;
  DimVector order = identity_order(rank);
  if (node->inputs.size() == 2) {
    const IValue& dims = node->inputs[1].literal;
    if (dims.kind() != IValue::Kind::IntList || dims.to_int_list().size() != rank) return {};
    return wrap_dims(dims.to_int_list(), static_cast<int64_t>(rank));
  }
  const bool names_two = node->inputs.size() == 3;
  const auto first = dimension_in(names_two ? node->inputs[1] : literal(-2), rank);
  const auto second = dimension_in(names_two ? node->inputs[2] : literal(-1), rank);
  if (!first || !second) return std::nullopt;
  std::swap(order[*first], order[*second]);
  return order;
}

std::optional<double> PatternRewriter::uniform_value(const Operand& operand) const {
  if (operand.is_literal()) return literal_number(operand);
  const Node* node = source(operand);
  if (calls(node, {"aten::zeros", "aten::zeros_like", "aten::new_zeros"})) return 0;
  // Other dtypes would round the number by too much.
  const ScalarType dtype = dtype_of(operand);
  if (dtype != kFloat && dtype != kDouble) return std::nullopt;
  if (calls(node, {"aten::scalar_tensor"})) return literal_number(node->inputs[0]);
  if (!calls(node, {"aten::full", "aten::full_like", "aten::new_full"})) return std::nullopt;
  return literal_number(node->input("fill_value"));
}

std::optional<PatternRewriter::Scaled> PatternRewriter::as_scaled(const Node* node) const {
  const auto scaled = [&](const OperandPair& operands, bool divides) -> std::optional<Scaled> {
    const std::optional<double> number =
        rank_of(operands[1]) == 0 ? uniform_value(operands[1]) : std::nullopt;
    const ScalarType dtype = dtype_of(operands[0]);
    if (!number || !std::isnormal(static_cast<float>(*number))) return std::nullopt;
    if (!isFloatingType(dtype) || dtype != dtype_of(result_of(*node))) return std::nullopt;
    return Scaled{operands[0], divides ? 1 / *number : *number};
  };
  for (const OperandPair& operands : either_order(operands_of(node, Arithmetic::Multiply))) {
    if (std::optional<Scaled> found = scaled(operands, false)) return found;
  }
  const std::optional<OperandPair> quotient = operands_of(node, Arithmetic::Divide);
  return quotient ? scaled(*quotient, true) : std::nullopt;
}

Operand PatternRewriter::add(std::string_view name, std::vector<Operand> inputs, const Shape& shape,
                             ScalarType dtype) {
  const Operand result = emit(name, std::move(inputs));
  const Node& node = *producer(result);
  bool is_unusable = has_user_kernel(*node.op);
  for_each_use(node, [&](ValueId value) { is_unusable |= uses_[value] == kUnusable; });
  failed_ |= is_unusable;
  const Operand* base = aliased_operand(node, 0);
  if (base != nullptr && is_written(*base)) written_views_.insert(result.value);
  ValueInfo& info = graph_.values[result.value];
  info = describe(shape, dtype, std::move(info.name));
  uses_.resize(graph_.values.size(), is_unusable ? kUnusable : 1);
  return result;
}

Operand PatternRewriter::add_like(std::string_view name, std::vector<Operand> inputs) {
  const Operand first = inputs.front();
  return add(name, std::move(inputs), shape_of(first), dtype_of(first));
}

Operand PatternRewriter::add_pointwise(std::string_view name, std::vector<Operand> inputs,
                                       ScalarType dtype) {
  Shape shape;
  for (const Operand& input : inputs) {
    const Shape own = shape_of(input);
    if (own.size() > shape.size()) shape.insert(shape.begin(), own.size() - shape.size(), 1);
    for (size_t place = 1; place <= own.size(); ++place) {
      Size& size = shape[shape.size() - place];
      if (size == 1) size = own[own.size() - place];
    }
  }
  return add(name, std::move(inputs), shape, dtype);
}

Operand PatternRewriter::permuted(Operand tensor, IntArrayRef order) {
  DimVector total = order;
  if (const std::optional<DimVector> earlier = permutation_of(source(tensor))) {
    for (int64_t& dim : total) dim = (*earlier)[checked_dimension(dim, earlier->size())];
    tensor = source(tensor)->inputs[0];
  }
  if (std::is_sorted(total.begin(), total.end())) return tensor;
  const Shape before = shape_of(tensor);
  Shape after;
  for (const int64_t dim : total) after.push_back(before[dim]);
  return add("aten::permute", {tensor, literal(IntArrayRef(total))}, after, dtype_of(tensor));
}

Operand PatternRewriter::reshaped(Operand tensor, const Shape& shape) {
  Operand fitting;
  Operand earlier = tensor;
  for (int i = 0; i < kMostViews; ++i) {
    if (shape_of(earlier) == shape) fitting = earlier;
    const Node* node = source(earlier);
    if (!only_reshapes(node)) break;
    if (node->is("aten::clone") && (replaces_output_ || is_written(node->inputs[0]))) break;
    // Going back past a reshape that others use could copy twice.
    if (is_same_value(tensor, earlier) && uses_of(earlier) == 1) tensor = node->inputs[0];
    earlier = node->inputs[0];
  }
  if (fitting.is_value()) return fitting;
  return add("aten::reshape", {tensor, sizes_operand(shape, true)}, shape, dtype_of(tensor));
}

Operand PatternRewriter::expanded(const Operand& tensor, const Shape& shape) {
  if (shape_of(tensor) == shape) return tensor;
  return add("aten::expand", {tensor, sizes_operand(shape, false)}, shape, dtype_of(tensor));
}

Operand PatternRewriter::with_rank(Operand tensor, size_t rank) {
  for (Shape shape = shape_of(tensor); shape.size() < rank;) {
    shape.insert(shape.begin(), 1);
    tensor = add("aten::unsqueeze", {tensor, literal(0)}, shape, dtype_of(tensor));
  }
  return tensor;
}

Operand PatternRewriter::cast(const Operand& tensor, ScalarType dtype) {
  if (dtype_of(tensor) == dtype) return tensor;
  return add("aten::to.dtype", {tensor, literal(dtype)}, shape_of(tensor), dtype);
}

Operand PatternRewriter::sliced(const Operand& tensor, int64_t dim, int64_t start, int64_t length) {
  Shape shape = shape_of(tensor);
  shape[dim] = length;
  const int64_t end = start < 0 && start + length == 0 ? INT64_MAX : start + length;
  return add("aten::slice.Tensor", {tensor, literal(dim), literal(start), literal(end)}, shape,
             dtype_of(tensor));
}

const PatternRewriter::SizeSource* PatternRewriter::find_source(const SymExpr& size) {
  const std::string text = size.str();
  while (!size_sources_.contains(text) && indexed_ < seen_.size()) {
    const ValueId value = seen_[indexed_++];
    const ValueInfo& info = graph_.values[value];
    if (info.number && info.dtype == kLong) {
      size_sources_.try_emplace(info.number->str(), SizeSource{value, -1});
    }
    for (size_t dim = 0; dim < info.sizes.size(); ++dim) {
      if (info.sizes[dim].constant()) continue;
      size_sources_.try_emplace(info.sizes[dim].str(),
                                SizeSource{value, static_cast<int64_t>(dim)});
    }
  }
  const auto found = size_sources_.find(text);
  return found != size_sources_.end() ? &found->second : nullptr;
}

Operand PatternRewriter::sizes_operand(const Shape& shape, bool may_infer_one) {
  DimVector numbers;
  std::vector<Operand> items;
  for (const Size& size : shape) {
    const SizeSource* known = size.constant() ? nullptr : find_source(size.symbolic);
    if (known == nullptr) {
      if (!size.constant()) failed_ |= !std::exchange(may_infer_one, false);
      numbers.push_back(size.constant().value_or(-1));
      items.push_back(literal(numbers.back()));
    } else if (known->dim < 0) {
      items.push_back(Operand::of_value(known->value));
    } else {
      const Operand tensor = Operand::of_value(known->value);
      items.push_back(add("aten::sym_size.int", {tensor, literal(known->dim)}, {}, kLong));
      graph_.values[items.back().value].number = size.symbolic;
    }
  }
  return numbers.size() == shape.size() ? literal(IntArrayRef(numbers))
                                        : Operand::of_list(std::move(items));
}

}  // namespace rush
