#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <rushlight/nn/module_holder.h>
#include <rushlight/ordered_dict.h>
#include <rushlight/tensor.h>

namespace rush::nn {
namespace detail {
class CloneableModule;
}

/// A tree of named parameters, buffers and submodules. Derive from it, register those in the
/// constructor, and add a `forward` method of any signature.
class Module : public std::enable_shared_from_this<Module> {
 public:
  using ModuleApplyFunction = std::function<void(Module&)>;
  using ConstModuleApplyFunction = std::function<void(const Module&)>;
  using NamedModuleApplyFunction = std::function<void(const std::string&, Module&)>;
  using ConstNamedModuleApplyFunction = std::function<void(const std::string&, const Module&)>;
  using ModulePointerApplyFunction = std::function<void(const std::shared_ptr<Module>&)>;
  using NamedModulePointerApplyFunction =
      std::function<void(const std::string&, const std::shared_ptr<Module>&)>;

  Module();
  explicit Module(std::string name);
  /// A copy shares the tensors and submodules. See `clone`.
  Module(const Module&);
  Module(Module&&) noexcept;
  Module& operator=(const Module&);
  Module& operator=(Module&&) noexcept;
  virtual ~Module();

  /// The name given to the constructor, or else that of the class.
  const std::string& name() const noexcept;

  // A name is not empty, has no dot, and is used once. An undefined tensor only reserves it.

  Tensor& register_parameter(std::string name, Tensor tensor, bool requires_grad = true);
  /// A buffer is saved and moved with the parameters, but not trained.
  Tensor& register_buffer(std::string name, Tensor tensor);
  template <class T>
  std::shared_ptr<T> register_module(std::string name, std::shared_ptr<T> module) {
    add_child(std::move(name), module);
    return module;
  }
  template <class T>
  std::shared_ptr<T> register_module(std::string name, const ModuleHolder<T>& holder) {
    add_child(std::move(name), holder.untyped_ptr());
    return holder.ptr();
  }
  /// Assign the result to the member that `forward` uses, too.
  template <class T>
  std::shared_ptr<T> replace_module(const std::string& name, std::shared_ptr<T> module) {
    replace_child(name, module);
    return module;
  }
  template <class T>
  std::shared_ptr<T> replace_module(const std::string& name, const ModuleHolder<T>& holder) {
    return replace_module(name, holder.ptr());
  }
  void unregister_module(const std::string& name);

  /// A tensor that has several names is listed once.
  std::vector<Tensor> parameters(bool recurse = true) const;
  std::vector<Tensor> buffers(bool recurse = true) const;
  /// Names are paths, such as "layers.0.weight". A tensor is listed under each of its names.
  OrderedDict<std::string, Tensor> named_parameters(bool recurse = true) const;
  OrderedDict<std::string, Tensor> named_buffers(bool recurse = true) const;
  /// The parameters and buffers themselves, with the names and order of Python's `state_dict()`.
  NamedTensors state_dict() const;

  std::vector<std::shared_ptr<Module>> children() const;
  OrderedDict<std::string, std::shared_ptr<Module>> named_children() const;
  /// The whole tree, parents first. To include itself, a module must be owned by a `shared_ptr`.
  std::vector<std::shared_ptr<Module>> modules(bool include_self = true) const;
  OrderedDict<std::string, std::shared_ptr<Module>> named_modules(
      const std::string& name_prefix = {}, bool include_self = true) const;

  /// Calls `function` on the whole tree, parents first.
  void apply(const ModuleApplyFunction& function);
  void apply(const ConstModuleApplyFunction& function) const;
  void apply(const ModulePointerApplyFunction& function) const;
  void apply(const NamedModuleApplyFunction& function, const std::string& name_prefix = {});
  void apply(const ConstNamedModuleApplyFunction& function,
             const std::string& name_prefix = {}) const;
  void apply(const NamedModulePointerApplyFunction& function,
             const std::string& name_prefix = {}) const;

  /// This module as a `T`, which names a module or its holder; null if it is none.
  template <class T>
  auto* as() noexcept {
    if constexpr (detail::Holder<T>) {
      return as<typename T::ContainedType>();
    } else {
      return dynamic_cast<T*>(this);
    }
  }
  template <class T>
  const auto* as() const noexcept {
    return const_cast<Module*>(this)->as<T>();
  }

  virtual void train(bool on = true);
  void eval();
  virtual bool is_training() const noexcept;
  virtual void zero_grad(bool set_to_none = true);

  /// Converts parameters, their gradients and buffers in place. Integers and bools keep their
  /// dtype.
  virtual void to(Device device, ScalarType dtype, bool non_blocking = false);
  virtual void to(ScalarType dtype, bool non_blocking = false);
  virtual void to(Device device, bool non_blocking = false);

  /// A copy that shares nothing. It throws unless the class derives from `Cloneable`.
  virtual std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const;

  virtual void save(serialize::OutputArchive& archive) const;
  virtual void load(serialize::InputArchive& archive);
  /// Whether its parent's `save` and `load` visit it.
  virtual bool is_serializable() const;

  /// Prints this module's own line. `<<` prints the whole tree.
  virtual void pretty_print(std::ostream& stream) const;

 protected:
  OrderedDict<std::string, Tensor> parameters_;

 private:
  friend class detail::CloneableModule;
  friend std::ostream& operator<<(std::ostream& stream, const Module& module);

  void add_child(std::string name, std::shared_ptr<Module> module);
  void replace_child(const std::string& name, std::shared_ptr<Module> module);
  void visit_descendants(const NamedModulePointerApplyFunction& visit,
                         const std::string& prefix) const;
  void convert_own_tensors(std::optional<Device> device, std::optional<ScalarType> dtype);
  void print_tree(std::ostream& stream, const std::string& indent) const;
  std::shared_ptr<Module> shared_self() const;

  OrderedDict<std::string, Tensor> buffers_;
  OrderedDict<std::string, std::shared_ptr<Module>> children_;
  std::optional<std::string> name_;
  bool is_training_ = true;
};

std::ostream& operator<<(std::ostream& stream, const Module& module);
serialize::OutputArchive& operator<<(serialize::OutputArchive& archive,
                                     const std::shared_ptr<Module>& module);
serialize::InputArchive& operator>>(serialize::InputArchive& archive,
                                    const std::shared_ptr<Module>& module);

}  // namespace rush::nn
