#include "backends/cpu/reduction/reducers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/visit_dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/reduction/reducers.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/reduction/fold-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

// A reduction names its `Element` and `State`, and has `start()`, `merge(state, later)` and
// `result(state, divisor)`. If it has a `Fold`, that turns elements into a state; else `state_of`
// does, one element at a time, and `take_row` may do better for a row.

// Float32 partial sums of a few dozen elements add up in float64, so errors do not grow with size.
template <class T>
struct RealSum {
  using Element = T;
  using State = double;
  using Fold = SumFold<T>;
  static State start() { return 0; }
  static State merge(State a, State b) { return a + b; }
  static T result(State sum, double divisor) { return static_cast<T>(sum / divisor); }
};

template <class T>
struct EuclideanNorm : RealSum<T> {
  using Fold = SquaresFold<T>;
  static T result(double sum, double) { return static_cast<T>(std::sqrt(sum)); }
};

// Unsigned, so that overflow wraps.
struct IntegerSum {
  using Element = int64_t;
  using State = uint64_t;
  static State start() { return 0; }
  static State state_of(Element x, int64_t) { return x; }
  static State merge(State a, State b) { return a + b; }
  static Element result(State sum, double) { return static_cast<Element>(sum); }
};

template <class T>
struct RealProduct {
  using Element = T;
  using State = T;
  using Fold = ProductFold<T>;
  static State start() { return 1; }
  static State merge(State a, State b) { return a * b; }
  static T result(State product, double) { return product; }
};

struct IntegerProduct : IntegerSum {
  static State start() { return 1; }
  static State merge(State a, State b) { return a * b; }
};

struct ComplexSum {
  using Element = Complex<double>;
  using State = Complex<double>;
  static State start() { return 0; }
  static State state_of(Element x, int64_t) { return x; }
  static State merge(State a, State b) { return a + b; }
  static Element result(State sum, double divisor) {
    return {sum.real() / divisor, sum.imag() / divisor};
  }
};

struct ComplexProduct : ComplexSum {
  static State start() { return 1; }
  static State merge(State a, State b) { return a * b; }
};

template <class T>
struct BitParity {
  using Element = T;
  using State = uint64_t;
  static State start() { return 0; }
  static State state_of(Element x, int64_t) { return std::bit_cast<State>(x); }
  static State merge(State a, State b) { return a ^ b; }
  static uint64_t result(State bits, double) { return bits; }
};

template <class T, Extreme kWhich>
struct Extremum {
  using Element = T;
  using State = T;
  static State start() {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity) {
      return kWhich == Extreme::Largest ? -Limits::infinity() : Limits::infinity();
    }
    return kWhich == Extreme::Largest ? Limits::min() : Limits::max();
  }
  // A NaN beats every number, and nothing beats it.
  static bool beats(T x, T best) {
    const bool is_no_better = kWhich == Extreme::Largest ? x <= best : x >= best;
    if constexpr (std::is_floating_point_v<T>) return !is_no_better && !std::isnan(best);
    return !is_no_better;
  }
  static State state_of(Element x, int64_t) { return x; }
  static State merge(State a, State b) { return beats(b, a) ? b : a; }
  static Element result(State best, double) { return best; }
};

template <class T, Extreme kWhich>
struct RealExtremum : Extremum<T, kWhich> {
  using Fold = ExtremeFold<T, kWhich>;
};

// Any (the largest) or all (the smallest) of some bytes that stand for bools.
template <Extreme kWhich>
struct Truth : Extremum<uint8_t, kWhich> {
  static bool result(uint8_t best, double) { return best != 0; }
};

template <class T, Extreme kWhich>
struct IndexedExtremum {
  using Element = T;
  struct State {
    T value;
    int64_t index;
  };
  // If nothing beats the starting value, every element equals it, and the first is the answer.
  static State start() { return {Extremum<T, kWhich>::start(), 0}; }
  static State state_of(Element x, int64_t index) { return {x, index}; }
  static State merge(State a, State b) {
    return Extremum<T, kWhich>::beats(b.value, a.value) ? b : a;
  }
  static int64_t result(State best, double) { return best.index; }
  static T second_result(State best) { return best.value; }
  static State take_row(State best, const T* row, int64_t count, int64_t position)
    requires std::is_floating_point_v<T>
  {
    const T value = fold_row(ExtremeFold<T, kWhich>(), row, count);
    if (!Extremum<T, kWhich>::beats(value, best.value)) return best;
    const int64_t index = find_in_row(value, row, count);
    return {row[index], position + index};
  }
};

