// How attention's products take their operands: as float32, or rounded to pairs of bfloat16. It is
// compiled once per target.

#if defined(RUSH_BACKENDS_CPU_ATTENTION_OPERAND_FORMS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_ATTENTION_OPERAND_FORMS_INL_H_
#undef RUSH_BACKENDS_CPU_ATTENTION_OPERAND_FORMS_INL_H_
#else
#define RUSH_BACKENDS_CPU_ATTENTION_OPERAND_FORMS_INL_H_
#endif

#include <hwy/highway.h>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/gemm/register_hints-inl.h"
#include "backends/cpu/vector_memory-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::attention {

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
inline constexpr int64_t kLanes = hn::MaxLanes(Floats());

// A form changes matrices in place, whose rows are aligned and have room for whole vectors.
struct AsFloats {
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) { return add_product(sum, a, b); }

  // For a product along its rows.
  static Matrix<const float> join_columns(const Matrix<float>& matrix) { return matrix; }
  // For a product down its columns, of which only `used` rows count.
  static void join_rows(const Matrix<float>& /*matrix*/, Interval /*used*/) {}
  // What such a product then reads.
  static Matrix<const float> joined_rows(const Matrix<const float>& matrix, Interval used) {
    return matrix.block(used, {0, matrix.columns});
  }
};

#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3
// Each float's place holds two neighbours along the product's depth. Two rows go into the second of
// them, which must exist.
struct AsPairs {
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) {
    asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }

  static HWY_INLINE Matrix<const float> join_columns(const Matrix<float>& matrix) {
    const Floats d;
    for (int64_t row = 0; row < matrix.rows; ++row) {
      float* const values = matrix.at(row, 0);
      for (int64_t i = 0; i < matrix.columns; i += 2 * kLanes) {
        const Vector low = hn::Load(d, values + i);
        const Vector high = i + kLanes < matrix.columns ? hn::Load(d, values + i + kLanes) : low;
        _mm512_store_si512(values + i / 2, rounded(low, high));
      }
    }
    return {matrix.data, matrix.rows, matrix.columns / 2, matrix.row_stride};
  }

  static HWY_INLINE void join_rows(const Matrix<float>& matrix, Interval used) {
    const Floats d;
    const hn::RebindToUnsigned<Floats> du;
    const auto in_turns =
        hn::Add(hn::Mul(hn::Iota(du, 0), hn::Set(du, 0x10001)), hn::Set(du, kLanes << 16));
    for (int64_t column = 0; column < matrix.columns; column += kLanes) {
      for (int64_t row = used.first / 2 * 2; row < used.end(); row += 2) {
        float* const second = matrix.at(row + 1, column);
        const Vector low = row >= used.first ? hn::Load(d, matrix.at(row, column)) : hn::Zero(d);
        const Vector high = row + 1 < used.end() ? hn::Load(d, second) : hn::Zero(d);
        _mm512_store_si512(second, _mm512_permutexvar_epi16(in_turns.raw, rounded(low, high)));
      }
    }
  }

  static Matrix<const float> joined_rows(const Matrix<const float>& matrix, Interval used) {
    const int64_t first = used.first / 2;
    return {matrix.at(2 * first + 1, 0), divide_up(used.end(), 2) - first, matrix.columns,
            2 * matrix.row_stride};
  }

 private:
  // Assembly, because the compiler would want a target of its own for the intrinsic.
  static HWY_INLINE __m512i rounded(Vector low, Vector high) {
    __m512i both;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both) : "v"(low.raw), "v"(high.raw));
    return both;
  }
};
#endif

}  // namespace rush::cpu::HWY_NAMESPACE::attention
HWY_AFTER_NAMESPACE();

#endif
