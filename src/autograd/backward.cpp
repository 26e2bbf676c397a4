// `backward` and `grad`: checks what the user asks for, and hands it to the engine.

#include <rushlight/autograd/backward.h>
#include <rushlight/autograd/grad_mode.h>
#include <rushlight/ops/ones.h>

#include "autograd/engine.h"
#include "autograd/history.h"
#include "core/check.h"

namespace rush::autograd {
namespace {

Tensor starting_gradient(const Tensor& output, const Tensor& given, size_t index) {
  if (!given.defined()) {
    check(output.numel() == 1 && output.is_floating_point(),
          "output {} is a {} tensor of sizes {}, and only a single real number needs no gradient "
          "to start from. Pass one, or reduce the output with sum() or mean().",
          index, output.dtype(), output.sizes());
    const InferenceMode no_inference(false);
    return ones(output.sizes(), output.options());
  }
  check(given.sizes() == output.sizes() && given.is_complex() == output.is_complex() &&
            is_differentiable(given.dtype()),
        "output {} is a {} tensor of sizes {}, but its gradient is {} of sizes {}", index,
        output.dtype(), output.sizes(), given.dtype(), given.sizes());
  return given;
}

BackwardRequest request_for(const variable_list& outputs, const variable_list& gradients,
                            const variable_list& inputs) {
  check(gradients.empty() || gradients.size() == outputs.size(),
        "there are {} outputs, but {} gradients for them", outputs.size(), gradients.size());
  BackwardRequest request;
  for (size_t i = 0; i < outputs.size(); ++i) {
    request.roots.push_back(gradient_edge(outputs[i]));
    check(request.roots.back().is_valid(),
          "output {} has no history: nothing that it came from requires gradients, or they were "
          "turned off. Call requires_grad_() on a leaf before the forward pass.",
          i);
    const Tensor given = gradients.empty() ? Tensor() : gradients[i];
    request.gradients.push_back(starting_gradient(outputs[i], given, i));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    check(inputs[i].requires_grad(),
          "input {} does not require gradients. Call requires_grad_() on it before the forward "
          "pass.",
          i);
    request.targets.push_back(gradient_edge(inputs[i]));
  }
  return request;
}

}  // namespace

void backward(const variable_list& tensors, const variable_list& grad_tensors,
              std::optional<bool> retain_graph, bool create_graph, const variable_list& inputs) {
  BackwardRequest request = request_for(tensors, grad_tensors, inputs);
  request.retain_graph = retain_graph.value_or(create_graph);
  request.create_graph = create_graph;
  for (const Tensor& input : inputs) input.retain_grad();
  run_backward(std::move(request));
}

variable_list grad(const variable_list& outputs, const variable_list& inputs,
                   const variable_list& grad_outputs, std::optional<bool> retain_graph,
                   bool create_graph, bool allow_unused) {
  check<ValueError>(!inputs.empty(), "grad() needs at least one input to differentiate by");
  BackwardRequest request = request_for(outputs, grad_outputs, inputs);
  request.accumulates = false;
  request.retain_graph = retain_graph.value_or(create_graph);
  request.create_graph = create_graph;
  variable_list gradients = run_backward(std::move(request));
  for (size_t i = 0; i < gradients.size(); ++i) {
    check(allow_unused || gradients[i].defined(),
          "the outputs do not depend on input {}. Set allow_unused if that is expected.", i);
  }
  return gradients;
}

}  // namespace rush::autograd
