#pragma once

#include <array>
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

class Tensor;
using TensorList = ArrayRef<Tensor>;

/// A `TensorBase` with PyTorch's operators as methods.
class Tensor : public TensorBase {
 public:
  Tensor() = default;
  explicit Tensor(TensorBase base) : TensorBase(std::move(base)) {}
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

  /// The only element, converted to `T`.
  template <class T>
  T item() const {
    return item().to<T>();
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
};

/// Prints as PyTorch does in Python, leaving out the middle of a large tensor.
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

/// Tensors with their names, in order.
using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

}  // namespace rush
