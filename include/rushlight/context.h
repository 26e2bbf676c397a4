#pragma once

// The process's switches for matrix products and convolutions on a GPU, under libtorch's names.
// Unlike libtorch's, they all start at full precision. See docs/cuda-libraries.md.

#include <cstdint>
#include <string>

namespace rush {

/// How a product of float16 or bfloat16 matrices may be summed. Split-K cuts a long sum into parts
/// that run side by side, and reduced precision adds those parts in the half type.
enum class CuBLASReductionOption : uint8_t {
  AllowReducedPrecisionWithSplitK,
  DisallowReducedPrecisionAllowSplitK,
  DisallowReducedPrecisionDisallowSplitK,
};

enum class Float32MatmulPrecision : uint8_t { HIGHEST, HIGH, MEDIUM };

/// Any thread may use it. A change applies to the calls that start after it, in loaded models too.
class Context {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// Whether float32 products may round their factors to TF32, which has 10 bits of mantissa.
  bool allowTF32CuBLAS() const;
  void setAllowTF32CuBLAS(bool allow);
  /// The same switch: "highest" turns it off, and "high" and "medium" turn it on.
  Float32MatmulPrecision float32MatmulPrecision() const;
  void setFloat32MatmulPrecision(const std::string& precision);

  /// The default is full precision with split-K. Reduced precision without split-K is an error.
  CuBLASReductionOption allowFP16ReductionCuBLAS() const;
  void setAllowFP16ReductionCuBLAS(bool allow_reduced_precision, bool allow_splitk = true);
  CuBLASReductionOption allowBF16ReductionCuBLAS() const;
  void setAllowBF16ReductionCuBLAS(bool allow_reduced_precision, bool allow_splitk = true);

  /// Whether float32 convolutions may round their operands to TF32.
  bool allowTF32CuDNN() const;
  void setAllowTF32CuDNN(bool allow);

  /// Whether the first convolution of each shape times cuDNN's algorithms to find the quickest.
  bool benchmarkCuDNN() const;
  void setBenchmarkCuDNN(bool enabled);

  /// Whether convolutions keep to algorithms that give the same bits every time.
  bool deterministicCuDNN() const;
  void setDeterministicCuDNN(bool enabled);

 private:
  Context() = default;
  friend Context& globalContext();
};

Context& globalContext();

}  // namespace rush
