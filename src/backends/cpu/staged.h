#pragma once

// Lets a kernel be written for one layout and for float32 and float64 alone. A tensor that is
// already so is used in place, and any other passes through scratch memory.

#include <cstddef>
#include <optional>

#include <rushlight/tensor_base.h>

#include "backends/cpu/scratch.h"
#include "core/shape.h"

namespace rush::cpu {

/// Elements that one thread should have before a kernel with a few operations on each is split.
inline constexpr int64_t kLightWorkGrain = 16384;

/// The `grain` for a `parallel_for` over items of this many elements.
constexpr int64_t grain_for(int64_t elements) {
  return elements > 0 ? (kLightWorkGrain + elements - 1) / elements : kLightWorkGrain;
}

/// The format of a tensor that a rule made with `TensorSpec::in_format`.
MemoryFormat format_of(const TensorBase& dense);

class Staged {
 public:
  /// Null for an undefined tensor.
  template <class T>
  T* data() const {
    return static_cast<T*>(data_);
  }

 protected:
  Staged(const TensorBase& tensor, ScalarType dtype, MemoryFormat format);

  const TensorBase& tensor_;
  ScalarType dtype_;
  void* data_ = nullptr;
  DimVector strides_;
  std::optional<Scratch<std::byte>> copy_;
};

/// The elements of a tensor as `dtype`, dense in `format`.
class StagedInput : public Staged {
 public:
  StagedInput(const TensorBase& tensor, ScalarType dtype,
              MemoryFormat format = MemoryFormat::Contiguous);
};

/// Room for the elements of a tensor as `dtype`, dense in `format`.
class StagedOutput : public Staged {
 public:
  StagedOutput(const TensorBase& tensor, ScalarType dtype,
               MemoryFormat format = MemoryFormat::Contiguous)
      : Staged(tensor, dtype, format) {}

  /// Call it when all of them are written.
  void commit() const;
};

}  // namespace rush::cpu
