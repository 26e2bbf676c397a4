#include "backends/cuda/reduction/reducers.h"

#include <cmath>
#include <limits>

#include "backends/cuda/reduction/reduce.cuh"

namespace rush::cuda_backend {
namespace {

// A thread's few float32 terms add up in float32, and the threads' sums in float64.
template <class Real>
struct RealFold : Fold {
  using Value = Real;
  using Running = Real;
  using State = double;

  __device__ Running start(int64_t, int) const { return kind == FoldKind::Product ? 1 : 0; }
  __device__ __forceinline__ void take(Running* running, const Batch& batch) const {
    const auto x = batch.load<Real>(input);
    batch.for_each<Real>([&](int i, int item) {
      const Real term = x[i][item];
      const Real sum = running[item] + term * (kind == FoldKind::EuclideanNorm ? term : 1);
      running[item] = kind == FoldKind::Product ? running[item] * term : sum;
    });
  }
  __device__ State state_of(Running running) const { return running; }
  __device__ State merge(State a, State b) const {
    return kind == FoldKind::Product ? a * b : a + b;
  }
  __device__ void finish(State total, int64_t number) const {
    write_element(result, number,
                  kind == FoldKind::EuclideanNorm ? std::sqrt(total) : total / divisor);
  }
};

// `Total` is unsigned for integers, so that it wraps.
template <class Element, class Total>
struct WideFold : Fold {
  using Value = Element;
  using Running = Total;
  using State = Total;

  __device__ Running start(int64_t, int) const { return Total(kind == FoldKind::Product ? 1 : 0); }
  __device__ __forceinline__ void take(Running* running, const Batch& batch) const {
    const auto x = batch.load<Value>(input);
    batch.for_each<Value>([&](int i, int) { *running = merge(*running, x[i][0]); });
  }
  __device__ State state_of(Running running) const { return running; }
  __device__ State merge(State a, State b) const {
    if constexpr (std::is_integral_v<Total>) {
      if (kind == FoldKind::Parity) return a ^ b;
    }
    return kind == FoldKind::Product ? a * b : a + b;
  }
  __device__ void finish(State total, int64_t number) const {
    if constexpr (std::is_integral_v<Total>) {
      write_element(result, number, static_cast<Element>(total));
    } else {
      static_cast<Total*>(result.data)[number] = {total.real() / divisor, total.imag() / divisor};
    }
  }
};

template <class Element>
struct ExtremeFinder : Extremes {
  using Value = Element;
  struct State {
    Value value;
    int64_t position;
  };
  struct Running {
    State best;
    // How far the item is from its load's position.
    int distance;
  };

  // If nothing beats the starting value, every element equals it, and the first is the answer.
  __device__ Running start(int64_t, int item) const {
    using Limits = std::numeric_limits<Value>;
    constexpr Value kMost = Limits::has_infinity ? Limits::infinity() : Limits::max();
    constexpr Value kLeast = Limits::has_infinity ? -Limits::infinity() : Limits::min();
    return {{largest ? kLeast : kMost, -item}, item};
  }
  __device__ __forceinline__ void take(Running* running, const Batch& batch) const {
    const auto x = batch.load<Value>(input);
    batch.for_each<Value>([&](int i, int item) {
      State& best = running[item].best;
      if (beats(x[i][item], best.value)) best = {x[i][item], batch.positions[i]};
    });
  }
  __device__ State state_of(Running running) const {
    return {running.best.value, running.best.position + running.distance};
  }
  __device__ State merge(State a, State b) const {
    if (a.position < b.position) return beats(b.value, a.value) ? b : a;
    return beats(a.value, b.value) ? a : b;
  }
  __device__ void finish(State best, int64_t number) const {
    write_element(values, number, best.value);
    if (indices != nullptr) indices[number] = best.position;
  }

  __device__ bool beats(Value x, Value best) const {
    const bool is_no_better = largest ? x <= best : x >= best;
    if constexpr (std::is_floating_point_v<Value>) return !is_no_better && !std::isnan(best);
    return !is_no_better;
  }
};

// A thread sums the deviations from its first element, and their squares: a large mean then does
// not cancel, and no element needs a division. The threads' moments merge by Chan's formula.
template <class Real>
struct SpreadMeasurer : Spread {
  using Value = Real;
  struct Running {
    Real pivot;
    Real count;
    Real deviations;
    Real squares;
  };
  struct State {
    double mean;
    Real count;
    Real squared_deviations;
  };

  __device__ Running start(int64_t, int) const { return {}; }
  __device__ __forceinline__ void take(Running* running, const Batch& batch) const {
    const auto x = batch.load<Real>(input);
    batch.for_each<Real>([&](int i, int item) {
      Running& own = running[item];
      if (i == 0 && own.count == 0 && std::isfinite(x[0][item])) own.pivot = x[0][item];
      const Real deviation = x[i][item] - own.pivot;
      own.count += 1;
      own.deviations += deviation;
      own.squares += deviation * deviation;
    });
  }
  __device__ State state_of(Running own) const {
    const Real offset = own.deviations / own.count;
    const Real squared_deviations = own.squares - own.deviations * offset;
    return {static_cast<double>(own.pivot) + offset, own.count,
            squared_deviations < 0 ? 0 : squared_deviations};
  }
  __device__ State merge(State a, State b) const {
    if (a.count == 0) return b;
    if (b.count == 0) return a;
    const auto gap = static_cast<Real>(b.mean - a.mean);
    const Real share = b.count / (a.count + b.count);
    return {std::isfinite(gap) ? a.mean + gap * share : a.mean + b.mean, a.count + b.count,
            a.squared_deviations + b.squared_deviations + gap * gap * (a.count * share)};
  }
  __device__ void finish(State state, int64_t number) const {
    const double variance = state.squared_deviations / divisor;
    write_element(variances, number, takes_root ? std::sqrt(variance) : variance);
    write_element(means, number, state.mean);
  }
};

template <class Reducer, class Call>
void reduce_with(const LineLayout& layout, const Call& call) {
  run_reduction(sweep_for<typename Reducer::Value>(layout, call.input), Reducer{call});
}

}  // namespace

void fold_lines(const LineLayout& layout, const Fold& call) {
  using Pair = Complex<double>;
  const ScalarType dtype = call.input.dtype;
  if (dtype == kComplexDouble) return reduce_with<WideFold<Pair, Pair>>(layout, call);
  if (!isFloatingType(dtype)) return reduce_with<WideFold<int64_t, uint64_t>>(layout, call);
  if (dtype == kDouble) return reduce_with<RealFold<double>>(layout, call);
  reduce_with<RealFold<float>>(layout, call);
}

void find_extremes(const LineLayout& layout, const Extremes& call) {
  if (!isFloatingType(call.input.dtype)) return reduce_with<ExtremeFinder<int64_t>>(layout, call);
  if (call.input.dtype == kDouble) return reduce_with<ExtremeFinder<double>>(layout, call);
  reduce_with<ExtremeFinder<float>>(layout, call);
}

void measure_spread(const LineLayout& layout, const Spread& call) {
  if (call.input.dtype == kDouble) return reduce_with<SpreadMeasurer<double>>(layout, call);
  reduce_with<SpreadMeasurer<float>>(layout, call);
}

}  // namespace rush::cuda_backend
