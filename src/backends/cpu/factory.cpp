#include <rushlight/parallel.h>

#include "core/visit_dtype.h"
#include "kernels/arange.h"
#include "kernels/empty.h"
#include "kernels/empty_strided.h"
#include "kernels/linspace.h"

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

void linspace(const Scalar& start, const Scalar& end, int64_t steps, TensorOptions,
              const TensorBase& out) {
  if (steps == 0) return;
  visit_dtype(out.dtype(), [&]<class T>() {
    if (steps == 1) {
      *out.data_ptr<T>() = start.to<T>();
      return;
    }
    // PyTorch works in the half types themselves, and rounds at each step.
    const auto rounded = [](double value) {
      if constexpr (isReducedFloatingType(dtype_of<T>())) value = T(static_cast<float>(value));
      return value;
    };
    const auto number = [&](int64_t count) { return rounded(static_cast<double>(count)); };
    const auto first = static_cast<double>(start.to<T>());
    const auto last = static_cast<double>(end.to<T>());
    const double spacing = rounded(rounded(last - first) / number(steps - 1));
    // Each half counts from its own end, so that both ends are exact.
    tabulate<T>(out, [=](int64_t i) {
      return i < steps / 2 ? first + rounded(spacing * number(i))
                           : last - rounded(spacing * number(steps - 1 - i));
    });
  });
}

}  // namespace

void register_factory_kernels() {
  kernels::empty_memory_format.set(
      kCPU, [](IntArrayRef, TensorOptions, std::optional<MemoryFormat>, const TensorBase&) {});
  kernels::empty_strided.set(kCPU,
                             [](IntArrayRef, IntArrayRef, TensorOptions, const TensorBase&) {});
  kernels::arange_start_step.set(kCPU, arange);
  kernels::linspace.set(kCPU, linspace);
}

}  // namespace rush::cpu
