// The dispatch layer that gives the results of operators their history.

#include "autograd/record.h"

#include <algorithm>

#include <rushlight/autograd/grad_mode.h>

#include "autograd/history.h"
#include "autograd/operator_step.h"
#include "autograd/views.h"
#include "core/check.h"
#include "dispatch/user_kernels.h"
#include "dispatch/view_base.h"

namespace rush::autograd {
namespace {

Stack run_unrecorded(const Operator& op, Stack& arguments) {
  const NoGradGuard no_grad;
  return op.call_below(Layer::Autograd, arguments);
}

template <class Predicate>
const TensorBase* find_tensor(const Stack& values, Predicate matches) {
  for (const IValue& value : values) {
    for (const TensorBase& tensor : value.tensors()) {
      if (tensor.defined() && matches(tensor)) return &tensor;
    }
  }
  return nullptr;
}

// The call ran with gradients off, which marked its views as if the user had turned them off. A
// view of a temporary is no view at all.
void settle_view(const TensorBase& result, const Stack& arguments) {
  const detail::TensorImpl* base = result.impl().base;
  const TensorBase* source = find_tensor(arguments, [&](const TensorBase& argument) {
    return &argument.impl() == base || argument.impl().base == base;
  });
  if (source == nullptr) return untie_from_base(result);
  result.impl().no_grad_view = source->impl().no_grad_view;
  if (source->is_view() && source->impl().autograd && source->impl().autograd->is_custom_view) {
    state_of(result).is_custom_view = true;
  }
}

void give_history(const Stack& results, uint32_t differentiable, Step& step,
                  const Stack& arguments) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].is_none()) step.add_result({});
    for (const TensorBase& result : results[i].tensors()) {
      Edge edge = step.add_result(result);
      const auto is_result = [&](const TensorBase& argument) { return argument.is_same(result); };
      if (!result.defined() || find_tensor(arguments, is_result) != nullptr) continue;
      if (i < 32 && contains(differentiable, i) && is_differentiable(result.dtype())) {
        if (result.is_view()) settle_view(result, arguments);
        set_history(result, std::move(edge));
      } else {
        untie_from_base(result);
      }
    }
  }
}

Stack record_in_place(const Operator& op, const Derivative* derivative, Stack& arguments) {
  const Tensor self(arguments[0].to_tensor());
  if (!is_differentiable(self.dtype())) return run_unrecorded(op, arguments);
  check_recordable_write(self);
  const auto step = OperatorStep::begin(op, derivative, arguments);
  const int64_t version = self._version();
  Stack results = run_unrecorded(op, arguments);
  // Such as `transpose_` change the tensor, and none of the memory that it shares.
  if (self._version() == version && !self.impl().unversioned) {
    set_history(self, step->add_result(self));
  } else {
    record_write(self, step->add_result(self), 0);
  }
  step->finish(arguments, results);
  return results;
}

Stack record(const Operator& op, const Derivative* derivative, Stack& arguments) {
  if (writes_self(op.schema())) return record_in_place(op, derivative, arguments);
  const uint32_t differentiable = derivative != nullptr ? derivative->differentiable_results : ~0U;
  const auto step = OperatorStep::begin(op, derivative, arguments);
  Stack results = run_unrecorded(op, arguments);
  give_history(results, differentiable, *step, arguments);
  step->finish(arguments, results);
  return results;
}

// The parts may save `self`, so they get a copy that the write leaves alone.
Stack compute_then_write(const Operator& op, Stack& arguments) {
  const Tensor self(arguments[0].to_tensor());
  check_recordable_write(self);
  arguments[0] = self.clone();
  const Tensor result(op.functional->call(arguments)[0].to_tensor());
  check(result.sizes() == self.sizes(),
        "the result has sizes {}, and cannot be written in place over sizes {}", result.sizes(),
        self.sizes());
  check(canCast(result.dtype(), self.dtype()),
        "the result is {}, and cannot be written to a {} tensor", result.dtype(), self.dtype());
  return {self.copy_(result)};
}

Stack call_custom(const Operator& op, Stack& arguments) {
  if (const auto kernel = autograd_kernel(op)) return kernel->function(op, arguments);
  if (!may_call_operators(op, arguments)) return record(op, nullptr, arguments);
  Stack results = op.call_below(Layer::Autograd, arguments);
  // If it wrote its results by hand after all, a backward pass must not go on in silence.
  if (find_tensor(results, std::mem_fn(&TensorBase::requires_grad)) == nullptr) {
    give_history(results, ~0U, *OperatorStep::begin(op, nullptr, arguments), arguments);
  }
  return results;
}

bool is_out_form(const Schema& schema) {
  return !schema.arguments.empty() && schema.arguments.back().is_written &&
         schema.arguments.back().keyword_only;
}

Stack call_out_form(const Operator& op, Stack& arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!op.schema().arguments[i].is_written) continue;
    for (const TensorBase& output : arguments[i].tensors()) {
      check(!is_differentiable(output.dtype()),
            "an argument requires gradients, but a call with out= cannot be differentiated. Use "
            "the result instead, or turn gradients off.");
    }
  }
  return run_unrecorded(op, arguments);
}

Stack detach_in_place(Stack& arguments) {
  const TensorBase& self = arguments[0].to_tensor();
  check(!self.is_view(), "a view cannot be detached in place. Use detach().");
  clear_history(self);
  return {self};
}

Stack handle_call(const Operator& op, Stack& arguments) try {
  static const Operator& detach = get_operator("aten::detach_");
  if (&op == &detach) return detach_in_place(arguments);
  if (InferenceMode::is_enabled()) return run_unrecorded(op, arguments);
  if (is_custom(op)) return call_custom(op, arguments);
  if (is_out_form(op.schema())) return call_out_form(op, arguments);

  if (op.derivative != nullptr) return record(op, op.derivative, arguments);
  const Operator& functional = op.functional != nullptr ? *op.functional : op;
  const bool is_made_of_parts = !op.traits.reads_elements || functional.run_composite != nullptr;
  if (functional.derivative != nullptr || !is_made_of_parts) {
    return record(op, functional.derivative, arguments);
  }
  if (op.functional != nullptr) return compute_then_write(op, arguments);
  if (op.run_composite != nullptr) return op.run_composite(op, arguments.data());
  return op.call_below(Layer::Autograd, arguments);
} catch (Error& error) {
  error.set_operator(op.short_name());
  throw;
}

}  // namespace

void install_layer() {
  [[maybe_unused]] static const bool installed = [] {
    for (const ArrayRef<Derivative> table : all_derivatives()) {
      for (const Derivative& derivative : table) derivative.op->derivative = &derivative;
    }
    set_layer_handler(Layer::Autograd, handle_call);
    return true;
  }();
}

}  // namespace rush::autograd
