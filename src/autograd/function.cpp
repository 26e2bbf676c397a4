// Custom functions: a user's forward and backward as one step.

#include <rushlight/autograd/function.h>

#include <algorithm>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/ops/zeros.h>

#include "autograd/history.h"
#include "autograd/saved_tensor.h"
#include "autograd/views.h"
#include "core/check.h"
#include "core/os/call_stack.h"
#include "dispatch/view_base.h"

namespace rush::autograd {
namespace {

size_t position_in(const variable_list& list, const Tensor& tensor) {
  const auto is_it = [&](const Tensor& each) { return each.is_same(tensor); };
  return static_cast<size_t>(std::find_if(list.begin(), list.end(), is_it) - list.begin());
}

bool is_in(const variable_list& list, const Tensor& tensor) {
  return position_in(list, tensor) < list.size();
}

}  // namespace

class FunctionStep final : public Step {
 public:
  FunctionStep(std::vector<Edge> edges, detail::FunctionCall& call)
      : Step(std::move(edges)), name_(std::move(call.name)), backward_(std::move(call.backward)) {
    for (const std::optional<Tensor>& input : call.inputs) is_tensor_.push_back(input.has_value());
  }

  std::string name() const override { return os::demangle(name_.c_str()); }
  AutogradContext* context() { return &context_; }

  /// Turns what `forward` returned into the call's results.
  void record(const variable_list& inputs, variable_list& results) {
    for (const Tensor& tensor : dirty_) {
      check(is_in(inputs, tensor) && is_in(results, tensor),
            "a tensor that is marked dirty must be an input, and be returned");
    }
    const variable_list returned = results;
    for (Tensor& result : results) adopt(result, inputs);
    for (const Tensor& tensor : to_save_) {
      const bool is_result = is_in(returned, tensor) && tensor.defined() &&
                             (!is_in(inputs, tensor) || is_in(dirty_, tensor));
      const auto number = static_cast<uint32_t>(position_in(returned, tensor));
      saved_.push_back(is_result ? SavedTensor(results[number], number) : SavedTensor(tensor));
    }
    to_save_ = dirty_ = non_differentiable_ = {};
    is_recorded_ = true;
  }

  /// In place of `record`: no result may lead back to an input, past the function's `backward`.
  void cut_off(variable_list& results) const {
    for (Tensor& result : results) {
      if (result.requires_grad() && !is_in(dirty_, result)) result = result.detach();
    }
  }

  Gradients apply(Gradients gradients, const Wanted& wanted) override {
    for (uint32_t i = 0; materializes_ && i < gradients.size(); ++i) {
      const GradientSpec spec = expected(i);
      if (gradients[i].defined() || !spec.dtype) continue;
      gradients[i] = zeros(spec.sizes, TensorOptions(*spec.dtype).device(spec.device));
    }
    wanted_ = wanted;
    return for_tensors(backward_(&context_, std::move(gradients)));
  }

  void release_saved() override {
    is_released_ |= !saved_.empty();
    saved_.clear();
  }

 private:
  friend class AutogradContext;

  void adopt(Tensor& result, const variable_list& inputs) {
    Edge edge = add_result(result);
    if (!result.defined()) return;
    const bool has_gradient =
        is_differentiable(result.dtype()) && !is_in(non_differentiable_, result);
    if (is_in(dirty_, result)) {
      // `forward` may have written through a pointer.
      result.impl().storage->version.fetch_add(1, std::memory_order_relaxed);
      if (has_gradient) adopt_written(result, std::move(edge), position_in(inputs, result));
      return;
    }
    const auto shares_memory = [&](const Tensor& input) {
      return input.defined() && input.is_alias_of(result);
    };
    if (has_gradient && std::any_of(inputs.begin(), inputs.end(), shares_memory) &&
        (result.is_view() || is_in(inputs, result))) {
      const NoGradGuard no_grad;
      result = result.alias();
      result.impl().no_grad_view = false;
      state_of(result).is_custom_view = true;
    } else if (result.is_view() || result.requires_grad() || result.use_count() > 2) {
      // Others hold this handle, and its history is not ours to change.
      result = result.detach();
    }
    if (has_gradient) set_history(result, std::move(edge));
  }

