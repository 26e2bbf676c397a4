// `Library` and `call_operator`: between a user's typed functions and boxed operators.

#include <rushlight/library.h>

#include "core/check.h"
#include "core/text.h"
#include "dispatch/registrations.h"

namespace rush {

struct detail::BoxedValues::Items {
  Stack stack;
};

namespace {

std::string joined(const std::vector<std::string>& types) {
  std::string text;
  for (const std::string& type : types) text += (text.empty() ? "" : ", ") + type;
  return '(' + text + ')';
}

// Leaves out what makes no difference to C++.
std::string joined(const std::vector<Argument>& arguments) {
  std::vector<std::string> types;
  types.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    const ArgumentType& type = argument.type;
    types.push_back(describe(ArgumentType{type.base, type.is_list, type.is_optional}));
  }
  return joined(types);
}

UserKernel kernel_for(const Operator& op, detail::BoxedFunction function) {
  const std::string wanted = joined(op.schema().arguments) + " -> " + joined(op.schema().returns);
  const std::string given =
      joined(function.argument_types) + " -> " + joined(function.result_types);
  check<TypeError>(given == wanted, "a function for {} must be {}, but this one is {}",
                   op.full_name(), wanted, given);
  return {.function = [call = std::move(function.call)](const Operator&, ArrayRef<IValue> values) {
    detail::BoxedValues arguments;
    detail::BoxedValues results;
    arguments.items().stack = values.vec();
    call(arguments, results);
    return std::move(results.items().stack);
  }};
}

}  // namespace

Library::Library(std::string_view name_space)
    : registrations_(std::make_unique<Registrations>(name_space)) {}
Library::Library(Library&&) noexcept = default;
Library& Library::operator=(Library&&) noexcept = default;
Library::~Library() = default;

Registrations& Library::registrations() {
  check(registrations_ != nullptr, "this Library was moved from");
  return *registrations_;
}

Library& Library::def(std::string_view schema) {
  registrations().define(schema);
  return *this;
}

Library& Library::add_kernel(std::string_view name, std::optional<DeviceType> device,
                             detail::BoxedFunction function) {
  const Operator& op = registrations().find(name);
  UserKernel kernel = kernel_for(op, std::move(function));
  kernel.scope = device ? UserKernel::Scope::OneDevice : UserKernel::Scope::DevicesWithData;
  kernel.device = device.value_or(kCPU);
  registrations().add_kernel(op, std::move(kernel));
  return *this;
}

Library& Library::add_composite(std::string_view name, detail::BoxedFunction function) {
  const Operator& op = registrations().find(name);
  UserKernel kernel = kernel_for(op, std::move(function));
  kernel.scope = UserKernel::Scope::Composite;
  kernel.is_traceable = true;
  registrations().add_kernel(op, std::move(kernel));
  return *this;
}

Library& Library::add_autograd(std::string_view name, detail::BoxedFunction function) {
  const Operator& op = registrations().find(name);
  check<NotImplementedError>(is_custom(op), "the derivative of the built-in {} cannot be replaced",
                             op.full_name());
  UserKernel kernel = kernel_for(op, std::move(function));
  kernel.scope = UserKernel::Scope::Autograd;
  registrations().add_kernel(op, std::move(kernel));
  return *this;
}

namespace detail {

void call_boxed(std::string_view name, const std::vector<std::string>& result_types,
                BoxedValues& values) {
  check<NotImplementedError>(!is_internal(name), "the operator {} is internal", name);
  const Operator& op = get_operator(name);
  const std::string actual = joined(op.schema().returns);
  const std::string asked = joined(result_types);
  check<TypeError>(result_types.empty() || asked == actual,
                   "{} returns {}, but the call asks for {}", name, actual, asked);
  values.items().stack = op.call(std::move(values.items().stack));
}

BoxedValues::BoxedValues() : items_(std::make_unique<Items>()) {}
BoxedValues::~BoxedValues() = default;

bool BoxedValues::is_none(size_t index) const { return items_->stack[index].is_none(); }
void BoxedValues::push_none() { items_->stack.emplace_back(); }

template <class T>
void BoxedValues::push(const T& value) {
  items_->stack.emplace_back(value);
}

#define RUSH_BOXED_TYPE(Type, getter)               \
  template <>                                       \
  Type BoxedValues::get<Type>(size_t index) const { \
    return items_->stack[index].getter();           \
  }                                                 \
  template void BoxedValues::push<Type>(const Type&)

RUSH_BOXED_TYPE(TensorBase, to_tensor);
RUSH_BOXED_TYPE(Scalar, to_scalar);
RUSH_BOXED_TYPE(bool, to_bool);
RUSH_BOXED_TYPE(int64_t, to_int);
RUSH_BOXED_TYPE(double, to_double);
RUSH_BOXED_TYPE(std::string_view, to_string);
RUSH_BOXED_TYPE(ArrayRef<int64_t>, to_int_list);
RUSH_BOXED_TYPE(ArrayRef<double>, to_double_list);
RUSH_BOXED_TYPE(ArrayRef<TensorBase>, to_tensor_list);
RUSH_BOXED_TYPE(ScalarType, to_dtype);
RUSH_BOXED_TYPE(Device, to_device);
RUSH_BOXED_TYPE(Layout, to_layout);
RUSH_BOXED_TYPE(MemoryFormat, to_memory_format);
RUSH_BOXED_TYPE(Generator, to_generator);

#undef RUSH_BOXED_TYPE

}  // namespace detail
}  // namespace rush
