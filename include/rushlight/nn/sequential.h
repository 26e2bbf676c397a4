#pragma once

#include <rushlight/nn/any_module.h>
#include <rushlight/nn/cloneable.h>

namespace rush::nn {

/// Calls its modules in order, each on the result of the one before. A module may be given as a
/// holder, a `shared_ptr`, a value or an `AnyModule`.
class SequentialImpl : public Cloneable<SequentialImpl> {
 public:
  using Iterator = std::vector<AnyModule>::iterator;
  using ConstIterator = std::vector<AnyModule>::const_iterator;

  SequentialImpl();
  template <class... Modules>
    requires(std::is_constructible_v<AnyModule, Modules> && ...) &&
            (sizeof...(Modules) > 1 ||
             !(std::is_base_of_v<SequentialImpl, std::decay_t<Modules>> && ...))
  explicit SequentialImpl(Modules&&... modules) : SequentialImpl() {
    (push_back(std::forward<Modules>(modules)), ...);
  }
  explicit SequentialImpl(const OrderedDict<std::string, AnyModule>& modules);
  explicit SequentialImpl(std::initializer_list<NamedAnyModule> modules);

  template <class Result = Tensor, class... Inputs>
  Result forward(Inputs&&... inputs) {
    if constexpr (std::is_same_v<Result(std::decay_t<Inputs>...), Tensor(Tensor)>) {
      return forward_tensor(inputs...);
    } else {
      AnyValue first = module_at(0).any_forward(std::forward<Inputs>(inputs)...);
      return std::move(forward_from(1, std::move(first)).template get<Result>());
    }
  }

  /// Names the module by its position.
  void push_back(AnyModule module);
  void push_back(std::string name, AnyModule module);
  template <class T>
  void push_back(T&& module) {
    push_back(AnyModule(std::forward<T>(module)));
  }
  template <class T>
  void push_back(std::string name, T&& module) {
    push_back(std::move(name), AnyModule(std::forward<T>(module)));
  }
  template <class Container>
  void extend(const Container& modules) {
    // Copied first, as `modules` may be this very list.
    for (AnyModule& module : std::vector<AnyModule>(modules.begin(), modules.end())) {
      push_back(std::move(module));
    }
  }

  size_t size() const noexcept { return modules_.size(); }
  bool is_empty() const noexcept { return modules_.empty(); }
  Iterator begin() { return modules_.begin(); }
  Iterator end() { return modules_.end(); }
  ConstIterator begin() const { return modules_.begin(); }
  ConstIterator end() const { return modules_.end(); }

  template <class T>
  T& at(size_t index) const {
    return module_at(index).get<T>();
  }
  template <class T>
  std::shared_ptr<T> ptr(size_t index) const {
    return module_at(index).ptr<T>();
  }
  std::shared_ptr<Module> ptr(size_t index) const;
  std::shared_ptr<Module> operator[](size_t index) const;

  void reset() override;
  std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const override;
  void pretty_print(std::ostream& stream) const override;

 private:
  const AnyModule& module_at(size_t index) const;
  Tensor forward_tensor(Tensor input) const;
  AnyValue forward_from(size_t first, AnyValue value) const;

  std::vector<AnyModule> modules_;
};

class Sequential : public ModuleHolder<SequentialImpl> {
 public:
  using ModuleHolder::ModuleHolder;
  using Impl = SequentialImpl;

  Sequential();
  Sequential(std::initializer_list<NamedAnyModule> modules);
};

/// Makes a module of a function, as in `Functional(rush::relu)`. Further arguments are passed to
/// the function after the input.
class FunctionalImpl : public Cloneable<FunctionalImpl> {
 public:
  using Function = std::function<Tensor(Tensor)>;

  explicit FunctionalImpl(Function function);
  template <class Callable, class... Args>
    requires(sizeof...(Args) > 0)
  explicit FunctionalImpl(Callable function, Args... arguments)
      : FunctionalImpl([=](Tensor input) mutable { return function(input, arguments...); }) {}

  Tensor forward(const Tensor& input);
  Tensor operator()(const Tensor& input) { return forward(input); }

  void reset() override;
  bool is_serializable() const override;
  void pretty_print(std::ostream& stream) const override;

 private:
  Function function_;
};
RUSH_MODULE(Functional);

}  // namespace rush::nn
