#pragma once

#include "backends/cuda/device/share.cuh"
#include "backends/cuda/pointwise/formula_launch.h"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {

template <class Number>
struct FormulaParameters {
  int formula;
  Number values[kMaxFormulaArguments];
  FaultSink refusal;
};

/// Passes `Formula` as many of `arguments` as it takes.
template <class Formula, class Number, class... Values>
__device__ __forceinline__ Number evaluate(const Number* arguments, const FaultSink& refusal,
                                           Values... values) {
  if constexpr (!Takes<Formula, Values...>) {
    return evaluate<Formula>(arguments, refusal, values..., arguments[sizeof...(Values)]);
  } else {
    if constexpr (Refuses<Formula, Values...>) {
      if (Formula::refuses(values...)) {
        report_fault(refusal, convert<int64_t>(arguments[1]));
        return 0;
      }
    }
    return static_cast<Number>(Formula::scalar(values...));
  }
}

template <class List, class Number, class Share>
__global__ void formula_kernel(const Walk walk, const FormulaParameters<Number> parameters) {
  const Share share(walk);
  if (share.is_idle()) return;
  using Items = Pack<Number, Share::kItems>;

  Items inputs[List::kTensors];
#pragma unroll
  for (int i = 0; i < List::kTensors; ++i) {
    if (walk.operands[i + 1].data != nullptr) {
      inputs[i] = share.template read<StorageOf<Number>, Number>(i + 1);
    } else {
#pragma unroll
      for (int item = 0; item < Share::kItems; ++item) inputs[i][item] = parameters.values[i];
    }
  }

  Items results;
  List::visit(parameters.formula, [&]<class Formula>(Formula) {
    if constexpr (kServes<Formula, Number>) {
#pragma unroll
      for (int item = 0; item < Share::kItems; ++item) {
        Number arguments[kMaxFormulaArguments];
#pragma unroll
        for (int i = 0; i < kMaxFormulaArguments; ++i) arguments[i] = parameters.values[i];
#pragma unroll
        for (int i = 0; i < List::kTensors; ++i) arguments[i] = inputs[i][item];
        results[item] = evaluate<Formula>(arguments, parameters.refusal);
      }
    } else {
      results = {};
    }
  });
  share.template write<StorageOf<Number>>(0, results);
}

template <class List, class Number>
void launch_formula(const Walk& walk, const FormulaCall& call) {
  FormulaParameters<Number> parameters{call.formula, {}, call.refusal};
  for (int i = 0; i < kMaxFormulaArguments; ++i) {
    parameters.values[i] = call.values[i].to<Number>();
  }
  if constexpr (List::template kPacks<Number>) {
    if (walk.kind != WalkKind::Strided) {
      return launch(formula_kernel<List, Number, PackedShare>, PackedShare::geometry(walk), walk,
                    parameters);
    }
  }
  using Share = StridedShare<List::kIsCommon && !std::is_same_v<Number, double> ? 4 : 1>;
  launch(formula_kernel<List, Number, Share>, Share::geometry(walk), walk, parameters);
}

}  // namespace rush::cuda_backend
