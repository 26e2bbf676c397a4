#include <cmath>
#include <limits>
#include <optional>

#include "backends/cuda/device/items.cuh"
#include "backends/cuda/ordering/keys.cuh"
#include "backends/cuda/primitives/scan_and_sort.h"
#include "backends/cuda/primitives/staging.h"
#include "backends/cuda/reduction/scan.cuh"
#include "kernels/_recurrence.h"
#include "kernels/cummax.h"
#include "kernels/cummin.h"
#include "kernels/cumprod.h"
#include "kernels/cumsum.h"
#include "kernels/logcumsumexp.h"
#include "ops/reduction/log_add_exp.h"

namespace rush::cuda_backend {
namespace {

using Pair = Complex<double>;

enum class ScanKind { Sum, Product, LogSum };

constexpr double kLogOfZero = -std::numeric_limits<double>::infinity();

// Totals are wider than the elements, or unsigned so that they wrap.
template <class Value, class Total>
struct RunningTotal {
  using State = Total;
  // In another order, complex logarithms would land on other branches.
  static constexpr bool kIsAssociative = !ComplexNumber<Total>;
  static constexpr int kItems = kIsAssociative ? 4 : 1;

  Elements input;
  Elements result;
  ScanKind kind;

  __device__ State identity() const { return kind == ScanKind::Product ? 1 : 0; }
  __device__ State combine(State a, State b) const {
    return kind == ScanKind::Product ? a * b : a + b;
  }
  __device__ State read(int64_t offset, int64_t) const {
    State state;
    with_pointer<Value>(input, [&](const auto* data) { state = load(data + offset); });
    return state;
  }
  __device__ void write(State state, int64_t offset, int64_t, const Lines&) const {
    with_pointer<Value>(
        result, [&]<class T>(T* data) { store(data + offset, static_cast<Compute<T>>(state)); });
  }
};

__attribute__((noinline)) __device__ double add_logarithms(double a, double b) {
  return log_add_exp(a, b);
}

struct RunningLogSum : RunningTotal<double, double> {
  static constexpr int kItems = 1;

  __device__ State identity() const { return kLogOfZero; }
  __device__ State combine(State a, State b) const { return add_logarithms(a, b); }
};

__device__ Pair complex_exp(Pair z) {
  const double size = std::exp(z.real());
  if (z.imag() == 0) return {size, z.imag()};
  return size == 0 ? Pair(0) : Pair(size * std::cos(z.imag()), size * std::sin(z.imag()));
}

__attribute__((noinline)) __device__ Pair add_logarithms(Pair a, Pair b) {
  const Pair larger = a.real() < b.real() ? b : a;
  const Pair smaller = a.real() < b.real() ? a : b;
  if (larger.real() == kLogOfZero && smaller.real() == kLogOfZero) return smaller;
  // The larger term is taken out, unless both are infinite.
  const bool are_infinite = std::isinf(a.real()) && a.real() == b.real();
  const Pair sum =
      are_infinite ? complex_exp(a) + complex_exp(b) : Pair(1) + complex_exp(smaller - larger);
  const Pair logarithm(std::log(std::hypot(sum.real(), sum.imag())),
                       std::atan2(sum.imag(), sum.real()));
  return are_infinite ? logarithm : larger + logarithm;
}

struct ComplexTotal : RunningTotal<Pair, Pair> {
  __device__ State identity() const {
    return kind == ScanKind::LogSum ? Pair(kLogOfZero) : RunningTotal::identity();
  }
  __device__ State combine(State a, State b) const {
    return kind == ScanKind::LogSum ? add_logarithms(a, b) : RunningTotal::combine(a, b);
  }
};

// The latest of equal elements wins, and a NaN beats every number.
struct RunningExtreme {
  struct State {
    int64_t key;
    int64_t position;
  };
  static constexpr int kItems = 1;
  static constexpr bool kIsAssociative = true;

  Elements input;
  void* values;
  int64_t* indices;
  bool largest;

