#include "ops/glue.h"

#include <bit>

#include "core/check.h"
#include "core/meta_memory.h"
#include "core/visit_dtype.h"
#include "dispatch/tracer.h"
#include "dispatch/view_base.h"

namespace rush::glue {

const Tensor& or_undefined(const std::optional<Tensor>& tensor) {
  static const Tensor kUndefined;
  return tensor ? *tensor : kUndefined;
}

LayerBits layers_of(ArrayRef<TensorBase> tensors) {
  LayerBits layers = 0;
  for (const TensorBase& tensor : tensors) layers |= layers_of(tensor);
  return layers;
}

DtypeSet dtypes_of(ArrayRef<TensorBase> tensors) {
  DtypeSet dtypes = 0;
  for (const TensorBase& tensor : tensors) dtypes |= dtypes_of(tensor);
  return dtypes;
}

void fail_for_dtypes(DtypeSet unsupported) {
  check<NotImplementedError>(unsupported != kComplexDtypes, "complex numbers are not supported");
  fail_unsupported_dtype(static_cast<ScalarType>(std::countr_zero(unsupported)));
}

CommonDevice& CommonDevice::add(ArrayRef<TensorBase> tensors) {
  for (const TensorBase& tensor : tensors) add(tensor);
  return *this;
}

CommonDevice& CommonDevice::add(Device device) {
  if (device_.is_cpu()) device_ = device;
  if (device_ != device && !allow_mixed_) fail_mixed(device);
  return *this;
}

void CommonDevice::fail_mixed(Device other) const {
  fail("expected all tensors on one device, but got {} and {}. Move them with to().", device_,
       other);
}

void ArgumentRef::append(Stack& stack, IValue value) { stack.push_back(std::move(value)); }

void ArgumentRef::push(Stack& stack, const TensorOptions& options) {
  stack.insert(stack.end(), {options.dtype_opt(), IValue(), options.device_opt(), IValue()});
}

Stack box(Arguments arguments) {
  Stack stack;
  stack.reserve(arguments.size());
  for (const ArgumentRef& argument : arguments) argument.push_onto(stack);
  return stack;
}

InterceptedCall::InterceptedCall(const Operator& op, Arguments arguments)
    : results_(op.call(box(arguments))) {}

InterceptedCall::~InterceptedCall() = default;

std::vector<Tensor> to_tensors(const IValue& value) {
  const ArrayRef<TensorBase> list = value.to_tensor_list();
  return {list.begin(), list.end()};
}

std::optional<Tensor> to_optional_tensor(const IValue& value) {
  if (value.is_none()) return std::nullopt;
  return Tensor(value.to_tensor());
}

TensorOptions to_options(const IValue* values) {
  return TensorOptions()
      .dtype(to_optional<&IValue::to_dtype>(values[0]))
      .device(to_optional<&IValue::to_device>(values[2]));
}

Tensor finish_factory(const IValue& result, TensorOptions options) {
  Tensor tensor(result.to_tensor());
  if (options.requires_grad()) tensor.requires_grad_();
  return tensor;
}

Tensor view_of(const Tensor& self, ViewSpec spec) {
  Tensor view(make_view(self, std::move(spec)));
  tie_to_base(view, self);
  return view;
}

void rethrow_from(const Operator& op) {
  try {
    throw;
  } catch (Error& error) {
    error.set_operator(op.short_name());
    throw;
  }
}

void launch_on_meta(const Operator& op, Arguments arguments,
                    std::initializer_list<TensorBase> outputs) {
  if (Tracer* tracer = Tracer::current()) tracer->record({&op, box(arguments), outputs});
}

DeviceType kernel_device(Device device) {
  if (!device.is_meta()) return device.type();
  if (const Tracer* tracer = Tracer::current()) return tracer->target();
  // A composite may take far more memory than the fused kernel that a real device would run.
  return meta_memory::is_counting() ? kCPU : kMeta;
}

void require_data(Device device) {
  check<DataDependence>(!device.is_meta(),
                        "the result depends on data, and meta tensors have none");
}

}  // namespace rush::glue
