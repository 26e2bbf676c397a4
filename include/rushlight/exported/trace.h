#pragma once

#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include <rushlight/exported/module.h>

namespace rush {

using TracedFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs)>;

/// Records the operators that `forward` calls for inputs of these sizes and dtypes. The result has
/// copies of the parameters and buffers of `module`, which is left as it was; its `save` writes the
/// `.pt2`. Throws if `forward` reads a tensor's values, as `item()` does.
ExportedModule trace_function(const nn::Module& module, const TracedFunction& forward,
                              const std::vector<Tensor>& example_inputs);

namespace detail {

template <class Result>
void append_tensors(const Result& result, std::vector<Tensor>& tensors) {
  if constexpr (std::is_base_of_v<Tensor, Result>) {
    tensors.push_back(result);
  } else if constexpr (requires { result.begin(); }) {
    for (const auto& item : result) append_tensors(item, tensors);
  } else {
    std::apply([&](const auto&... items) { (append_tensors(items, tensors), ...); }, result);
  }
}

}  // namespace detail

/// Traces `module->forward(inputs...)`, for a holder or a pointer. It may return tensors in tuples
/// and vectors, which are flattened.
template <class Handle, class... Tensors>
ExportedModule trace_module(Handle&& module, const Tensors&... example_inputs) {
  const auto forward = [&]<size_t... kIndex>(const std::vector<Tensor>& inputs,
                                             std::index_sequence<kIndex...>) {
    std::vector<Tensor> outputs;
    detail::append_tensors(module->forward(Tensor(inputs[kIndex])...), outputs);
    return outputs;
  };
  return trace_function(
      *module,
      [&](const auto& inputs) { return forward(inputs, std::index_sequence_for<Tensors...>()); },
      std::vector<Tensor>{example_inputs...});
}

}  // namespace rush