// A tile's moments take two passes. They merge by Chan's formula, which does not cancel.
struct Variance {
  using Element = double;
  struct State {
    double count;
    double mean;
    double squares;
  };
  static State start() { return {0, std::numeric_limits<double>::quiet_NaN(), 0}; }
  static State merge(State a, State b) {
    if (a.count == 0) return b;
    const double count = a.count + b.count;
    const double gap = b.mean - a.mean;
    return {count, (a.mean * a.count + b.mean * b.count) / count,
            a.squares + b.squares + gap * gap * (a.count * b.count / count)};
  }
  static State take_row(State state, const double* row, int64_t length, int64_t /*position*/) {
    const auto count = static_cast<double>(length);
    const double mean = fold_row(SumFold<double>(), row, length) / count;
    return merge(state, {count, mean, fold_row(SquaresFold<double>{{}, mean}, row, length)});
  }
  static double result(State state, double divisor) {
    return state.count == 0 ? state.mean : state.squares / divisor;
  }
  static double second_result(State state) { return state.mean; }
};

struct Deviation : Variance {
  static double result(State state, double divisor) {
    return std::sqrt(Variance::result(state, divisor));
  }
};

template <class R>
constexpr bool kHasFold = requires { typename R::Fold; };

template <class R>
void start(void* states, int64_t count) {
  std::fill_n(static_cast<typename R::State*>(states), count, R::start());
}

template <class R>
void reduce_rows(void* states, const ReductionTile& tile) {
  const auto [rows, columns] = tile.size;
  for (int64_t i = 0; i < rows; ++i) {
    const auto* row = static_cast<const typename R::Element*>(tile.data) + i * tile.row_stride;
    auto state = static_cast<typename R::State*>(states)[i];
    if constexpr (kHasFold<R>) {
      state = R::merge(state, fold_row(typename R::Fold(), row, columns));
    } else if constexpr (requires { R::take_row(state, row, 0, 0); }) {
      state = R::take_row(state, row, columns, tile.position);
    } else {
      for (int64_t j = 0; j < columns; ++j) {
        state = R::merge(state, R::state_of(row[j], tile.position + j));
      }
    }
    static_cast<typename R::State*>(states)[i] = state;
  }
}

template <class R>
void reduce_columns(void* untyped_states, const ReductionTile& tile) {
  auto* __restrict states = static_cast<typename R::State*>(untyped_states);
  const auto* __restrict data = static_cast<const typename R::Element*>(tile.data);
  const auto [rows, columns] = tile.size;
  if constexpr (kHasFold<R>) {
    typename R::Element partials[kMaxReductionStates];
    fold_columns(typename R::Fold(), tile, partials);
    for (int64_t j = 0; j < columns; ++j) states[j] = R::merge(states[j], partials[j]);
  } else if constexpr (std::is_same_v<R, Variance>) {
    const auto count = static_cast<double>(rows);
    double means[kMaxReductionStates];
    double squares[kMaxReductionStates] = {};
    fold_columns(SumFold<double>(), tile, means);
    for (int64_t j = 0; j < columns; ++j) means[j] /= count;
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) {
        const double distance = data[i * tile.row_stride + j] - means[j];
        squares[j] += distance * distance;
      }
    }
    for (int64_t j = 0; j < columns; ++j) {
      states[j] = R::merge(states[j], {count, means[j], squares[j]});
    }
  } else {
    for (int64_t i = 0; i < rows; ++i) {
      const auto* row = data + i * tile.row_stride;
      const int64_t position = tile.position + i;
      for (int64_t j = 0; j < columns; ++j) {
        states[j] = R::merge(states[j], R::state_of(row[j], position));
      }
    }
  }
}

template <class R>
void merge(void* untyped_states, const void* later, int64_t count) {
  auto* states = static_cast<typename R::State*>(untyped_states);
  for (int64_t i = 0; i < count; ++i) {
    states[i] = R::merge(states[i], static_cast<const typename R::State*>(later)[i]);
  }
}

template <class R>
using ResultOf = decltype(R::result(R::start(), 1));

template <class R>
void finish(const void* untyped_states, int64_t count, double divisor, void* const* results) {
  const auto* states = static_cast<const typename R::State*>(untyped_states);
  for (int64_t i = 0; i < count; ++i) {
    static_cast<ResultOf<R>*>(results[0])[i] = R::result(states[i], divisor);
    if constexpr (requires { &R::second_result; }) {
      static_cast<typename R::Element*>(results[1])[i] = R::second_result(states[i]);
    }
  }
}

