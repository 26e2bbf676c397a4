#include "autograd/operator_step.h"

#include <algorithm>
#include <cctype>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/ops/zeros.h>

#include "autograd/history.h"
#include "core/check.h"
#include "core/make_tensor.h"

namespace rush::autograd {
namespace {

constexpr size_t kSlotCount = 64;

Tensor outline_of(const TensorBase& tensor) {
  if (!tensor.defined()) return {};
  if (is_wrapped_number(tensor)) return Tensor(tensor);
  Tensor outline(make_without_memory({{}, {}, tensor.dtype()}, tensor.device()));
  outline.impl().storage->nbytes = tensor.impl().storage->nbytes;
  set_view(outline, ViewSpec::of(tensor));
  return outline;
}

Tensor zero_gradient(const GradientSpec& spec) {
  return zeros({}, TensorOptions(spec.device).dtype(spec.dtype)).expand(spec.sizes);
}

bool any_requires_grad(ArrayRef<TensorBase> tensors) {
  return std::any_of(tensors.begin(), tensors.end(), std::mem_fn(&TensorBase::requires_grad));
}

}  // namespace

bool writes_self(const Schema& schema) {
  return !schema.arguments.empty() && schema.arguments[0].is_written &&
         !schema.arguments[0].type.is_list && !schema.returns.empty() &&
         schema.returns[0].is_written;
}

std::shared_ptr<OperatorStep> OperatorStep::begin(const Operator& op, const Derivative* derivative,
                                                  const Stack& arguments) {
  const Schema& schema = op.schema();
  const bool is_in_place = writes_self(schema);
  Slots targets = is_in_place ? 1 : 0;
  if (derivative != nullptr) {
    for (const Formula& formula : derivative->formulas) targets |= formula.targets;
  }

  std::vector<Edge> edges;
  std::vector<uint32_t> first_edges;
  edges.reserve(arguments.size());
  first_edges.reserve(arguments.size() + 1);
  Slots requiring = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    first_edges.push_back(static_cast<uint32_t>(edges.size()));
    const ArrayRef<TensorBase> tensors = arguments[i].tensors();
    const Slots bit = i < kSlotCount ? Slots{1} << i : 0;
    if (any_requires_grad(tensors)) {
      requiring |= bit;
    } else if ((targets & bit) == 0) {
      continue;
    }
    for (const TensorBase& tensor : tensors) edges.push_back(gradient_edge(Tensor(tensor)));
  }
  first_edges.push_back(static_cast<uint32_t>(edges.size()));

  auto step = std::make_shared<OperatorStep>(std::move(edges), op, derivative);
  step->first_edges_ = std::move(first_edges);
  for (const Formula& formula : step->formulas()) {
    if ((formula.targets & requiring) == 0) continue;
    step->values_ |= formula.values;
    step->outlines_ |= formula.outlines;
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool is_self = i == 0 && is_in_place;
    if (is_self || !schema.arguments[i].is_written) step->keep_argument(i, arguments[i], is_self);
  }
  return step;
}

void OperatorStep::finish(Stack& arguments, const Stack& results) {
  if (formulas().empty()) return;
  const Schema& schema = op_.schema();
  for (size_t i = writes_self(schema) ? 1 : 0; i < arguments.size(); ++i) {
    if (schema.arguments[i].is_written) keep_argument(i, arguments[i], false);
  }
  uint32_t number = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    const size_t slot = arguments.size() + i;
    if (results[i].is_none()) ++number;
    for (const TensorBase& result : results[i].tensors()) {
      if (contains(values_ | outlines_, slot)) {
        kept_.push_back(
            {slot, contains(values_, slot) ? SavedTensor(Tensor(result), number) : SavedTensor(),
             contains(outlines_, slot) ? outline_of(result) : Tensor()});
      }
      ++number;
    }
  }
  arguments_ = std::move(arguments);
  for (IValue& argument : arguments_) {
    if (!argument.tensors().empty()) argument = IValue();
  }
}

void OperatorStep::keep_argument(size_t slot, const IValue& argument, bool is_overwritten) {
  if (slot >= kSlotCount || !contains(values_ | outlines_, slot)) return;
  for (const TensorBase& base : argument.tensors()) {
    Kept& kept = kept_.emplace_back(slot);
    if (contains(outlines_, slot)) kept.outline = outline_of(base);
    if (!contains(values_, slot)) continue;
    const Tensor tensor(base);
    kept.value = SavedTensor(is_overwritten ? tensor.clone() : tensor);
  }
}

