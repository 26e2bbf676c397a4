#pragma once

// What the host hands to a pointwise kernel. One kernel serves a whole list of formulas and several
// dtypes: all its threads take the same branches, and nvcc has a few dozen kernels to build.

#include <type_traits>

#include <rushlight/scalar.h>

#include "backends/cuda/device/element_types.h"
#include "backends/cuda/device/walk.h"
#include "backends/cuda/runtime/faults.h"

namespace rush::cuda_backend {

inline constexpr int kMaxFormulaArguments = 5;

/// Complex numbers of every precision compute in this.
using ComplexDouble = Complex<double>;

/// The elements that a kernel which computes in `Number` reads and writes.
template <class Number>
struct StorageOf;
template <>
struct StorageOf<float> : ElementTypes<float, Half, BFloat16, bool> {};
template <>
struct StorageOf<double> : ElementTypes<double, float, Half, BFloat16, bool> {};
template <>
struct StorageOf<int64_t> : IntegerTypes {};
template <>
struct StorageOf<ComplexDouble> : ElementTypes<Complex<float>, ComplexDouble, bool> {};

struct FormulaCall {
  /// Its place in the list.
  int formula = 0;
  /// Of the arguments for which the walk has no data.
  Scalar values[kMaxFormulaArguments];
  FaultSink refusal{};
};

/// The walk has the output and then the inputs.
template <class List, class Number>
void launch_formula(const Walk& walk, const FormulaCall& call);

template <int kIndex, class First, class... Rest>
struct TypeAt : TypeAt<kIndex - 1, Rest...> {};
template <class First, class... Rest>
struct TypeAt<0, First, Rest...> {
  using Type = First;
};

enum class Usage : bool {
  /// Built once, for one element a thread.
  Rare,
  /// Float32 and the half types move in packs.
  Common,
};

/// Formulas that share their kernels. Each has at most `kTensorCount` tensors as inputs.
template <Usage kUsage, int kTensorCount, class... Formulas>
struct FormulaList {
  static constexpr bool kIsCommon = kUsage == Usage::Common;
  static constexpr int kTensors = kTensorCount;

  template <class Number>
  static constexpr bool kPacks = kIsCommon && std::is_same_v<Number, float>;
  template <class Formula>
  static constexpr bool kHas = (std::is_same_v<Formula, Formulas> || ...);

  template <class Formula>
  static constexpr int index_of() {
    int index = 0;
    static_cast<void>(((std::is_same_v<Formula, Formulas> || (++index, false)) || ...));
    return index;
  }

  /// Calls `body` with the formula at `index`, which it finds by bisection.
  template <int kFirst = 0, int kCount = sizeof...(Formulas), class Body>
  RUSH_HOST_DEVICE static void visit(int index, const Body& body) {
    constexpr int kLower = kCount / 2;
    if constexpr (kCount == 1) {
      body(typename TypeAt<kFirst, Formulas...>::Type());
    } else if (index < kFirst + kLower) {
      visit<kFirst, kLower>(index, body);
    } else {
      visit<kFirst + kLower, kCount - kLower>(index, body);
    }
  }
};

template <class Formula, class... Values>
concept Takes = requires(Values... values) { Formula::scalar(values...); };
template <class Formula, class... Values>
concept Refuses = requires(Values... values) { Formula::refuses(values...); };

struct FormulaFacts {
  bool serves = false;
  bool is_predicate = false;
  bool may_refuse = false;
};

/// What `Formula` does with arguments of type `Number`, however many it takes.
template <class Formula, class Number, class... Values>
constexpr FormulaFacts facts_of() {
  if constexpr (Takes<Formula, Values...>) {
    using Result = decltype(Formula::scalar(Values()...));
    constexpr bool kIsPredicate = std::is_same_v<Result, bool>;
    return {kIsPredicate || std::is_same_v<Result, Number>, kIsPredicate,
            Refuses<Formula, Values...>};
  } else if constexpr (sizeof...(Values) < kMaxFormulaArguments) {
    return facts_of<Formula, Number, Values..., Number>();
  } else {
    return {};
  }
}

template <class Formula, class Number>
inline constexpr bool kServes = facts_of<Formula, Number>().serves;

}  // namespace rush::cuda_backend
