#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <rushlight/generator.h>
#include <rushlight/tensor_accessor.h>
#include <rushlight/tensor_base.h>

namespace rush {

namespace indexing {
class TensorIndex;
}

namespace autograd {
class Node;
}

class Tensor;
class GradientSlot;
using TensorList = ArrayRef<Tensor>;

/// A `TensorBase` with PyTorch's operators as methods.
class Tensor : public TensorBase {
 public:
  Tensor() = default;
  explicit Tensor(const TensorBase& base) : TensorBase(base) {}
  explicit Tensor(TensorBase&& base) : TensorBase(std::move(base)) {}
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) = default;
  ~Tensor() = default;

  /// Assigning to a variable changes the handle.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & = default;
  /// Assigning to a temporary, as in `x[0] = y`, writes to its elements.
  Tensor& operator=(const Tensor& source) &&;
  Tensor& operator=(const Scalar& value) &&;

  /// A view of one entry of the first dimension.
  Tensor operator[](int64_t index) const;
  /// The same, for a 0-d integer tensor.
  Tensor operator[](const Tensor& index) const;

  /// Python's `x[...]` and `x[...] = value`. See <rushlight/indexing.h>.
  Tensor index(ArrayRef<indexing::TensorIndex> indices) const;
  Tensor index(std::initializer_list<indexing::TensorIndex> indices) const;
  Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, const Tensor& values) const;
  Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, const Scalar& value) const;
  Tensor& index_put_(std::initializer_list<indexing::TensorIndex> indices,
                     const Tensor& values) const;
  Tensor& index_put_(std::initializer_list<indexing::TensorIndex> indices,
                     const Scalar& value) const;

  Tensor cpu() const { return to(kCPU); }
  Tensor cuda() const { return to(kCUDA); }
  /// To the device of that name, such as "cpu".
  template <class Name>
    requires std::is_convertible_v<const Name&, std::string_view>
  Tensor to(const Name& device, bool non_blocking = false) const {
    return to(Device(std::string(device)), non_blocking);
  }
  Tensor toType(ScalarType dtype) const { return to(dtype); }
  /// libtorch's name for the device and dtype, such as "CPUFloatType".
  std::string toString() const {
    if (!defined()) return "UndefinedType";
    const char* device = is_cpu() ? "CPU" : is_meta() ? "Meta" : is_cuda() ? "CUDA" : "Vulkan";
    return std::string(device) + rush::toString(dtype()) + "Type";
  }
  /// An address that identifies the tensor, through whichever handle. It keys an optimizer's state.
  void* unsafeGetTensorImpl() const { return defined() ? &impl() : nullptr; }

  // Autograd. See <rushlight/autograd.h>.

  const Tensor& requires_grad_(bool requires_grad = true) const;
  const Tensor& set_requires_grad(bool requires_grad) const {
    return requires_grad_(requires_grad);
  }
  /// Whether no recorded operator made it.
  bool is_leaf() const;
  /// The step that differentiates the operator that made it; null for a leaf.
  std::shared_ptr<autograd::Node> grad_fn() const;
  /// Which of that operator's results it is.
  int64_t output_nr() const;
  /// The tensor that it views. Throws unless `is_view()`.
  Tensor _base() const;

  /// Adds this tensor's gradient to the `grad()` of each leaf that it came from, or only of
  /// `inputs`. `gradient` may be left out for a single real number.
  void backward(const Tensor& gradient = {}, std::optional<bool> retain_graph = std::nullopt,
                bool create_graph = false, std::optional<TensorList> inputs = std::nullopt) const;
  /// Undefined until a backward pass reaches this tensor.
  const Tensor& grad() const;
  /// Assigning to it checks the new gradient's sizes, dtype and device.
  GradientSlot& mutable_grad() const;
  /// Makes backward passes fill the `grad()` of a tensor that is no leaf.
  void retain_grad() const;
  bool retains_grad() const;

  /// The dtype that a leaf's gradients are cast to: its own by default, and none to keep any.
  std::optional<ScalarType> grad_dtype() const;
  void set_grad_dtype(const std::optional<ScalarType>& dtype) const;

  /// `hook` sees each gradient of this tensor, and may return another to use in its place. Returns
  /// the number for `remove_hook`.
  template <class Hook>
  unsigned register_hook(Hook hook) const {
    if constexpr (std::is_void_v<std::invoke_result_t<Hook&, const Tensor&>>) {
      return add_hook([hook = std::move(hook)](const Tensor& grad) mutable {
        hook(grad);
        return Tensor();
      });
    } else {
      return add_hook(std::move(hook));
    }
  }
  void remove_hook(unsigned number) const;

  /// The same elements, with no history. Unlike those through `detach()`, writes through it are
  /// hidden from autograd's checks.
  Tensor data() const;
  Tensor variable_data() const { return data(); }
  Tensor tensor_data() const { return detach(); }
  /// Gives every handle of this tensor the elements, sizes, dtype and device of `source`.
  void set_data(const Tensor& source) const;

  /// The only element, converted to `T`.
  template <class T>
  T item() const {
    return item().to<T>();
  }

  /// libtorch's older name for `data_ptr<T>()`.
  template <class T>
  T* data() const {
    return data_ptr<T>();
  }

  /// Throws unless this is a CPU tensor of `T` with `N` dimensions.
  template <class T, size_t N>
  TensorAccessor<T, N> accessor() const& {
    check_accessible(N);
    return {data_ptr<T>(), sizes().data(), strides().data()};
  }
  template <class T, size_t N>
  TensorAccessor<T, N> accessor() && = delete;

#include <rushlight/detail/tensor_methods.inc>

 private:
  void check_accessible(int64_t rank) const;
  unsigned add_hook(std::function<Tensor(const Tensor&)> hook) const;
};

/// Where a tensor keeps its gradient. A copy of it is an ordinary handle.
class GradientSlot : public Tensor {
 public:
  explicit GradientSlot(detail::TensorImpl* owner) : owner_(owner) {}
  GradientSlot(const GradientSlot& other) : Tensor(other) {}
  ~GradientSlot() = default;

  GradientSlot& operator=(Tensor gradient);
  GradientSlot& operator=(const GradientSlot& other) { return *this = Tensor(other); }

 private:
  detail::TensorImpl* owner_ = nullptr;
};

/// Prints as PyTorch does in Python, leaving out the middle of a large tensor.
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

/// Tensors with their names, in order.
using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

}  // namespace rush
