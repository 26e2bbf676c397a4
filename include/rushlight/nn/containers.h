#pragma once

// Lists and dictionaries that register what they hold. None has a `forward`.

#include <rushlight/nn/any_module.h>
#include <rushlight/nn/cloneable.h>

namespace rush::nn {
namespace detail {

/// From a holder, a `shared_ptr` or a module by value.
template <class T>
std::shared_ptr<Module> shared_module(T&& module) {
  if constexpr (Holder<T>) {
    return module.untyped_ptr();
  } else if constexpr (ModuleClass<T>) {
    return adopt(new std::remove_cvref_t<T>(std::forward<T>(module)));
  } else {
    return std::forward<T>(module);
  }
}

}  // namespace detail

class ModuleListImpl : public Cloneable<ModuleListImpl> {
 public:
  using Iterator = std::vector<std::shared_ptr<Module>>::iterator;
  using ConstIterator = std::vector<std::shared_ptr<Module>>::const_iterator;

  ModuleListImpl();
  template <class... Modules>
    requires(sizeof...(Modules) > 1 ||
             !(std::is_base_of_v<ModuleListImpl, std::decay_t<Modules>> && ...))
  explicit ModuleListImpl(Modules&&... modules) : ModuleListImpl() {
    (push_back(std::forward<Modules>(modules)), ...);
  }

  template <class T>
  void insert(size_t index, T&& module) {
    insert_module(index, detail::shared_module(std::forward<T>(module)));
  }
  template <class T>
  void push_back(T&& module) {
    insert(size(), std::forward<T>(module));
  }
  template <class Container>
  void extend(const Container& modules) {
    // Copied first, as `modules` may be this very list.
    for (const auto& module : std::vector(modules.begin(), modules.end())) push_back(module);
  }

  size_t size() const noexcept { return modules_.size(); }
  bool is_empty() const noexcept { return modules_.empty(); }
  Iterator begin() { return modules_.begin(); }
  Iterator end() { return modules_.end(); }
  ConstIterator begin() const { return modules_.begin(); }
  ConstIterator end() const { return modules_.end(); }

  template <class T>
  T& at(size_t index) const {
    return detail::checked_cast<T>(*ptr(index));
  }
  /// Null if the module is no `T`.
  template <class T>
  std::shared_ptr<T> ptr(size_t index) const {
    return std::dynamic_pointer_cast<T>(ptr(index));
  }
  std::shared_ptr<Module> ptr(size_t index) const;
  std::shared_ptr<Module> operator[](size_t index) const;

  void reset() override;
  std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const override;
  void pretty_print(std::ostream& stream) const override;

 private:
  void insert_module(size_t index, std::shared_ptr<Module> module);

  std::vector<std::shared_ptr<Module>> modules_;
};
RUSH_MODULE(ModuleList);

class ModuleDictImpl : public Cloneable<ModuleDictImpl> {
  using Dict = OrderedDict<std::string, std::shared_ptr<Module>>;
  using Pairs = std::vector<std::pair<std::string, std::shared_ptr<Module>>>;

 public:
  using Iterator = Dict::Iterator;
  using ConstIterator = Dict::ConstIterator;

  ModuleDictImpl();
  explicit ModuleDictImpl(const Pairs& modules);
  explicit ModuleDictImpl(const Dict& modules);

  /// Adds modules, or replaces those of the same names.
  void update(const Pairs& modules);
  template <class Container>
  void update(const Container& modules) {
    for (const auto& item : modules) set(item.key(), item.value());
  }
  std::shared_ptr<Module> pop(const std::string& key);
  void clear();

  size_t size() const noexcept;
  bool empty() const noexcept;
  bool contains(const std::string& key) const noexcept;
  Pairs items() const;
  std::vector<std::string> keys() const;
  std::vector<std::shared_ptr<Module>> values() const;
  Iterator begin() { return modules_.begin(); }
  Iterator end() { return modules_.end(); }
  ConstIterator begin() const { return modules_.begin(); }
  ConstIterator end() const { return modules_.end(); }

  std::shared_ptr<Module> operator[](const std::string& key) const;
  template <class T>
  T& at(const std::string& key) const {
    return detail::checked_cast<T>(*(*this)[key]);
  }

  void reset() override;
  std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const override;
  void pretty_print(std::ostream& stream) const override;

 private:
  void set(const std::string& key, const std::shared_ptr<Module>& module);

  Dict modules_;
};
RUSH_MODULE(ModuleDict);

namespace detail {

/// Each tensor keeps its `requires_grad`.
class ParameterContainer : public CloneableModule {
 public:
  using Iterator = OrderedDict<std::string, Tensor>::Iterator;
  using ConstIterator = OrderedDict<std::string, Tensor>::ConstIterator;

  size_t size() const noexcept { return parameters_.size(); }
  Iterator begin() { return parameters_.begin(); }
  Iterator end() { return parameters_.end(); }
  ConstIterator begin() const { return parameters_.begin(); }
  ConstIterator end() const { return parameters_.end(); }

  void reset() override;
  std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const override;

 protected:
  void print_as(std::ostream& stream, const char* name) const;
};

}  // namespace detail

class ParameterListImpl : public Cloneable<ParameterListImpl, detail::ParameterContainer> {
 public:
  template <std::convertible_to<Tensor>... Tensors>
  explicit ParameterListImpl(const Tensors&... parameters) {
    (append(parameters), ...);
  }

  void append(const Tensor& parameter);
  void append(const OrderedDict<std::string, Tensor>::Item& item);
  template <class Container>
  void extend(const Container& parameters) {
    // Copied first, as `parameters` may be this very list.
    for (const auto& item : std::vector(parameters.begin(), parameters.end())) append(item);
  }
  template <class Container>
  ParameterListImpl& operator+=(const Container& parameters) {
    extend(parameters);
    return *this;
  }

  bool is_empty() const noexcept { return size() == 0; }
  Tensor& at(size_t index);
  const Tensor& at(size_t index) const;
  Tensor& operator[](size_t index) { return at(index); }
  const Tensor& operator[](size_t index) const { return at(index); }

  void pretty_print(std::ostream& stream) const override;
};
RUSH_MODULE(ParameterList);

class ParameterDictImpl : public Cloneable<ParameterDictImpl, detail::ParameterContainer> {
 public:
  ParameterDictImpl() = default;
  explicit ParameterDictImpl(const OrderedDict<std::string, Tensor>& parameters);

  Tensor& insert(const std::string& key, const Tensor& parameter);
  /// Adds parameters, or replaces those of the same names.
  template <class Container>
  void update(const Container& parameters) {
    for (const auto& item : parameters) set(item.key(), item.value());
  }
  Tensor pop(const std::string& key);
  void clear();

  bool empty() const noexcept { return size() == 0; }
  bool contains(const std::string& key) const noexcept;
  std::vector<std::string> keys() const;
  std::vector<Tensor> values() const;
  Tensor& get(const std::string& key);
  const Tensor& get(const std::string& key) const;
  Tensor& operator[](const std::string& key) { return get(key); }
  const Tensor& operator[](const std::string& key) const { return get(key); }

  void pretty_print(std::ostream& stream) const override;

 private:
  void set(const std::string& key, const Tensor& parameter);
};
RUSH_MODULE(ParameterDict);

}  // namespace rush::nn
