#include <algorithm>
#include <cmath>

#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/order.h"
#include "backends/vulkan/runtime/gpu.h"
#include "core/visit_dtype.h"
#include "kernels/arange.h"
#include "kernels/empty.h"
#include "kernels/empty_strided.h"
#include "kernels/linspace.h"
#include "kernels/logspace.h"
#include "kernels/tril_indices.h"
#include "kernels/triu_indices.h"

namespace rush::vulkan_backend {
namespace {

// PyTorch works these numbers out in float64.
Term precise_counting(int64_t count) {
  return counting(count).to(Gpu::current().adapter().has_float64 ? kDouble : kFloat);
}

void arange(const Scalar& start, const Scalar& /*end*/, const Scalar& step,
            TensorOptions /*options*/, const TensorBase& out) {
  if (!out.is_floating_point()) {
    return assign(out, multiply_add(start.toLong(), step.toLong(), counting(out.numel())));
  }
  assign(out, multiply_add(start.toDouble(), step.toDouble(), precise_counting(out.numel())));
}

// Each half counts from its own end, so that both ends are exact. `rounded` follows each operation.
Term spaced(const Scalar& start, const Scalar& end, int64_t steps, ScalarType dtype, bool rounds) {
  const auto element = [&](const Scalar& number) {
    return visit_numeric(dtype, [&]<class T>() { return static_cast<double>(number.to<T>()); });
  };
  const auto rounded = [&](const Term& term) { return rounds ? term.to(dtype) : term; };
  const auto number = [&](double value) { return rounded(value).node().constant.toDouble(); };
  const double first = element(start);
  const double last = element(end);
  const double step = number(number(last - first) / number(static_cast<double>(steps - 1)));
  const Term index = rounds ? counting(steps).to(kFloat) : precise_counting(steps);
  return where(index < steps / 2, first + rounded(step * rounded(index)),
               last - rounded(step * rounded(steps - 1 - index)));
}

void linspace(const Scalar& start, const Scalar& end, int64_t steps, TensorOptions /*options*/,
              const TensorBase& out) {
  if (steps <= 1) return fill(out, start);
  assign(out, spaced(start, end, steps, out.dtype(), isReducedFloatingType(out.dtype())));
}

void logspace(const Scalar& start, const Scalar& end, int64_t steps, double base,
              TensorOptions /*options*/, const TensorBase& out) {
  if (steps <= 1) return fill(out, std::pow(base, start.toDouble()));
  assign(out, pow(base, spaced(start, end, steps, out.dtype(), /*rounds=*/false)));
}

// The places whose column less their row is from `lowest` to `highest`.
void write_band(int64_t rows, int64_t columns, int64_t lowest, int64_t highest, const View& out) {
  if (out.numel() == 0) return;
  lowest = std::max(lowest, -rows);
  highest = std::min(highest, columns);
  // Each of these rows has an element.
  const int64_t first_row = std::max<int64_t>(-highest, 0);
  const Term row = counting(std::min(rows, columns - lowest) - first_row) + first_row;
  const View ends = stored(minimum(row + highest + 1, columns));
  const View sums = running_sums(stored(ends - maximum(row + lowest, 0)));
  const View places = View::positions(out.size(1));
  const View owners = places_among(sums, places, /*counts_equal=*/true);
  assign({{out.selected(0, 0), owners + Term(first_row)},
          {out.selected(0, 1), Term(gathered(ends, owners)) - gathered(sums, owners) + places}});
}

void tril_indices(int64_t row, int64_t col, int64_t offset, TensorOptions /*options*/,
                  const TensorBase& out) {
  write_band(row, col, -row, offset, out);
}

void triu_indices(int64_t row, int64_t col, int64_t offset, TensorOptions /*options*/,
                  const TensorBase& out) {
  write_band(row, col, offset, col, out);
}

}  // namespace

void register_factory_kernels() {
  kernels::empty_memory_format.set(
      kVulkan, [](IntArrayRef, TensorOptions, std::optional<MemoryFormat>, const TensorBase&) {});
  kernels::empty_strided.set(kVulkan,
                             [](IntArrayRef, IntArrayRef, TensorOptions, const TensorBase&) {});
  kernels::arange_start_step.set(kVulkan, arange);
  kernels::linspace.set(kVulkan, linspace);
  kernels::logspace.set(kVulkan, logspace);
  kernels::tril_indices.set(kVulkan, tril_indices);
  kernels::triu_indices.set(kVulkan, triu_indices);
}

}  // namespace rush::vulkan_backend
