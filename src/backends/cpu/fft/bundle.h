#pragma once

// Transforms work on bundles of lines, one line in each lane of a vector. Row `i` of a bundle holds
// the real parts of the lines' elements `i`, and then their imaginary parts. So a bundle of width 1
// is an ordinary complex array. Factors are complex arrays too, and serve all lanes.

#include <cstdint>

namespace rush::cpu::fft {

/// A prime factor above this costs more than Bluestein's algorithm does.
inline constexpr int kLargestRadix = 127;

/// One step of Stockham's algorithm, which splits each of `stride` interleaved transforms into
/// `radix` shorter ones, of length `count`.
template <class T>
struct Pass {
  int radix;
  int64_t count;
  int64_t stride;
  /// The `radix` roots of unity, and then `count` groups of `radix - 1` twiddle factors.
  const T* factors;
};

/// The arithmetic on bundles of one width.
template <class T>
struct BundleOps {
  /// Bundles as wide as this CPU's vectors, and those of a single line.
  static const BundleOps& wide();
  static const BundleOps& single();

  int64_t row_size() const { return 2 * width; }

  int64_t width;
  void (*run_pass)(const Pass<T>& pass, const T* source, T* target);
  /// Multiplies the real parts by one number and the imaginary parts by another.
  void (*scale)(T* rows, int64_t count, T real, T imaginary);
  /// Multiplies each row by its factor. With `conjugates`, it stores the product's conjugate.
  void (*multiply_rows)(T* rows, const T* factors, int64_t count, bool conjugates);
  /// Multiplies by another bundle, element by element.
  void (*multiply_bundles)(T* rows, const T* other, int64_t count);
  /// Turns the transform of `half` pairs of real numbers into the `half + 1` rows of the numbers'
  /// own transform, times twice the `weight`. The same step leads back, between conjugates.
  /// Row `half` must repeat row 0 on the way there. Factor `k` is -i e^(-pi i k / half).
  void (*untangle)(T* rows, const T* factors, int64_t half, T weight);
  /// Between a bundle and adjacent columns of a complex matrix, whose rows are `stride` apart.
  void (*load_columns)(const T* matrix, int64_t stride, T* rows, int64_t count);
  void (*store_columns)(const T* rows, T* matrix, int64_t stride, int64_t count);
};

}  // namespace rush::cpu::fft
