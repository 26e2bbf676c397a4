#include <algorithm>
#include <cmath>

#include <rushlight/parallel.h>

#include "backends/cpu/copy.h"
#include "core/visit_dtype.h"
#include "kernels/arange.h"
#include "kernels/empty.h"
#include "kernels/empty_strided.h"
#include "kernels/linspace.h"
#include "kernels/logspace.h"
#include "kernels/tril_indices.h"
#include "kernels/triu_indices.h"
#include "ops/factory/spacing.h"

namespace rush::cpu {
namespace {

constexpr int64_t kGrain = 32768;

template <class T, class Formula>
void tabulate(const TensorBase& out, Formula formula) {
  T* data = out.data_ptr<T>();
  parallel_for(0, out.numel(), kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) data[i] = T(static_cast<ComputeType<T>>(formula(i)));
  });
}

void arange(const Scalar& start, const Scalar& /*end*/, const Scalar& step, TensorOptions,
            const TensorBase& out) {
  visit_numeric(out.dtype(), [&]<class T>() {
    // Unsigned, so that the product may wrap on its way to a sum that fits.
    using Number = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
    const auto number = [](const Scalar& value) -> Number {
      if constexpr (std::is_integral_v<T>) return value.toLong();
      return value.toDouble();
    };
    tabulate<T>(out, [first = number(start), spacing = number(step)](int64_t i) {
      return first + spacing * static_cast<Number>(i);
    });
  });
}

// Writes `function` of evenly spaced complex numbers.
template <class Function>
void tabulate_complex(const Scalar& start, const Scalar& end, const TensorBase& out,
                      Function function) {
  const auto first = start.toComplexDouble();
  const auto last = end.toComplexDouble();
  const Spacing<double> real(first.real(), last.real(), out.numel());
  const Spacing<double> imag(first.imag(), last.imag(), out.numel());
  visit_complex(out.dtype(), [&]<class T>() {
    tabulate<T>(out, [&](int64_t i) { return T(function({real(i), imag(i)})); });
  });
}

void linspace(const Scalar& start, const Scalar& end, int64_t steps, TensorOptions,
              const TensorBase& out) {
  if (steps == 0) return;
  if (steps == 1) return fill_elements(out, start);
  if (out.is_complex()) {
    return tabulate_complex(start, end, out, [](Complex<double> z) { return z; });
  }
  visit_numeric(out.dtype(), [&]<class T>() {
    using Precision = std::conditional_t<std::is_class_v<T>, T, double>;
    tabulate<T>(out, spacing_of<T, Precision>(start, end, steps));
  });
}

void logspace(const Scalar& start, const Scalar& end, int64_t steps, double base, TensorOptions,
              const TensorBase& out) {
  if (steps == 0) return;
  if (out.is_complex()) {
    return tabulate_complex(start, end, out,
                            [&](Complex<double> z) { return power_of_real(base, z); });
  }
  if (steps == 1) return fill_elements(out, std::pow(base, start.toDouble()));
  visit_numeric(out.dtype(), [&]<class T>() {
    const auto exponent = spacing_of<T, double>(start, end, steps);
    // A cast defines what becomes of a power that is too large for an integer.
    constexpr int64_t kPiece = 256;
    parallel_for(0, steps, kGrain / 8, [&](int64_t begin, int64_t stop) {
      double powers[kPiece];
      for (; begin < stop; begin += kPiece) {
        const int64_t count = std::min(kPiece, stop - begin);
        for (int64_t i = 0; i < count; ++i) powers[i] = std::pow(base, exponent(begin + i));
        convert_row(powers, kDouble, out.data_ptr<T>() + begin, out.dtype(), count);
      }
    });
  });
}

// Lists the elements of a matrix whose column less their row is from `lowest` to `highest`.
void list_band(int64_t rows, int64_t columns, __int128 lowest, __int128 highest,
               const TensorBase& out) {
  if (out.numel() == 0) return;
  const auto within = [](__int128 index, int64_t size) {
    return static_cast<int64_t>(std::clamp<__int128>(index, 0, size));
  };
  visit_integral(out.dtype(), [&]<class T>() {
    T* row_indices = out.data_ptr<T>();
    T* column_indices = row_indices + out.size(1);
    for (int64_t i = within(-highest, rows); i < within(columns - lowest, rows); ++i) {
      for (int64_t j = within(i + lowest, columns); j < within(i + highest + 1, columns); ++j) {
        *row_indices++ = static_cast<T>(i);
        *column_indices++ = static_cast<T>(j);
      }
    }
  });
}

void tril_indices(int64_t row, int64_t col, int64_t offset, TensorOptions, const TensorBase& out) {
  list_band(row, col, -row, offset, out);
}

void triu_indices(int64_t row, int64_t col, int64_t offset, TensorOptions, const TensorBase& out) {
  list_band(row, col, offset, col, out);
}

}  // namespace

void register_factory_kernels() {
  kernels::empty_memory_format.set(
      kCPU, [](IntArrayRef, TensorOptions, std::optional<MemoryFormat>, const TensorBase&) {});
  kernels::empty_strided.set(kCPU,
                             [](IntArrayRef, IntArrayRef, TensorOptions, const TensorBase&) {});
  kernels::arange_start_step.set(kCPU, arange);
  kernels::linspace.set(kCPU, linspace);
  kernels::logspace.set(kCPU, logspace);
  kernels::tril_indices.set(kCPU, tril_indices);
  kernels::triu_indices.set(kCPU, triu_indices);
}

}  // namespace rush::cpu
