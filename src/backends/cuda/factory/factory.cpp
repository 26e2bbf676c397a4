#include <cmath>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/factory/ranges.h"
#include "core/visit_dtype.h"
#include "kernels/arange.h"
#include "kernels/linspace.h"
#include "kernels/logspace.h"
#include "kernels/tril_indices.h"
#include "kernels/triu_indices.h"

namespace rush::cuda_backend {
namespace {

Table table_of(const TensorBase& out) { return {out.data_ptr(), out.dtype(), out.numel()}; }

void arange(const Scalar& start, const Scalar& /*end*/, const Scalar& step, TensorOptions,
            const TensorBase& out) {
  if (out.is_floating_point()) return write_steps(table_of(out), start.toDouble(), step.toDouble());
  write_steps<uint64_t>(table_of(out), start.toLong(), step.toLong());
}

void space_complex(const Scalar& start, const Scalar& end, std::optional<double> base,
                   const TensorBase& out) {
  const Complex<double> first = start.toComplexDouble();
  const Complex<double> last = end.toComplexDouble();
  write_complex(table_of(out), {first.real(), last.real(), out.numel()},
                {first.imag(), last.imag(), out.numel()}, base);
}

void linspace(const Scalar& start, const Scalar& end, int64_t steps, TensorOptions,
              const TensorBase& out) {
  if (steps == 0) return;
  if (steps == 1) return fill_elements(out, start);
  if (out.is_complex()) return space_complex(start, end, std::nullopt, out);
  visit_numeric(out.dtype(), [&]<class T>() {
    using Precision = std::conditional_t<std::is_class_v<T>, T, double>;
    write_spaced(table_of(out), spacing_of<T, Precision>(start, end, steps));
  });
}

void logspace(const Scalar& start, const Scalar& end, int64_t steps, double base, TensorOptions,
              const TensorBase& out) {
  if (steps == 0) return;
  if (out.is_complex()) return space_complex(start, end, base, out);
  if (steps == 1) return fill_elements(out, std::pow(base, start.toDouble()));
  visit_numeric(out.dtype(), [&]<class T>() {
    write_powers(table_of(out), base, spacing_of<T, double>(start, end, steps));
  });
}

void tril_indices(int64_t row, int64_t col, int64_t offset, TensorOptions, const TensorBase& out) {
  write_indices(table_of(out), {.rows = row, .columns = col, .lowest = -row, .highest = offset});
}

void triu_indices(int64_t row, int64_t col, int64_t offset, TensorOptions, const TensorBase& out) {
  write_indices(table_of(out), {.rows = row, .columns = col, .lowest = offset, .highest = col});
}

}  // namespace

void register_factory_kernels() {
  kernels::arange_start_step.set(kCUDA, arange);
  kernels::linspace.set(kCUDA, linspace);
  kernels::logspace.set(kCUDA, logspace);
  kernels::tril_indices.set(kCUDA, tril_indices);
  kernels::triu_indices.set(kCUDA, triu_indices);
}

}  // namespace rush::cuda_backend