ArrayRef<Formula> OperatorStep::formulas() const {
  return derivative_ != nullptr ? derivative_->formulas : ArrayRef<Formula>();
}

std::string OperatorStep::name() const {
  std::string name;
  bool starts_word = true;
  for (const char letter : op_.short_name()) {
    if (letter != '_') name += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
    starts_word = letter == '_';
  }
  return name + "Backward0";
}

Gradients OperatorStep::apply(Gradients gradients, const Wanted& wanted) {
  if (is_released_) fail_released();
  BackwardCall call(*this, gradients, wanted);
  if (std::none_of(gradients.begin(), gradients.end(), std::mem_fn(&Tensor::defined))) {
    return std::move(call).finish();
  }
  check<NotImplementedError>(derivative_ != nullptr,
                             "{} has no derivative. Detach its inputs, or wrap it in a custom "
                             "function that gives it one.",
                             op_.full_name());

  const std::vector<Argument>& declared = op_.schema().arguments;
  Slots left = 0;
  for (size_t i = 0; i < declared.size(); ++i) left |= Slots{call.wants(i)} << i;
  for (const Formula& formula : formulas()) {
    if ((formula.targets & left) != 0) formula.apply(call);
    left &= ~formula.targets;
  }
  for (size_t i = 0; i < declared.size(); ++i) {
    if (!contains(left, i)) continue;
    check<NotImplementedError>(formulas().empty(),
                               "{} has no derivative for its argument '{}'. Detach that.",
                               op_.full_name(), declared[i].name);
    call.give(i, Gradients(first_edges_[i + 1] - first_edges_[i]));
  }
  return std::move(call).finish();
}

// A step that keeps no values can run again, as in PyTorch.
void OperatorStep::release_saved() {
  if (values_ == 0) return;
  kept_.clear();
  is_released_ = true;
}

Tensor OperatorStep::unpack(const Kept& kept, bool as_outline) {
  return as_outline ? kept.outline : kept.value.unpack(*this, GradMode::is_enabled());
}

const IValue& BackwardCall::operator[](size_t argument) const { return step_.arguments_[argument]; }

Tensor BackwardCall::tensor(size_t slot, bool as_outline) const {
  for (const OperatorStep::Kept& kept : step_.kept_) {
    if (kept.slot == slot) return step_.unpack(kept, as_outline);
  }
  return {};
}

std::vector<Tensor> BackwardCall::tensors(size_t slot, bool as_outline) const {
  std::vector<Tensor> list;
  for (const OperatorStep::Kept& kept : step_.kept_) {
    if (kept.slot == slot) list.push_back(step_.unpack(kept, as_outline));
  }
  return list;
}

std::vector<Tensor> BackwardCall::gradients() const {
  std::vector<Tensor> list = incoming_;
  for (uint32_t i = 0; i < list.size(); ++i) {
    if (!list[i].defined()) list[i] = zero_gradient(step_.expected(i));
  }
  return list;
}

bool BackwardCall::wants(size_t argument) const {
  const auto first = wanted_.begin() + step_.first_edges_[argument];
  const auto last = wanted_.begin() + step_.first_edges_[argument + 1];
  return std::find(first, last, true) != last;
}

void BackwardCall::give(size_t argument, Tensor gradient) {
  if (wants(argument)) give_to_edge(step_.first_edges_[argument], std::move(gradient));
}

void BackwardCall::give(size_t argument, std::vector<Tensor> gradients) {
  const size_t first = step_.first_edges_[argument];
  const size_t count = step_.first_edges_[argument + 1] - first;
  check(gradients.size() == count, "expected {} gradients for a list, but got {}", count,
        gradients.size());
  for (size_t i = 0; i < count; ++i) {
    if (wanted_[first + i]) give_to_edge(first + i, std::move(gradients[i]));
  }
}

void BackwardCall::give_to_edge(size_t edge, Tensor gradient) {
  const Edge& next = step_.next_edge(edge);
  found_[edge] = gradient.defined() ? std::move(gradient)
                                    : zero_gradient(step_of(next).expected(next.input_nr));
}

}  // namespace rush::autograd
