#pragma once

// C++ functions and modules on the runtime of `load_model`. See docs/compile.md.

#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <rushlight/detail/function_ref.h>
#include <rushlight/exported/trace.h>
#include <rushlight/model.h>

namespace rush {

/// Counted since `compile`.
struct CompileStatistics {
  /// The calls that were recorded and compiled, and the later ones that ran what those left.
  int64_t compilations = 0;
  int64_t compiled_calls = 0;
  /// The calls that ran the function itself, and why the last of them did.
  int64_t eager_calls = 0;
  std::string why_eager;
};

namespace detail {

/// What a `Compiled` does, on flat lists of tensors.
class TraceCache {
 public:
  using Function = FunctionRef<std::vector<Tensor>(const std::vector<Tensor>&)>;

  /// `module` may be null.
  TraceCache(std::shared_ptr<const nn::Module> module, const LoadOptions& options);

  std::vector<Tensor> call(Function function, const std::vector<Tensor>& inputs) const;
  void reset() const;
  CompileStatistics statistics() const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

/// Undoes `append_tensors`.
template <class Result>
void take_tensors(Result& result, Tensor*& next) {
  if constexpr (std::is_same_v<Result, Tensor>) {
    result = std::move(*next++);
  } else {
    static_assert(
        requires { std::tuple_size<Result>::value; },
        "A compiled function returns a Tensor, tuples of those, or a std::vector<Tensor>.");
    std::apply([&](auto&... items) { (take_tensors(items, next), ...); }, result);
  }
}

template <class Handle>
concept ModuleHandle =
    std::is_base_of_v<nn::Module, std::remove_cvref_t<decltype(*std::declval<Handle>())>>;

template <ModuleHandle Handle>
std::shared_ptr<const nn::Module> owner_of(const Handle& module) {
  if constexpr (requires { module.ptr(); }) {
    return module.ptr();
  } else {
    return module;
  }
}

}  // namespace detail

/// Is called as its function is, and gives the same results. The first call with inputs of some
/// sizes, strides and dtypes records the operators, and later ones run those, optimised. A call
/// that this would get wrong, such as one that needs gradients or calls `item()`, runs the function
/// itself.
///
/// Writes to parameters and other tensors are noticed. Other state of the program is not: call
/// `reset` when that changes. Copies share their traces, and any number of threads may call at
/// once.
template <class Function>
class Compiled {
 public:
  /// For `compile`.
  Compiled(Function function, detail::TraceCache traces)
      : function_(std::move(function)), traces_(std::move(traces)) {}

  template <class... Tensors>
    requires(std::is_same_v<Tensors, Tensor> && ...)
  auto operator()(const Tensors&... inputs) const {
    const auto flat_function = [this](const std::vector<Tensor>& given) {
      return call_on(given, std::index_sequence_for<Tensors...>());
    };
    std::vector<Tensor> outputs = traces_.call(flat_function, std::vector<Tensor>{inputs...});
    using Result = std::remove_cvref_t<std::invoke_result_t<const Function&, Tensors...>>;
    if constexpr (std::is_same_v<Result, std::vector<Tensor>>) {
      return outputs;
    } else {
      Result result;
      Tensor* next = outputs.data();
      detail::take_tensors(result, next);
      return result;
    }
  }

  /// Forgets all traces, and frees their weights.
  void reset() const { traces_.reset(); }
  CompileStatistics statistics() const { return traces_.statistics(); }

 private:
  template <size_t... kIndex>
  std::vector<Tensor> call_on(const std::vector<Tensor>& inputs,
                              std::index_sequence<kIndex...>) const {
    std::vector<Tensor> outputs;
    detail::append_tensors(function_(Tensor(inputs[kIndex])...), outputs);
    return outputs;
  }

  Function function_;
  detail::TraceCache traces_;
};

/// Compiles a function of tensors.
template <class Function>
  requires(!detail::ModuleHandle<Function>)
Compiled<Function> compile(Function function, const LoadOptions& options = {}) {
  return {std::move(function), {nullptr, options}};
}

/// Compiles a function that uses `module`, a holder or a `shared_ptr`, and follows its `train`,
/// `eval` and changes of submodules.
template <detail::ModuleHandle Handle, class Function>
  requires(!std::is_same_v<Function, LoadOptions>)
Compiled<Function> compile(const Handle& module, Function function,
                           const LoadOptions& options = {}) {
  return {std::move(function), {detail::owner_of(module), options}};
}

/// Compiles `module->forward`.
template <detail::ModuleHandle Handle>
auto compile(const Handle& module, const LoadOptions& options = {}) {
  return compile(module, [module](auto... inputs) { return module->forward(inputs...); }, options);
}

}  // namespace rush
