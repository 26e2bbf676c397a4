#pragma once

// What the generated wrappers are made of. Nothing else includes this.

#include <array>
#include <initializer_list>

#include <rushlight/error.h>
#include <rushlight/tensor.h>

#include "core/dtype_set.h"
#include "core/make_tensor.h"
#include "dispatch/operator.h"
#include "ops/destination.h"

namespace rush::glue {

// A `Tensor` adds no member, so a list of them is a list of bases.
inline ArrayRef<TensorBase> bases(TensorList tensors) {
  static_assert(sizeof(Tensor) == sizeof(TensorBase));
  return ArrayRef<TensorBase>(static_cast<const TensorBase*>(tensors.data()), tensors.size());
}

const Tensor& or_undefined(const std::optional<Tensor>& tensor);

inline LayerBits layers_of(const TensorBase& tensor) {
  return tensor.defined() ? detail::layers_of(tensor.impl()) : 0;
}
LayerBits layers_of(ArrayRef<TensorBase> tensors);

/// The dtypes that an argument brings to a call.
inline DtypeSet dtypes_of(ScalarType dtype) { return dtype_set(dtype); }
inline DtypeSet dtypes_of(const TensorBase& tensor) {
  return tensor.defined() ? dtype_set(tensor.dtype()) : 0;
}
DtypeSet dtypes_of(ArrayRef<TensorBase> tensors);
inline DtypeSet dtypes_of(const Scalar& number) { return number.isComplex() ? kComplexDtypes : 0; }
inline DtypeSet dtypes_of(TensorOptions options) { return dtype_set(options.dtype()); }
template <class T>
DtypeSet dtypes_of(const std::optional<T>& value) {
  return value ? dtypes_of(*value) : 0;
}

[[noreturn, gnu::cold]] void fail_for_dtypes(DtypeSet unsupported);

/// Keeps from a kernel the dtypes that its table entry does not promise.
inline void require_dtypes(DtypeSet given, DtypeSet supported) {
  if ((given & ~supported) != 0) fail_for_dtypes(given & ~supported);
}

/// The device that a call runs on. Tensors must agree on it, apart from 0-d CPU ones.
class CommonDevice {
 public:
  explicit CommonDevice(bool allow_mixed) : allow_mixed_(allow_mixed) {}

  CommonDevice& add(const TensorBase& tensor) {
    if (!tensor.defined()) return *this;
    if (!tensor.is_cpu()) return add(tensor.device());
    needs_cpu_ |= tensor.dim() > 0;
    return *this;
  }
  CommonDevice& add(ArrayRef<TensorBase> tensors);
  CommonDevice& add(Device device);

  Device get() const {
    if (!device_.is_cpu() && needs_cpu_ && !allow_mixed_) fail_mixed(kCPU);
    return device_;
  }

 private:
  [[noreturn]] void fail_mixed(Device other) const;

  Device device_ = kCPU;
  bool needs_cpu_ = false;
  bool allow_mixed_;
};

/// Refers to an argument of any type, and boxes it only if asked. One small function per type
/// replaces the boxing code of every operator.
class ArgumentRef {
 public:
  template <class T>
  ArgumentRef(const T& value)
      : value_(&value), push_([](Stack& stack, const void* erased) {
          push(stack, *static_cast<const T*>(erased));
        }) {}

  void push_onto(Stack& stack) const { push_(stack, value_); }

 private:
  template <class T>
  static void push(Stack& stack, const T& value) {
    append(stack, IValue(value));
  }
  static void push(Stack& stack, const TensorList& tensors) { append(stack, bases(tensors)); }
  static void push(Stack& stack, const std::vector<int64_t>& list) {
    append(stack, IntArrayRef(list));
  }
  static void push(Stack& stack, const std::vector<Tensor>& list) { append(stack, bases(list)); }
  template <class... Results>
  static void push(Stack& stack, const std::tuple<Results...>& results) {
    std::apply([&](const auto&... result) { (push(stack, result), ...); }, results);
  }
  static void push(Stack& stack, const TensorOptions& options);
  static void append(Stack& stack, IValue value);

  const void* value_;
  void (*push_)(Stack&, const void*);
};

using Arguments = std::initializer_list<ArgumentRef>;

Stack box(Arguments arguments);

/// The slow path of a typed call, through the layers that are on.
class InterceptedCall {
 public:
  [[gnu::cold]] InterceptedCall(const Operator& op, Arguments arguments);
  ~InterceptedCall();

  const IValue& operator[](size_t index) const { return results_[index]; }

 private:
  Stack results_;
};

// Unboxing.
std::vector<Tensor> to_tensors(const IValue& value);
std::optional<Tensor> to_optional_tensor(const IValue& value);
/// From dtype, layout, device and pin_memory.
TensorOptions to_options(const IValue* values);

template <size_t N>
std::array<bool, N> to_flags(const IValue& value) {
  std::array<bool, N> flags{};
  for (size_t i = 0; i < N; ++i) flags[i] = value.to_int_list()[i] != 0;
  return flags;
}

template <auto kGetter>
auto to_optional(const IValue& value) {
  using Value = std::remove_cvref_t<decltype((value.*kGetter)())>;
  return value.is_none() ? std::optional<Value>() : std::optional<Value>((value.*kGetter)());
}

/// Whether a factory's call needs more than its runner.
inline bool is_plain(TensorOptions options) {
  return !options.requires_grad() && !options.memory_format_opt();
}
/// Applies what the boxed call of a factory has no argument for.
Tensor finish_factory(const IValue& result, TensorOptions options);

/// Call it in a `catch`: it names the operator in our errors, and throws again.
[[noreturn, gnu::cold]] void rethrow_from(const Operator& op);

/// What a view operator returns: a view of `self` that knows its base.
Tensor view_of(const Tensor& self, ViewSpec spec);

/// An undefined dtype in `spec` means that the operator leaves this result out.
inline Tensor allocate_result(const TensorSpec& spec, Device device) {
  return spec.dtype == ScalarType::Undefined ? Tensor() : Tensor(allocate_tensor(spec, device));
}

/// A launch on the meta device does nothing, except that a tracer records it.
void launch_on_meta(const Operator& op, Arguments arguments,
                    std::initializer_list<TensorBase> outputs);

/// Whose kernels a call on `device` stands for: a tracer's target, or `device` itself.
DeviceType kernel_device(Device device);

/// For an operator that needs its arguments' data.
void require_data(Device device);

}  // namespace rush::glue
