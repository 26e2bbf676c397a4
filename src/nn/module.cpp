#include <map>
#include <mutex>
#include <ostream>
#include <unordered_set>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/nn/cloneable.h>
#include <rushlight/nn/module.h>

#include "core/check.h"
#include "core/os/call_stack.h"
#include "core/text.h"
#include "nn/class_name.h"

namespace rush::nn {
namespace {

using TensorDict = OrderedDict<std::string, Tensor>;

std::string joined(const std::string& prefix, const std::string& name) {
  return prefix.empty() ? name : prefix + '.' + name;
}

void check_name(const char* kind, const std::string& name) {
  if (!name.empty() && name.find('.') == std::string::npos) return;
  fail<ValueError>("the name of a {} must not be empty or hold a dot, but is {}", kind,
                   rush::quoted(name));
}

void insert_defined(TensorDict& all, const std::string& prefix, const TensorDict& own) {
  for (const auto& item : own) {
    if (item->defined()) all.insert(joined(prefix, item.key()), *item);
  }
}

std::vector<Tensor> distinct(const TensorDict& named) {
  std::unordered_set<const void*> seen;
  std::vector<Tensor> tensors;
  for (const auto& item : named) {
    if (seen.insert(&item->impl()).second) tensors.push_back(*item);
  }
  return tensors;
}

void convert(const Tensor& tensor, std::optional<Device> device, std::optional<ScalarType> dtype) {
  if (!tensor.defined()) return;
  if (!tensor.is_floating_point() && !tensor.is_complex()) dtype.reset();
  const TensorOptions options = TensorOptions().device(device).dtype(dtype);
  const Tensor converted = tensor.to(options);
  if (converted.is_same(tensor)) return;

  const Tensor gradient = tensor.is_leaf() ? tensor.grad() : Tensor();
  if (gradient.defined()) tensor.mutable_grad() = Tensor();
  tensor.set_data(converted);
  if (gradient.defined()) tensor.mutable_grad() = gradient.to(options.dtype(tensor.grad_dtype()));
}

Tensor copy_of(const Tensor& tensor, const std::optional<Device>& device) {
  return device && *device != tensor.device() ? tensor.to(*device) : tensor.clone();
}

template <class Dict>
void check_registered_again(const Module& module, const char* kind, const Dict& original,
                            const Dict& copy) {
  bool same = original.size() == copy.size();
  for (const auto& item : original) same = same && copy.contains(item.key());
  check(same,
        "cannot clone {}: it has {} {}, and reset() registers {} or other names. Register them all "
        "in reset(), and call that from the constructor",
        module.name(), original.size(), kind, copy.size());
}

}  // namespace

const std::string& class_name(const std::type_info& type) {
  static std::mutex mutex;
  static auto& names = *new std::map<std::string, std::string>;
  const std::lock_guard lock(mutex);
  std::string& name = names[type.name()];
  if (name.empty()) {
    name = os::demangle(type.name());
    // Programs choose initialisers by comparing names with libtorch's.
    if (name.starts_with("rush::nn::")) name.replace(0, 4, "torch");
    if (name.ends_with("ImplOf<void>")) name.erase(name.rfind("Of<"));
  }
  return name;
}

Module::Module() : parameters_("Parameter"), buffers_("Buffer"), children_("Submodule") {}
Module::Module(std::string name) : Module() { name_ = std::move(name); }
Module::Module(const Module&) = default;
Module::Module(Module&&) noexcept = default;
Module& Module::operator=(const Module&) = default;
Module& Module::operator=(Module&&) noexcept = default;
Module::~Module() = default;

const std::string& Module::name() const noexcept {
  return name_ ? *name_ : class_name(typeid(*this));
}

Tensor& Module::register_parameter(std::string name, Tensor tensor, bool requires_grad) {
  check_name("parameter", name);
  if (tensor.defined()) tensor.set_requires_grad(requires_grad);
  return parameters_.insert(std::move(name), std::move(tensor));
}

Tensor& Module::register_buffer(std::string name, Tensor tensor) {
  check_name("buffer", name);
  return buffers_.insert(std::move(name), std::move(tensor));
}

void Module::add_child(std::string name, std::shared_ptr<Module> module) {
  check_name("submodule", name);
  check<ValueError>(module != nullptr && module.get() != this,
                    "a submodule can be neither null nor the module itself");
  children_.insert(std::move(name), std::move(module));
}

void Module::replace_child(const std::string& name, std::shared_ptr<Module> module) {
  check<ValueError>(module != nullptr && module.get() != this,
                    "a submodule can be neither null nor the module itself");
  children_[name] = std::move(module);
}

void Module::unregister_module(const std::string& name) { children_.erase(name); }

std::vector<Tensor> Module::parameters(bool recurse) const {
  return distinct(named_parameters(recurse));
}

std::vector<Tensor> Module::buffers(bool recurse) const { return distinct(named_buffers(recurse)); }

TensorDict Module::named_parameters(bool recurse) const {
  TensorDict all("Parameter");
  insert_defined(all, "", parameters_);
  if (!recurse) return all;
  visit_descendants(
      [&](const auto& path, const auto& module) { insert_defined(all, path, module->parameters_); },
      "");
  return all;
}

TensorDict Module::named_buffers(bool recurse) const {
  TensorDict all("Buffer");
  insert_defined(all, "", buffers_);
  if (!recurse) return all;
  visit_descendants(
      [&](const auto& path, const auto& module) { insert_defined(all, path, module->buffers_); },
      "");
  return all;
}

NamedTensors Module::state_dict() const {
  TensorDict all("The name");
  apply([&](const std::string& path, const Module& module) {
    insert_defined(all, path, module.parameters_);
    insert_defined(all, path, module.buffers_);
  });
  return all.pairs();
}

std::vector<std::shared_ptr<Module>> Module::children() const { return children_.values(); }

OrderedDict<std::string, std::shared_ptr<Module>> Module::named_children() const {
  return children_;
}

std::vector<std::shared_ptr<Module>> Module::modules(bool include_self) const {
  return named_modules("", include_self).values();
}

OrderedDict<std::string, std::shared_ptr<Module>> Module::named_modules(
    const std::string& name_prefix, bool include_self) const {
  OrderedDict<std::string, std::shared_ptr<Module>> all("Submodule");
  if (include_self) all.insert(name_prefix, shared_self());
  visit_descendants([&](const auto& path, const auto& module) { all.insert(path, module); },
                    name_prefix);
  return all;
}

void Module::visit_descendants(const NamedModulePointerApplyFunction& visit,
                               const std::string& prefix) const {
  // By position and by value, as `visit` may register or replace submodules.
  for (size_t i = 0; i < children_.size(); ++i) {
    const std::string path = joined(prefix, children_[i].key());
    const std::shared_ptr<Module> child = *children_[i];
    visit(path, child);
    child->visit_descendants(visit, path);
  }
}

std::shared_ptr<Module> Module::shared_self() const {
  std::shared_ptr<Module> self = const_cast<Module*>(this)->weak_from_this().lock();
  check(
      self != nullptr,
      "{} cannot list itself, as no shared_ptr owns it yet. Pass include_self = false, or make it "
      "with a holder or std::make_shared and ask once its constructor has returned",
      name());
  return self;
}

void Module::apply(const ModuleApplyFunction& function) {
  function(*this);
  visit_descendants([&](const auto&, const auto& module) { function(*module); }, "");
}

void Module::apply(const ConstModuleApplyFunction& function) const {
  apply([&](const std::string&, const Module& module) { function(module); });
}

void Module::apply(const ModulePointerApplyFunction& function) const {
  apply([&](const std::string&, const std::shared_ptr<Module>& module) { function(module); });
}

void Module::apply(const NamedModuleApplyFunction& function, const std::string& name_prefix) {
  function(name_prefix, *this);
  visit_descendants([&](const auto& path, const auto& module) { function(path, *module); },
                    name_prefix);
}

void Module::apply(const ConstNamedModuleApplyFunction& function,
                   const std::string& name_prefix) const {
  const_cast<Module*>(this)->apply(NamedModuleApplyFunction(std::cref(function)), name_prefix);
}

void Module::apply(const NamedModulePointerApplyFunction& function,
                   const std::string& name_prefix) const {
  function(name_prefix, shared_self());
  visit_descendants(function, name_prefix);
}

void Module::train(bool on) {
  for (const auto& child : children_) child.value()->train(on);
  is_training_ = on;
}

void Module::eval() { train(false); }

bool Module::is_training() const noexcept { return is_training_; }

void Module::zero_grad(bool set_to_none) {
  for (const auto& child : children_) child.value()->zero_grad(set_to_none);
  for (const auto& parameter : parameters_) {
    if (!parameter->defined() || !parameter->grad().defined()) continue;
    parameter->mutable_grad() = set_to_none ? Tensor() : parameter->grad().detach().zero_();
  }
}

void Module::convert_own_tensors(std::optional<Device> device, std::optional<ScalarType> dtype) {
  const NoGradGuard no_grad;
  for (const auto& parameter : parameters_) convert(*parameter, device, dtype);
  for (const auto& buffer : buffers_) convert(*buffer, device, dtype);
}

void Module::to(Device device, ScalarType dtype, bool non_blocking) {
  for (const auto& child : children_) child.value()->to(device, dtype, non_blocking);
  convert_own_tensors(device, dtype);
}

void Module::to(ScalarType dtype, bool non_blocking) {
  for (const auto& child : children_) child.value()->to(dtype, non_blocking);
  convert_own_tensors(std::nullopt, dtype);
}

void Module::to(Device device, bool non_blocking) {
  for (const auto& child : children_) child.value()->to(device, non_blocking);
  convert_own_tensors(device, std::nullopt);
}

std::shared_ptr<Module> Module::clone(const std::optional<Device>&) const {
  fail<NotImplementedError>("cannot clone {0}: derive it from Cloneable<{0}> rather than Module",
                            name());
}

bool Module::is_serializable() const { return true; }

void Module::pretty_print(std::ostream& stream) const { stream << name(); }

void Module::print_tree(std::ostream& stream, const std::string& indent) const {
  pretty_print(stream);
  if (children_.is_empty()) return;
  stream << "(\n";
  for (const auto& child : children_) {
    stream << indent << "  (" << child.key() << "): ";
    child.value()->print_tree(stream, indent + "  ");
    stream << '\n';
  }
  stream << indent << ')';
}

std::ostream& operator<<(std::ostream& stream, const Module& module) {
  module.print_tree(stream, "");
  return stream;
}

serialize::OutputArchive& operator<<(serialize::OutputArchive& archive,
                                     const std::shared_ptr<Module>& module) {
  check<ValueError>(module != nullptr, "cannot save a null module");
  module->save(archive);
  return archive;
}

serialize::InputArchive& operator>>(serialize::InputArchive& archive,
                                    const std::shared_ptr<Module>& module) {
  check<ValueError>(module != nullptr, "cannot load into a null module: construct it first");
  module->load(archive);
  return archive;
}

namespace detail {

void UntypedHolder::throw_empty() {
  fail("this holder is empty: assign it a module, as in `layer = register_module(\"layer\", ...)`");
}

std::ostream& operator<<(std::ostream& stream, const UntypedHolder& holder) {
  return stream << *holder.untyped_ptr();
}

serialize::OutputArchive& operator<<(serialize::OutputArchive& archive,
                                     const UntypedHolder& holder) {
  return nn::operator<<(archive, holder.untyped_ptr());
}

serialize::InputArchive& operator>>(serialize::InputArchive& archive, const UntypedHolder& holder) {
  return nn::operator>>(archive, holder.untyped_ptr());
}

std::shared_ptr<Module> adopt(Module* module) { return std::shared_ptr<Module>(module); }

// Only `reset` can point the copy's own members at new tensors and submodules. Those are then
// filled in place.
std::shared_ptr<Module> CloneableModule::clone(const std::optional<Device>& device) const {
  const NoGradGuard no_grad;
  const std::shared_ptr<Module> owner = adopt(shallow_copy());
  auto& copy = static_cast<CloneableModule&>(*owner);
  copy.parameters_.clear();
  copy.buffers_.clear();
  copy.children_.clear();
  copy.reset();
  check_registered_again(*this, "parameters", parameters_, copy.parameters_);
  check_registered_again(*this, "buffers", buffers_, copy.buffers_);
  check_registered_again(*this, "submodules", children_, copy.children_);

  for (const auto tensors : {&CloneableModule::parameters_, &CloneableModule::buffers_}) {
    for (const auto& item : this->*tensors) {
      if (item->defined()) (copy.*tensors)[item.key()].set_data(copy_of(*item, device));
    }
  }
  for (const auto& child : children_) {
    const std::shared_ptr<Module> source = child.value()->clone(device);
    auto* target = copy.children_[child.key()]->as<CloneableModule>();
    check(target != nullptr && target->assign_from(*source),
          "cannot clone {}: reset() must make its submodule \"{}\" a {} that is Cloneable", name(),
          child.key(), source->name());
  }
  return owner;
}

std::shared_ptr<Module> CloneableModule::clone_contents(const std::optional<Device>& device) const {
  const NoGradGuard no_grad;
  const std::shared_ptr<Module> copy = adopt(shallow_copy());
  for (TensorDict* tensors : {&copy->parameters_, &copy->buffers_}) {
    for (auto& item : *tensors) {
      if (item->defined()) *item = copy_of(*item, device).requires_grad_(item->requires_grad());
    }
  }
  for (auto& child : copy->children_) *child = child.value()->clone(device);
  return copy;
}

}  // namespace detail
}  // namespace rush::nn