  __device__ State identity() const { return {INT64_MIN, -1}; }
  __device__ State combine(State a, State b) const {
    return b.key > a.key || (b.key == a.key && b.position > a.position) ? b : a;
  }
  __device__ State read(int64_t offset, int64_t position) const {
    const int64_t key = key_at(input, offset);
    return {is_key_of_nan(key, input.dtype) ? INT64_MAX : largest ? key : ~key, position};
  }
  __device__ void write(State best, int64_t offset, int64_t input_start, const Lines& lines) const {
    copy_element(input, input_start + best.position * lines.input_step, values, offset);
    indices[offset] = best.position;
  }
};

// A thread takes each whole line: products of the factors could overflow where no result does.
template <class T>
__global__ void run_recurrence(const T* terms, const T* factors, T* results, int64_t lines,
                               int64_t length, bool reverse) {
  for (const int64_t line : ThreadItems(lines)) {
    const T* const term = terms + line * length;
    const T* const factor = factors + line * (length - 1);
    T* const result = results + line * length;
    int64_t at = reverse ? length - 1 : 0;
    T total = result[at] = term[at];
    for (int64_t step = 1; step < length; ++step) {
      const T carried = total * (reverse ? factor[--at] : factor[at++]);
      total = result[at] = carried + term[at];
    }
  }
}

void scan(ScanKind kind, const TensorBase& self, int64_t dim, const TensorBase& out) {
  if (out.numel() == 0) return;
  const bool is_staged = out.is_complex() || kind == ScanKind::LogSum;
  const ScalarType dtype = out.is_complex() ? kComplexDouble : is_staged ? kDouble : out.dtype();
  const TensorBase rounded = as_operand_of(self, out.dtype());
  const TensorBase input = is_staged ? cast_to(rounded, dtype) : rounded;
  const StagedOutput result(out, dtype);
  const Lines lines(input, result.tensor(), dim);
  const auto run = [&]<class Scanner>() {
    Scanner scanner;
    scanner.input = elements_of(input);
    scanner.result = result.elements();
    scanner.kind = kind;
    run_scan(lines, scanner);
  };
  if (out.is_complex()) {
    run.operator()<ComplexTotal>();
  } else if (kind == ScanKind::LogSum) {
    run.operator()<RunningLogSum>();
  } else if (dtype == kDouble) {
    run.operator()<RunningTotal<double, double>>();
  } else if (isFloatingType(dtype)) {
    run.operator()<RunningTotal<float, double>>();
  } else {
    run.operator()<RunningTotal<int64_t, uint64_t>>();
  }
  result.commit();
}

// The output already has the dtype that was asked for.
void cumsum(const TensorBase& self, int64_t dim, std::optional<ScalarType>, const TensorBase& out) {
  const bool is_one_line = self.dim() == 1 && self.is_contiguous();
  if (is_one_line && self.dtype() == kLong && out.dtype() == kLong) {
    return inclusive_sum(self.data_ptr<int64_t>(), out.data_ptr<int64_t>(), self.numel());
  }
  scan(ScanKind::Sum, self, dim, out);
}

void cumprod(const TensorBase& self, int64_t dim, std::optional<ScalarType>,
             const TensorBase& out) {
  scan(ScanKind::Product, self, dim, out);
}

void logcumsumexp(const TensorBase& self, int64_t dim, const TensorBase& out) {
  scan(ScanKind::LogSum, self, dim, out);
}

template <bool kLargest>
void running_extreme(const TensorBase& self, int64_t dim, const TensorBase& values,
                     const TensorBase& indices) {
  if (self.numel() == 0) return;
  run_scan(Lines(self, values, dim), RunningExtreme{elements_of(self), values.data_ptr(),
                                                    indices.data_ptr<int64_t>(), kLargest});
}

template <class T>
void recurrence_in(const TensorBase& terms, const TensorBase& factors, bool reverse,
                   const TensorBase& out) {
  const StagedInput all_terms(terms, dtype_of<T>()), all_factors(factors, dtype_of<T>());
  const StagedOutput result(out, dtype_of<T>());
  const int64_t lines = out.numel() / out.size(-1);
  launch(run_recurrence<T>, grid_stride_geometry(lines, kWarpSize), all_terms.data<T>(),
         all_factors.data<T>(), result.data<T>(), lines, out.size(-1), reverse);
  result.commit();
}

void recurrence(const TensorBase& terms, const TensorBase& factors, bool reverse,
                const TensorBase& out) {
  if (out.numel() == 0) return;
  (out.is_complex() ? recurrence_in<Pair> : recurrence_in<double>)(terms, factors, reverse, out);
}

}  // namespace

void register_scan_kernels() {
  kernels::cumsum.set(kCUDA, cumsum);
  kernels::cumprod.set(kCUDA, cumprod);
  kernels::logcumsumexp.set(kCUDA, logcumsumexp);
  kernels::cummax.set(kCUDA, running_extreme<true>);
  kernels::cummin.set(kCUDA, running_extreme<false>);
  kernels::_recurrence.set(kCUDA, recurrence);
}

}  // namespace rush::cuda_backend
