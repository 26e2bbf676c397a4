// Complex division divides by zero on purpose, to get its infinities.
#pragma nv_diag_suppress 39

#include "backends/cuda/pointwise/complex_math.cuh"
#include "backends/cuda/pointwise/formula_kernel.cuh"
#include "backends/cuda/pointwise/formula_lists.h"

namespace rush::cuda_backend {

template void launch_formula<lists::Rare, float>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Rare, double>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Rare, int64_t>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Special, double>(const Walk&, const FormulaCall&);
template void launch_formula<lists::ComplexArithmetic, ComplexDouble>(const Walk&,
                                                                      const FormulaCall&);
template void launch_formula<lists::ComplexCurves, ComplexDouble>(const Walk&, const FormulaCall&);

}  // namespace rush::cuda_backend
