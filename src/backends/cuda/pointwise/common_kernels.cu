#include "backends/cuda/pointwise/formula_kernel.cuh"
#include "backends/cuda/pointwise/formula_lists.h"

namespace rush::cuda_backend {

template void launch_formula<lists::Unary, float>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Unary, double>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Unary, int64_t>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Binary, float>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Binary, double>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Binary, int64_t>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Ternary, float>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Ternary, double>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Ternary, int64_t>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Curves, float>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Curves, double>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Backward, float>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Backward, double>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Long, float>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Long, double>(const Walk&, const FormulaCall&);
template void launch_formula<lists::Long, int64_t>(const Walk&, const FormulaCall&);

}  // namespace rush::cuda_backend