  void adopt_written(const Tensor& input, Edge edge, size_t position) {
    check_recordable_write(input);
    check(!input.is_view() || result_count() == 1,
          "a function that writes to a view must return nothing else");
    record_write(input, std::move(edge), position);
  }

  Gradients for_tensors(Gradients given) const {
    // As in libtorch, surplus gradients are fine if they are undefined.
    while (given.size() > is_tensor_.size() && !given.back().defined()) given.pop_back();
    check(given.size() == is_tensor_.size(),
          "backward must return a gradient for each of forward's {} inputs, but returned {}",
          is_tensor_.size(), given.size());
    Gradients kept;
    for (size_t i = 0; i < given.size(); ++i) {
      check(is_tensor_[i] || !given[i].defined(),
            "backward returned a gradient for input {}, which is no tensor", i);
      if (is_tensor_[i]) kept.push_back(std::move(given[i]));
    }
    return kept;
  }

  std::string name_;
  std::function<variable_list(AutogradContext*, variable_list)> backward_;
  std::vector<bool> is_tensor_;
  AutogradContext context_{*this};
  bool materializes_ = true;

  // Until `record`.
  variable_list to_save_;
  variable_list dirty_;
  variable_list non_differentiable_;
  bool is_recorded_ = false;

  std::vector<SavedTensor> saved_;
  bool is_released_ = false;
  /// Of the pass that is running.
  Wanted wanted_;
};

void AutogradContext::save_for_backward(variable_list tensors) {
  step_->to_save_ = std::move(tensors);
}

variable_list AutogradContext::get_saved_variables() const {
  if (step_->is_released_) fail_released();
  if (!step_->is_recorded_) return step_->to_save_;
  variable_list tensors;
  for (const SavedTensor& saved : step_->saved_) tensors.push_back(saved.unpack(*step_, true));
  return tensors;
}

void AutogradContext::mark_dirty(const variable_list& inputs) { step_->dirty_ = inputs; }

void AutogradContext::mark_non_differentiable(const variable_list& results) {
  step_->non_differentiable_ = results;
}

void AutogradContext::set_materialize_grads(bool materialize) {
  step_->materializes_ = materialize;
}

bool AutogradContext::needs_input_grad(size_t index) const {
  check<IndexError>(index < step_->num_outputs(),
                    "there are {} input tensors, so none has index {}", step_->num_outputs(),
                    index);
  return step_->wanted_.empty() ? step_->next_edge(index).is_valid() : step_->wanted_[index];
}

}  // namespace rush::autograd

namespace rush::detail {

std::vector<Tensor> FunctionCall::run(FunctionRef<std::vector<Tensor>(Context*)> forward) && {
  const bool may_record = GradMode::is_enabled() && !InferenceMode::is_enabled();
  bool is_recorded = false;
  std::vector<Tensor> tensors;
  std::vector<autograd::Edge> edges;
  for (const std::optional<Tensor>& input : inputs) {
    if (!input) continue;
    is_recorded |= may_record && input->requires_grad();
    tensors.push_back(*input);
    edges.push_back(may_record ? autograd::gradient_edge(*input) : autograd::Edge());
  }
  const auto step = std::make_shared<autograd::FunctionStep>(std::move(edges), *this);
  std::vector<Tensor> results;
  {
    const NoGradGuard no_grad;
    results = forward(step->context());
  }
  // A trace must not take the making of new handles for a `detach` by the user.
  const LayerGuard untraced(Layer::Recorder, false);
  if (is_recorded) {
    step->record(tensors, results);
  } else {
    step->cut_off(results);
  }
  return results;
}

}  // namespace rush::detail
