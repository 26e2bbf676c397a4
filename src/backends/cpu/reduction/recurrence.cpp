#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/_recurrence.h"

namespace rush::cpu {
namespace {

// `Total` carries the running result: as in `cumsum`, it is wider than float32.
template <class T, class Total = T>
void run_lines(const TensorBase& terms, const TensorBase& factors, bool reverse,
               const TensorBase& result) {
  const StagedInput all_terms(terms, dtype_of<T>());
  const StagedInput all_factors(factors, dtype_of<T>());
  const StagedOutput output(result, dtype_of<T>());
  const int64_t length = terms.size(-1);
  parallel_for(0, terms.numel() / length, grain_for(length), [&](int64_t first, int64_t end) {
    for (int64_t line = first; line < end; ++line) {
      const T* const term = all_terms.data<T>() + line * length;
      const T* const factor = all_factors.data<T>() + line * (length - 1);
      T* const target = output.data<T>() + line * length;
      int64_t at = reverse ? length - 1 : 0;
      Total total = target[at] = term[at];
      for (int64_t step = 1; step < length; ++step) {
        const Total carried = total * (reverse ? factor[--at] : factor[at++]);
        total = carried + term[at];
        target[at] = static_cast<T>(total);
      }
    }
  });
  output.commit();
}

void recurrence(const TensorBase& terms, const TensorBase& factors, bool reverse,
                const TensorBase& result) {
  if (result.numel() == 0) return;
  auto run = result.dtype() == kDouble ? run_lines<double> : run_lines<float, double>;
  if (result.is_complex()) run = run_lines<Complex<double>>;
  run(terms, factors, reverse, result);
}

}  // namespace

void register_recurrence_kernels() { kernels::_recurrence.set(kCPU, recurrence); }

}  // namespace rush::cpu
