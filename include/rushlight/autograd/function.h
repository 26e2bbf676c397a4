#pragma once

// A function with a derivative of your own:
//
//   struct Square : Function<Square> {
//     static Tensor forward(AutogradContext* ctx, const Tensor& x) {
//       ctx->save_for_backward({x});
//       return x * x;
//     }
//     static variable_list backward(AutogradContext* ctx, variable_list grads) {
//       return {2 * ctx->get_saved_variables()[0] * grads[0]};
//     }
//   };
//   Tensor y = Square::apply(x);

#include <map>
#include <typeinfo>

#include <rushlight/autograd/backward.h>
#include <rushlight/detail/function_ref.h>
#include <rushlight/variant.h>

namespace rush::autograd {

class FunctionStep;

/// What a `Function`'s `forward` leaves for its `backward`.
class AutogradContext {
 public:
  /// For anything but the inputs and results, which go to `save_for_backward`.
  std::map<std::string, Variant> saved_data;

  /// Unlike `saved_data`, this notices if a tensor is written before the backward pass.
  void save_for_backward(variable_list tensors);
  variable_list get_saved_variables() const;

  /// Declares the inputs that `forward` wrote to. It must return them.
  void mark_dirty(const variable_list& inputs);
  void mark_non_differentiable(const variable_list& results);
  /// Whether `backward` gets zeros, as by default, or an undefined tensor for an unused result.
  void set_materialize_grads(bool materialize);

  /// Whether `backward` has to find a gradient. `index` counts only the tensors among the inputs.
  bool needs_input_grad(size_t index) const;

 private:
  friend class FunctionStep;
  explicit AutogradContext(FunctionStep& step) : step_(&step) {}

  FunctionStep* step_;
};

}  // namespace rush::autograd

namespace rush::detail {

/// One call of a `Function`.
struct FunctionCall {
  using Context = autograd::AutogradContext;

  /// A name, or what `typeid` gives for one.
  std::string name;
  /// One for each gradient that `backward` returns; none for an argument that is no tensor.
  std::vector<std::optional<Tensor>> inputs;
  std::function<std::vector<Tensor>(Context*, std::vector<Tensor>)> backward;

  template <class Argument>
  void add(const Argument& argument) {
    if constexpr (std::is_base_of_v<Tensor, Argument> ||
                  std::is_same_v<Argument, std::optional<Tensor>>) {
      inputs.emplace_back(argument);
    } else if constexpr (std::is_same_v<Argument, TensorList> ||
                         std::is_same_v<Argument, std::vector<Tensor>>) {
      inputs.insert(inputs.end(), argument.begin(), argument.end());
    } else {
      inputs.emplace_back();
    }
  }

  /// Calls `forward` with gradients off, and gives its results a history.
  std::vector<Tensor> run(FunctionRef<std::vector<Tensor>(Context*)> forward) &&;
};

}  // namespace rush::detail

namespace rush::autograd {

/// `Derived::forward` returns a tensor or a `variable_list`. `Derived::backward` returns a gradient
/// for each argument of `forward`, or each tensor of a list: undefined where there is none.
template <class Derived>
struct Function {
  template <class... Arguments>
  static auto apply(Arguments&&... arguments) {
    using Result = decltype(Derived::forward(nullptr, std::forward<Arguments>(arguments)...));
    rush::detail::FunctionCall call{typeid(Derived).name(), {}, &Derived::backward};
    (call.add(arguments), ...);
    variable_list results = std::move(call).run([&](AutogradContext* context) {
      return variable_list{Derived::forward(context, std::forward<Arguments>(arguments)...)};
    });
    if constexpr (std::is_same_v<std::remove_cvref_t<Result>, Tensor>) {
      return Tensor(std::move(results[0]));
    } else {
      return results;
    }
  }
};

}  // namespace rush::autograd
