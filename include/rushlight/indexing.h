#pragma once

// Python's `x[1:, ..., mask]` is `x.index({Slice(1), Ellipsis, mask})`, and `x[0, ::2] = y` is
// `x.index_put_({0, Slice(None, None, 2)}, y)`.

#include <rushlight/tensor.h>

namespace rush::indexing {

/// Adds a dimension of size 1, or leaves out a bound of a `Slice`.
inline constexpr std::nullopt_t None = std::nullopt;

/// Stands for all the dimensions that the other indices do not use. So does "...".
struct EllipsisIndexType {};
inline constexpr EllipsisIndexType Ellipsis;

/// `start:stop:step`.
class Slice {
 public:
  Slice(std::optional<int64_t> start = None, std::optional<int64_t> stop = None,
        std::optional<int64_t> step = None)
      : step_(step.value_or(1)), start_(start.value_or(0)), stop_(stop.value_or(INT64_MAX)) {}

  int64_t start() const { return start_; }
  int64_t stop() const { return stop_; }
  int64_t step() const { return step_; }

 private:
  int64_t step_;
  int64_t start_;
  int64_t stop_;
};

/// One of the things between Python's square brackets.
class TensorIndex {
 public:
  TensorIndex(std::nullopt_t) : kind_(Kind::None) {}
  TensorIndex(EllipsisIndexType) : kind_(Kind::Ellipsis) {}
  /// Only "..." is allowed.
  TensorIndex(const char* ellipsis);
  template <class T>
    requires std::is_integral_v<T>
  TensorIndex(T value)
      : kind_(std::is_same_v<T, bool> ? Kind::Boolean : Kind::Integer),
        integer_(static_cast<int64_t>(value)) {}
  TensorIndex(Slice slice) : kind_(Kind::Slice), slice_(slice) {}
  TensorIndex(Tensor tensor) : kind_(Kind::Tensor), tensor_(std::move(tensor)) {}

  bool is_none() const { return kind_ == Kind::None; }
  bool is_ellipsis() const { return kind_ == Kind::Ellipsis; }
  bool is_integer() const { return kind_ == Kind::Integer; }
  bool is_boolean() const { return kind_ == Kind::Boolean; }
  bool is_slice() const { return kind_ == Kind::Slice; }
  bool is_tensor() const { return kind_ == Kind::Tensor; }

  int64_t integer() const { return integer_; }
  bool boolean() const { return integer_ != 0; }
  const Slice& slice() const { return slice_; }
  const Tensor& tensor() const { return tensor_; }

 private:
  enum class Kind : uint8_t { None, Ellipsis, Integer, Boolean, Slice, Tensor };

  Kind kind_;
  int64_t integer_ = 0;
  Slice slice_;
  Tensor tensor_;
};

}  // namespace rush::indexing
