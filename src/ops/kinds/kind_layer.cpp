// Gives kernels plain tensors in place of conjugated, negated and zero ones, and hands calls on
// nested and quantized tensors to their kind.

#include <vector>

#include "core/check.h"
#include "core/make_tensor.h"
#include "dispatch/user_kernels.h"
#include "ops/kinds/tensor_kind.h"
#include "ops/kinds/zero_arithmetic.h"

namespace rush {
namespace {

TensorBase call(std::string_view name, Stack arguments) {
  return get_operator(name).call(std::move(arguments))[0].to_tensor();
}

// Both signs are their own inverse, so this turns elements into values, and values into elements.
TensorBase apply_signs(TensorBase plain, const TensorBase& lazy) {
  if (lazy.is_conj()) plain = call("aten::conj_physical", {plain});
  return lazy.is_neg() ? call("aten::neg", {plain}) : plain;
}

TensorBase values_of(const TensorBase& tensor) {
  if (!is_lazy(tensor)) return tensor;
  if (!tensor._is_zerotensor()) return apply_signs(view_with_signs(tensor, {}), tensor);
  const TensorBase zero = call("aten::zeros", {IntArrayRef(), tensor.dtype(), {}, tensor.device()});
  return call("aten::expand", {zero, tensor.sizes()});
}

void write_back(const TensorBase& target, const TensorBase& values) {
  if (target.sizes() != values.sizes()) resize_tensor(target, values.sizes(), values.strides());
  call("aten::copy_", {view_with_signs(target, {}), apply_signs(values, target)});
}

Stack call_on_values(const Operator& op, Stack& arguments) {
  std::vector<std::pair<TensorBase, TensorBase>> written;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].tensors().empty()) continue;
    const bool is_written = op.schema().arguments[i].is_written;
    std::vector<TensorBase> plain;
    for (const TensorBase& tensor : arguments[i].tensors()) {
      plain.push_back(values_of(tensor));
      if (!is_written || !is_lazy(tensor)) continue;
      check(!tensor._is_zerotensor(), "a zero tensor is immutable. Clone it to write to it.");
      written.emplace_back(tensor, plain.back());
    }
    arguments[i] = arguments[i].is_tensor() ? IValue(plain[0]) : ArrayRef<TensorBase>(plain);
  }
  Stack results = op.call_below(Layer::TensorKind, arguments);
  for (const auto& [target, values] : written) {
    write_back(target, values);
    for (IValue& result : results) {
      if (result.is_tensor() && result.to_tensor().is_same(values)) result = target;
    }
  }
  return results;
}

Stack handle_kinds(const Operator& op, Stack& arguments) try {
  for (const IValue& argument : arguments) {
    for (const TensorBase& tensor : argument.tensors()) {
      // A copy, as the call may replace the arguments.
      if (const auto kind = tensor.defined() ? tensor.impl().kind : nullptr) {
        // The kinds know operators by their short names, which a user's may share.
        check<NotImplementedError>(!is_custom(op),
                                   "a custom operator takes no nested or quantized tensors. Pad or "
                                   "dequantize them first.");
        return kind->call(op, arguments);
      }
    }
  }
  if (const auto result = decided_by_zero_tensor(op, arguments)) return {*result};
  if (op.traits.reads_elements) return call_on_values(op, arguments);
  return op.call_below(Layer::TensorKind, arguments);
} catch (Error& error) {
  error.set_operator(op.short_name());
  throw;
}

void update_layer(detail::TensorImpl& impl) {
  set_layer_handler(Layer::TensorKind, handle_kinds);
  impl.layers &= ~bit_of(Layer::TensorKind);
  if (impl.conjugated || impl.negated || impl.zero || impl.kind != nullptr) {
    impl.layers |= bit_of(Layer::TensorKind);
  }
}

}  // namespace

void attach_kind(const TensorBase& tensor, std::shared_ptr<const KindData> data) {
  tensor.impl().kind = std::move(data);
  update_layer(tensor.impl());
}

TensorBase view_with_signs(const TensorBase& tensor, LazySigns signs) {
  TensorBase view = make_view(tensor, ViewSpec::of(tensor));
  view.impl().conjugated = signs.conjugated;
  view.impl().negated = signs.negated;
  update_layer(view.impl());
  return view;
}

TensorBase make_zero_tensor(IntArrayRef sizes, ScalarType dtype, Device device) {
  TensorBase tensor = make_without_memory(TensorSpec::contiguous(sizes, dtype), device);
  tensor.impl().zero = true;
  update_layer(tensor.impl());
  return tensor;
}

}  // namespace rush
