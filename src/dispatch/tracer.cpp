#include "dispatch/tracer.h"

#include <utility>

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

}  // namespace

Tracer::Tracer(DeviceType target) : target_(target), outer_(std::exchange(innermost, this)) {
  set_layer_handler(Layer::Tracer, redirect_to_meta);
}

Tracer::~Tracer() { innermost = outer_; }

Tracer* Tracer::current() { return innermost; }

}  // namespace rush
