#include <algorithm>
#include <ostream>

#include <rushlight/nn/containers.h>
#include <rushlight/nn/sequential.h>

#include "core/check.h"
#include "nn/class_name.h"

namespace rush::nn {
namespace {

void check_position(const char* container, size_t index, size_t size) {
  check<IndexError>(index < size, "there is no item {} in a {} of {}", index, container, size);
}

}  // namespace

void AnyValue::throw_not_a(const std::type_info& asked) const {
  fail<TypeError>("expected an argument or result of forward() of the type {}, but it is a {}",
                  class_name(asked), class_name(type_info()));
}

void detail::throw_not_a(const Module& module, const std::type_info& asked) {
  fail<TypeError>("expected a module of the class {}, but it is a {}", class_name(asked),
                  class_name(typeid(module)));
}

void detail::throw_argument_count(const Module& module, size_t given, size_t most) {
  fail<TypeError>("forward() of {} was given {} arguments, but takes {} {}", module.name(), given,
                  given > most ? "at most" : "more, up to", most);
}

std::shared_ptr<Module> AnyModule::ptr() const {
  check(!is_empty(), "this AnyModule is empty: assign it a module first");
  return module_;
}

const std::type_info& AnyModule::type_info() const {
  const Module& module = *ptr();
  return typeid(module);
}

AnyModule AnyModule::clone(std::optional<Device> device) const {
  AnyModule copy = *this;
  if (!is_empty()) copy.hold_clone(module_->clone(device));
  return copy;
}

void AnyModule::hold_clone(std::shared_ptr<Module> clone) {
  const Module& module = *clone;
  check<TypeError>(typeid(module) == type_info(),
                   "cannot clone {0}: its clone() gives a {1}. Derive it from Cloneable<{0}>",
                   class_name(type_info()), class_name(typeid(module)));
  module_ = std::move(clone);
}

AnyValue AnyModule::call(AnyValue* arguments, size_t count) const {
  Module& module = *ptr();
  if (calls_.on_values != nullptr) return calls_.on_values(module, arguments, count);
  if (count != 1) detail::throw_argument_count(module, count, 1);
  return AnyValue(calls_.on_tensor(module, arguments[0].get<Tensor>()));
}

SequentialImpl::SequentialImpl() = default;

SequentialImpl::SequentialImpl(const OrderedDict<std::string, AnyModule>& modules) {
  for (const auto& item : modules) push_back(item.key(), *item);
}

SequentialImpl::SequentialImpl(std::initializer_list<NamedAnyModule> modules) {
  for (const NamedAnyModule& item : modules) push_back(item.name(), item.module());
}

void SequentialImpl::push_back(AnyModule module) {
  push_back(std::to_string(size()), std::move(module));
}

void SequentialImpl::push_back(std::string name, AnyModule module) {
  register_module(std::move(name), module.ptr());
  modules_.push_back(std::move(module));
}

const AnyModule& SequentialImpl::module_at(size_t index) const {
  check_position("Sequential", index, size());
  return modules_[index];
}

Tensor SequentialImpl::forward_tensor(Tensor input) const {
  for (size_t i = 0; i < size(); ++i) {
    const AnyModule& module = modules_[i];
    if (module.calls_.on_tensor == nullptr) {
      return forward_from(i, AnyValue(std::move(input))).get<Tensor>();
    }
    input = module.calls_.on_tensor(*module.module_, input);
  }
  return input;
}

AnyValue SequentialImpl::forward_from(size_t first, AnyValue value) const {
  for (size_t i = first; i < size(); ++i) value = modules_[i].call(&value, 1);
  return value;
}

std::shared_ptr<Module> SequentialImpl::ptr(size_t index) const { return module_at(index).ptr(); }

std::shared_ptr<Module> SequentialImpl::operator[](size_t index) const { return ptr(index); }

void SequentialImpl::reset() {}

std::shared_ptr<Module> SequentialImpl::clone(const std::optional<Device>& device) const {
  const std::shared_ptr<Module> copy = clone_contents(device);
  const std::vector<std::shared_ptr<Module>> originals = children();
  const std::vector<std::shared_ptr<Module>> clones = copy->children();
  for (AnyModule& module : copy->as<SequentialImpl>()->modules_) {
    const auto found = std::find(originals.begin(), originals.end(), module.ptr());
    module.hold_clone(found != originals.end() ? clones[found - originals.begin()]
                                               : module.ptr()->clone(device));
  }
  return copy;
}

void SequentialImpl::pretty_print(std::ostream& stream) const { stream << "torch::nn::Sequential"; }

Sequential::Sequential() = default;

Sequential::Sequential(std::initializer_list<NamedAnyModule> modules)
    : ModuleHolder(std::make_shared<SequentialImpl>(modules)) {}

FunctionalImpl::FunctionalImpl(Function function) : function_(std::move(function)) {
  check<ValueError>(function_ != nullptr, "Functional needs a function, but got a null one");
}

Tensor FunctionalImpl::forward(const Tensor& input) { return function_(input); }

void FunctionalImpl::reset() {}

bool FunctionalImpl::is_serializable() const { return false; }

void FunctionalImpl::pretty_print(std::ostream& stream) const {
  stream << "torch::nn::Functional()";
}

ModuleListImpl::ModuleListImpl() = default;

void ModuleListImpl::insert_module(size_t index, std::shared_ptr<Module> module) {
  check<IndexError>(index <= size(), "cannot insert at {} in a ModuleList of {}", index, size());
  register_module(std::to_string(size()), module);
  modules_.insert(modules_.begin() + index, std::move(module));
  for (size_t i = index; i < size(); ++i) replace_module(std::to_string(i), modules_[i]);
}

std::shared_ptr<Module> ModuleListImpl::ptr(size_t index) const {
  check_position("ModuleList", index, size());
  return modules_[index];
}

std::shared_ptr<Module> ModuleListImpl::operator[](size_t index) const { return ptr(index); }

void ModuleListImpl::reset() {}

std::shared_ptr<Module> ModuleListImpl::clone(const std::optional<Device>& device) const {
  const std::shared_ptr<Module> copy = clone_contents(device);
  copy->as<ModuleListImpl>()->modules_ = copy->children();
  return copy;
}

void ModuleListImpl::pretty_print(std::ostream& stream) const { stream << "torch::nn::ModuleList"; }

ModuleDictImpl::ModuleDictImpl() : modules_("Submodule") {}

ModuleDictImpl::ModuleDictImpl(const Pairs& modules) : ModuleDictImpl() { update(modules); }

ModuleDictImpl::ModuleDictImpl(const Dict& modules) : ModuleDictImpl() { update(modules); }

void ModuleDictImpl::set(const std::string& key, const std::shared_ptr<Module>& module) {
  if (contains(key)) {
    modules_[key] = replace_module(key, module);
  } else {
    modules_.insert(key, register_module(key, module));
  }
}

void ModuleDictImpl::update(const Pairs& modules) {
  for (const auto& [key, module] : modules) set(key, module);
}

std::shared_ptr<Module> ModuleDictImpl::pop(const std::string& key) {
  const std::shared_ptr<Module> module = modules_[key];
  unregister_module(key);
  modules_.erase(key);
  return module;
}

void ModuleDictImpl::clear() {
  for (const std::string& key : keys()) pop(key);
}

size_t ModuleDictImpl::size() const noexcept { return modules_.size(); }

bool ModuleDictImpl::empty() const noexcept { return modules_.is_empty(); }

bool ModuleDictImpl::contains(const std::string& key) const noexcept {
  return modules_.contains(key);
}

ModuleDictImpl::Pairs ModuleDictImpl::items() const { return modules_.pairs(); }

std::vector<std::string> ModuleDictImpl::keys() const { return modules_.keys(); }

std::vector<std::shared_ptr<Module>> ModuleDictImpl::values() const { return modules_.values(); }

std::shared_ptr<Module> ModuleDictImpl::operator[](const std::string& key) const {
  return modules_[key];
}

void ModuleDictImpl::reset() {}

std::shared_ptr<Module> ModuleDictImpl::clone(const std::optional<Device>& device) const {
  const std::shared_ptr<Module> copy = clone_contents(device);
  copy->as<ModuleDictImpl>()->modules_ = copy->named_children();
  return copy;
}

void ModuleDictImpl::pretty_print(std::ostream& stream) const { stream << "torch::nn::ModuleDict"; }

namespace detail {

void ParameterContainer::reset() {}

std::shared_ptr<Module> ParameterContainer::clone(const std::optional<Device>& device) const {
  return clone_contents(device);
}

void ParameterContainer::print_as(std::ostream& stream, const char* name) const {
  stream << "torch::nn::" << name << "(\n";
  for (const auto& item : parameters_) {
    stream << '(' << item.key() << "): Parameter containing: [" << toString(item->dtype())
           << " of size " << item->sizes() << "]\n";
  }
  stream << ')';
}

}  // namespace detail

void ParameterListImpl::append(const Tensor& parameter) {
  register_parameter(std::to_string(size()), parameter, parameter.requires_grad());
}

void ParameterListImpl::append(const OrderedDict<std::string, Tensor>::Item& item) {
  append(*item);
}

Tensor& ParameterListImpl::at(size_t index) {
  check_position("ParameterList", index, size());
  return *parameters_[index];
}

const Tensor& ParameterListImpl::at(size_t index) const {
  return const_cast<ParameterListImpl*>(this)->at(index);
}

void ParameterListImpl::pretty_print(std::ostream& stream) const {
  print_as(stream, "ParameterList");
}

ParameterDictImpl::ParameterDictImpl(const OrderedDict<std::string, Tensor>& parameters) {
  update(parameters);
}

Tensor& ParameterDictImpl::insert(const std::string& key, const Tensor& parameter) {
  return register_parameter(key, parameter, parameter.requires_grad());
}

void ParameterDictImpl::set(const std::string& key, const Tensor& parameter) {
  if (contains(key)) {
    get(key) = parameter;
  } else {
    insert(key, parameter);
  }
}

Tensor ParameterDictImpl::pop(const std::string& key) {
  const Tensor parameter = get(key);
  parameters_.erase(key);
  return parameter;
}

void ParameterDictImpl::clear() { parameters_.clear(); }

bool ParameterDictImpl::contains(const std::string& key) const noexcept {
  return parameters_.contains(key);
}

std::vector<std::string> ParameterDictImpl::keys() const { return parameters_.keys(); }

std::vector<Tensor> ParameterDictImpl::values() const { return parameters_.values(); }

Tensor& ParameterDictImpl::get(const std::string& key) { return parameters_[key]; }

const Tensor& ParameterDictImpl::get(const std::string& key) const { return parameters_[key]; }

void ParameterDictImpl::pretty_print(std::ostream& stream) const {
  print_as(stream, "ParameterDict");
}

}  // namespace rush::nn