// `Loops` lets a reduction that differs only in its result share another's loops.
template <class R, class Loops = R>
const Reducer& reducer() {
  constexpr ScalarType kElement = dtype_of<typename R::Element>();
  constexpr ScalarType kResult = dtype_of<ResultOf<R>>();
  static constexpr Reducer kReducer{.dtype = kResult == kBool ? kBool : kElement,
                                    .state_size = sizeof(typename R::State),
                                    .result_dtypes = {kResult, kElement},
                                    .start = start<Loops>,
                                    .reduce_rows = reduce_rows<Loops>,
                                    .reduce_columns = reduce_columns<Loops>,
                                    .merge = merge<Loops>,
                                    .finish = finish<R>};
  return kReducer;
}

const Reducer& sum_reducer(ScalarType dtype) {
  if (isComplexType(dtype)) return reducer<ComplexSum>();
  if (!isFloatingType(dtype)) return reducer<IntegerSum>();
  return dtype == kDouble ? reducer<RealSum<double>>() : reducer<RealSum<float>>();
}

const Reducer& product_reducer(ScalarType dtype) {
  if (isComplexType(dtype)) return reducer<ComplexProduct>();
  if (!isFloatingType(dtype)) return reducer<IntegerProduct>();
  return dtype == kDouble ? reducer<RealProduct<double>>() : reducer<RealProduct<float>>();
}

const Reducer& euclidean_norm_reducer(ScalarType dtype) {
  return dtype == kDouble ? reducer<EuclideanNorm<double>>() : reducer<EuclideanNorm<float>>();
}

template <Extreme kWhich>
const Reducer& extreme_reducer(ScalarType dtype) {
  if (dtype == kBool) return reducer<Truth<kWhich>>();
  if (!isFloatingType(dtype)) return reducer<Extremum<int64_t, kWhich>>();
  return dtype == kDouble ? reducer<RealExtremum<double, kWhich>>()
                          : reducer<RealExtremum<float, kWhich>>();
}

template <Extreme kWhich>
const Reducer& indexed_extreme_reducer(ScalarType dtype) {
  if (!isFloatingType(dtype)) return reducer<IndexedExtremum<int64_t, kWhich>>();
  return dtype == kDouble ? reducer<IndexedExtremum<double, kWhich>>()
                          : reducer<IndexedExtremum<float, kWhich>>();
}

const Reducer& variance_reducer(bool take_root) {
  return take_root ? reducer<Deviation, Variance>() : reducer<Variance>();
}

// One copy serves: it is rarely used.
#if HWY_TARGET == HWY_STATIC_TARGET
const Reducer& parity_reducer(ScalarType dtype) {
  return isFloatingType(dtype) ? reducer<BitParity<double>>() : reducer<BitParity<int64_t>>();
}
#endif

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

const Reducer& sum_reducer(ScalarType dtype) { return RUSH_FOR_THIS_CPU(sum_reducer)(dtype); }

const Reducer& product_reducer(ScalarType dtype) {
  return RUSH_FOR_THIS_CPU(product_reducer)(dtype);
}

const Reducer& euclidean_norm_reducer(ScalarType dtype) {
  return RUSH_FOR_THIS_CPU(euclidean_norm_reducer)(dtype);
}

const Reducer& extreme_reducer(Extreme which, ScalarType dtype) {
  return which == Extreme::Largest ? RUSH_FOR_THIS_CPU(extreme_reducer<Extreme::Largest>)(dtype)
                                   : RUSH_FOR_THIS_CPU(extreme_reducer<Extreme::Smallest>)(dtype);
}

const Reducer& indexed_extreme_reducer(Extreme which, ScalarType dtype) {
  return which == Extreme::Largest
             ? RUSH_FOR_THIS_CPU(indexed_extreme_reducer<Extreme::Largest>)(dtype)
             : RUSH_FOR_THIS_CPU(indexed_extreme_reducer<Extreme::Smallest>)(dtype);
}

const Reducer& variance_reducer(bool take_root) {
  return RUSH_FOR_THIS_CPU(variance_reducer)(take_root);
}

const Reducer& parity_reducer(ScalarType dtype) {
  return HWY_STATIC_DISPATCH(parity_reducer)(dtype);
}

}  // namespace rush::cpu
#endif
