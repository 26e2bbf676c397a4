#pragma once

// Makes a kernel out of a formula that formula_lists.h names.

#include <string_view>
#include <tuple>
#include <utility>

#include "backends/cuda/pointwise/driver.h"
#include "backends/cuda/pointwise/formula_lists.h"
#include "core/type_promotion.h"

namespace rush::cuda_backend {

/// Taken from the compiler's "... [with Formula = rush::formulas::Add; ...]".
template <class Formula>
constexpr std::string_view name_of() {
  constexpr std::string_view kBefore = "Formula = ";
  std::string_view text = __PRETTY_FUNCTION__;
  text.remove_prefix(text.find(kBefore) + kBefore.size());
  return text.substr(0, text.find_first_of(";]"));
}

template <class Formula, class Number, class List, class... Others>
constexpr FormulaKernel kernel_among() {
  constexpr FormulaFacts kFacts = facts_of<Formula, Number>();
  if constexpr (kFacts.serves && List::template kHas<Formula>) {
    FormulaKernel kernel{launch_formula<List, Number>, List::template index_of<Formula>()};
    if (List::template kPacks<Number>) kernel.packing = Packing::WherePossible;
    if constexpr (kFacts.may_refuse) kernel.refusal = Formula::kRefusal;
    return kernel;
  } else if constexpr (sizeof...(Others) > 0) {
    return kernel_among<Formula, Number, Others...>();
  } else {
    static_assert(!kFacts.serves || ComplexNumber<Number>, "no list has this formula");
    return {};
  }
}

template <class Formula, class Number>
inline constexpr FormulaKernel kRealKernel =
    kernel_among<Formula, Number, lists::Unary, lists::Curves, lists::Binary, lists::Ternary,
                 lists::Backward, lists::Long, lists::Rare, lists::Special>();

template <class Formula>
concept TakesMask = requires { Formula::kTakesMask; };
template <class Formula>
concept KeepsPreciseFactor = requires { Formula::kKeepsPreciseFactor; };

template <class Formula>
inline constexpr PointwiseFunction kFunction{
    .name = name_of<Formula>(),
    .is_fusable = !lists::Special::kHas<Formula>,
    .traits = {.is_predicate = facts_of<Formula, double>().is_predicate,
               .takes_mask = TakesMask<Formula>,
               .keeps_precise_factor = KeepsPreciseFactor<Formula>},
    .float32 = kRealKernel<Formula, float>,
    .float64 = kRealKernel<Formula, double>,
    .int64 = kRealKernel<Formula, int64_t>,
    .complex128 =
        kernel_among<Formula, ComplexDouble, lists::ComplexArithmetic, lists::ComplexCurves>()};

template <class Formula, class Arguments, size_t... kInput, size_t... kConstant>
void run_formula(const Arguments& arguments, std::index_sequence<kInput...>,
                 std::index_sequence<kConstant...>) {
  constexpr size_t kInputs = sizeof...(kInput);
  const TensorBase& out = std::get<kInputs + sizeof...(kConstant)>(arguments);
  const ScalarType dtype = kFunction<Formula>.traits.is_predicate
                               ? promoted_dtype(std::get<kInput>(arguments)...)
                               : out.dtype();
  run_pointwise(kFunction<Formula>, {{&std::get<kInput>(arguments)...},
                                     out,
                                     {std::get<kInputs + kConstant>(arguments)...},
                                     dtype});
}

/// The kernel of an operator whose arguments are some tensors, some `Scalar`s, and the output.
template <class Formula, class... Arguments>
void pointwise(const Arguments&... arguments) {
  constexpr size_t kConstants = (size_t{std::is_same_v<Arguments, Scalar>} + ...);
  run_formula<Formula>(std::tie(arguments...),
                       std::make_index_sequence<sizeof...(Arguments) - kConstants - 1>(),
                       std::make_index_sequence<kConstants>());
}

}  // namespace rush::cuda_backend
