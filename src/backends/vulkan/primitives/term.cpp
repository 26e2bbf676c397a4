#include "backends/vulkan/primitives/term.h"

#include <algorithm>
#include <map>

#include "core/make_tensor.h"
#include "core/type_promotion.h"
#include "ops/pointwise/cast_number.h"

namespace rush::vulkan_backend {
namespace {

bool is_predicate(int formula) { return formula >= kEqual && formula <= kHasSign; }

// A comparison stays in the arithmetic that made it, so that it can join any step.
Arithmetic arithmetic_for(std::initializer_list<Term> arguments) {
  std::optional<Arithmetic> of_numbers;
  Arithmetic of_truths = Arithmetic::Int64;
  bool has_fraction = false;
  for (const Term& argument : arguments) {
    const Term::Node& node = argument.node();
    if (node.dtype == ScalarType::Undefined) {
      has_fraction |= node.constant.isFloatingPoint();
    } else if (node.dtype == kBool) {
      of_truths = wider(of_truths, node.arithmetic);
    } else {
      of_numbers = wider(of_numbers.value_or(Arithmetic::Int64), arithmetic_of(node.dtype));
    }
  }
  const Arithmetic found = of_numbers.value_or(of_truths);
  return has_fraction ? wider(found, Arithmetic::Float32) : found;
}

bool keeps_every_value(ScalarType from, ScalarType to) {
  if (from == to || from == kBool) return true;
  if (isFloatingType(from) != isFloatingType(to)) return false;
  return to != kBool && elementSize(to) > elementSize(from) && (to != kByte || from == kByte);
}

}  // namespace

bool handles(Arithmetic arithmetic, ScalarType dtype) {
  return wider(arithmetic, arithmetic_of(dtype)) == arithmetic;
}

Arithmetic wider(Arithmetic a, Arithmetic b) {
  return a == Arithmetic::Int64 || b == Arithmetic::Float64 ? b : a;
}

Term::Term(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

Term::Term(const View& view) : Term(Node{.dtype = view.dtype, .view = view}) {}

Term::Term(const TensorBase& tensor)
    : Term(tensor.is_cpu() ? Term(read_scalar(tensor)) : Term(View(tensor))) {}

Term::Term(const Scalar& number) : Term(Node{.constant = number}) {}

Term::Term(int formula, std::initializer_list<Term> arguments) {
  const Arithmetic arithmetic = arithmetic_for(arguments);
  *this = Term(Node{.dtype = is_predicate(formula) ? kBool : dtype_of(arithmetic),
                    .formula = formula,
                    .arithmetic = arithmetic,
                    .arguments = arguments});
}

Term Term::to(ScalarType dtype) const {
  if (node_->dtype == dtype) return *this;
  Node node = *node_;
  if (!node.is_step() && node.view.is_absent()) {
    return Term(Node{.dtype = dtype, .constant = cast_number(node.constant, dtype)});
  }
  const ScalarType from = std::exchange(node.dtype, dtype);
  const Arithmetic wanted = arithmetic_of(dtype);
  if (!node.is_step()) {
    const bool converts_on_reading = dtype == dtype_of(wanted) && handles(wanted, from);
    if (converts_on_reading || keeps_every_value(from, dtype)) return Term(std::move(node));
  } else if (from != kBool && keeps_every_value(from, dtype) && wanted == arithmetic_of(from)) {
    return *this;
  } else if (handles(node.arithmetic, dtype) &&
             (from == dtype_of(node.arithmetic) || is_predicate(node.formula))) {
    return Term(std::move(node));
  }
  return Term(
      Node{.dtype = dtype, .arithmetic = wider(wanted, arithmetic_of(from)), .arguments = {*this}});
}

Term Term::with_views(detail::FunctionRef<Term(const View&)> replace) const {
  std::map<const Node*, Term> done;
  const auto rebuilt = [&](const auto& recurse, const Term& term) -> Term {
    const Node& old = term.node();
    if (!old.view.is_absent()) return replace(old.view).to(old.dtype);
    if (const auto found = done.find(&old); found != done.end()) return found->second;
    Node node = old;
    for (Term& argument : node.arguments) argument = recurse(recurse, argument);
    return done.emplace(&old, Term(std::move(node))).first->second;
  };
  return rebuilt(rebuilt, *this);
}

}  // namespace rush::vulkan_backend
