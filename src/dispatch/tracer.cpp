#include "dispatch/tracer.h"

#include <utility>

#include "core/make_tensor.h"

namespace rush {
namespace {

thread_local Tracer* innermost = nullptr;

// A factory that is given no device would make a CPU tensor, so None is replaced too.
Stack redirect_to_meta(const Operator& op, Stack& arguments) {
  const Schema& schema = op.schema();
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (schema.arguments[i].type.base == ArgumentType::Base::Device) arguments[i] = Device(kMeta);
  }
  return op.call_below(Layer::Tracer, arguments);
}

// A handle of its own, since `squeeze_` or `resize_` may change the caller's afterwards.
TensorBase snapshot(const TensorBase& tensor) {
  return tensor.defined() && tensor.is_meta() ? make_view(tensor, ViewSpec::of(tensor)) : tensor;
}

IValue snapshot(const IValue& argument) {
  if (argument.is_tensor()) return snapshot(argument.to_tensor());
  if (argument.kind() != IValue::Kind::TensorList) return argument;
  std::vector<TensorBase> tensors;
  for (const TensorBase& tensor : argument.tensors()) tensors.push_back(snapshot(tensor));
  return ArrayRef<TensorBase>(tensors);
}

}  // namespace

Tracer::Tracer(DeviceType target) : target_(target), outer_(std::exchange(innermost, this)) {
  set_layer_handler(Layer::Tracer, redirect_to_meta);
}

Tracer::~Tracer() { innermost = outer_; }

Tracer* Tracer::current() { return innermost; }

void Tracer::record(Launch launch) {
  for (IValue& argument : launch.arguments) argument = snapshot(argument);
  for (TensorBase& output : launch.outputs) output = snapshot(output);
  launches_.push_back(std::move(launch));
}

std::vector<Launch> Tracer::take_launches() { return std::exchange(launches_, {}); }

}  // namespace rush
