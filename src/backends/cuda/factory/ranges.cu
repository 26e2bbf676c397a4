#include "backends/cuda/device/element.cuh"
#include "backends/cuda/device/element_types.h"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/factory/ranges.h"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

template <class Types, class Number>
__device__ void write_element(const Table& table, int64_t index, Number value) {
  Types::visit(table.dtype,
               [&]<class T>(T) { static_cast<T*>(table.data)[index] = convert<T>(value); });
}

template <class Types, class Formula>
__global__ void table_kernel(const Table table, const Formula formula) {
  for (const int64_t i : ThreadItems(table.count)) write_element<Types>(table, i, formula(i));
}

template <class Types, class Formula>
void tabulate(const Table& table, const Formula& formula) {
  launch(table_kernel<Types, Formula>, grid_stride_geometry(table.count), table, formula);
}

template <class Number>
struct Steps {
  __device__ Number operator()(int64_t i) const { return first + step * static_cast<Number>(i); }

  Number first;
  Number step;
};

struct Powers {
  __device__ double operator()(int64_t i) const { return std::pow(base, exponents(i)); }

  double base;
  Spacing<double> exponents;
};

struct ComplexSpacing {
  __device__ Complex<double> operator()(int64_t i) const {
    const Complex<double> z(real(i), imag(i));
    return has_base ? power_of_real(base, z) : z;
  }

  Spacing<double> real;
  Spacing<double> imag;
  bool has_base;
  double base;
};

// An offset may be any int64.
using Wide = __int128;

constexpr int64_t within(Wide index, int64_t size) {
  return index < 0 ? 0 : index > size ? size : static_cast<int64_t>(index);
}

// The sum of `within(x, size)` over all x below `end`.
__device__ Wide sum_within(Wide end, int64_t size) {
  const Wide rising = within(end, size);
  return (rising * (rising - 1) >> 1) + (end > size ? (end - size) * size : 0);
}

// A warp takes a row.
__global__ void indices_kernel(const Table table, const Band band, int64_t first_row,
                               int64_t row_count) {
  using IndexTypes = ElementTypes<int64_t, int32_t>;
  const auto sum_to_row = [&](Wide row) {
    return sum_within(row + band.highest + 1, band.columns) -
           sum_within(row + band.lowest, band.columns);
  };
  for (const int64_t item : ThreadItems(row_count * kWarpSize)) {
    const int64_t row = first_row + item / kWarpSize;
    const int64_t first = within(Wide{row} + band.lowest, band.columns);
    const int64_t length = within(Wide{row} + band.highest + 1, band.columns) - first;
    const auto before = static_cast<int64_t>(sum_to_row(row) - sum_to_row(first_row));
    for (int64_t i = item % kWarpSize; i < length; i += kWarpSize) {
      write_element<IndexTypes>(table, before + i, row);
      write_element<IndexTypes>(table, table.count / 2 + before + i, first + i);
    }
  }
}

}  // namespace

template <class Number>
void write_steps(const Table& table, Number first, Number step) {
  using Types = std::conditional_t<std::is_integral_v<Number>, IntegerTypes, FloatingTypes>;
  tabulate<Types>(table, Steps<Number>{first, step});
}

template void write_steps(const Table&, double, double);
template void write_steps(const Table&, uint64_t, uint64_t);

template <class Precision>
void write_spaced(const Table& table, const Spacing<Precision>& spacing) {
  using Types = std::conditional_t<kIsHalfType<Precision>, ElementTypes<Precision>, OrdinaryTypes>;
  tabulate<Types>(table, spacing);
}

template void write_spaced(const Table&, const Spacing<double>&);
template void write_spaced(const Table&, const Spacing<Half>&);
template void write_spaced(const Table&, const Spacing<BFloat16>&);

void write_powers(const Table& table, double base, const Spacing<double>& exponents) {
  tabulate<OrdinaryTypes>(table, Powers{base, exponents});
}

void write_complex(const Table& table, const Spacing<double>& real, const Spacing<double>& imag,
                   std::optional<double> base) {
  tabulate<ElementTypes<Complex<float>, Complex<double>, Complex<Half>>>(
      table, ComplexSpacing{real, imag, base.has_value(), base.value_or(0)});
}

void write_indices(const Table& table, const Band& band) {
  if (table.count == 0) return;
  // Each of these rows has an element.
  const int64_t first_row = within(-Wide{band.highest}, band.rows);
  const int64_t row_count = within(Wide{band.columns} - band.lowest, band.rows) - first_row;
  launch(indices_kernel, grid_stride_geometry(row_count * kWarpSize), table, band, first_row,
         row_count);
}

}  // namespace rush::cuda_backend
