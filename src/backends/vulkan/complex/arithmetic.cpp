// Arithmetic, comparisons and choices on complex tensors.

#include <functional>

#include "backends/vulkan/complex/pointwise.h"
#include "backends/vulkan/kernels/support.h"
#include "backends/vulkan/primitives/moves.h"
#include "core/type_promotion.h"
#include "kernels/add.h"
#include "kernels/addcdiv.h"
#include "kernels/addcmul.h"
#include "kernels/cumprod.h"
#include "kernels/div.h"
#include "kernels/eq.h"
#include "kernels/lerp.h"
#include "kernels/logical_and.h"
#include "kernels/logical_or.h"
#include "kernels/logical_xor.h"
#include "kernels/masked_fill.h"
#include "kernels/mul.h"
#include "kernels/ne.h"
#include "kernels/neg.h"
#include "kernels/prod.h"
#include "kernels/reciprocal.h"
#include "kernels/sub.h"
#include "kernels/where.h"

namespace rush::vulkan_backend {
namespace {

using Z = const ComplexTerm&;

template <class Join>
void add_or_subtract(const TensorBase& self, const TensorBase& other, const Scalar& alpha,
                     const TensorBase& out) {
  if (alpha.equal(1)) return complex_pointwise<Join{}>(self, other, out);
  constexpr auto kScaled = [](Z a, Z b, Z factor) { return Join()(a, factor * b); };
  complex_pointwise<kScaled>(self, other, alpha, out);
}

// The rule refuses to round.
void div_with_no_rounding(const TensorBase& self, const TensorBase& other,
                          std::optional<std::string_view> /*mode*/, const TensorBase& out) {
  complex_pointwise<std::divides{}>(self, other, out);
}

ComplexTerm addcmul(Z z, Z a, Z b, Z value) { return z + value * a * b; }
ComplexTerm addcdiv(Z z, Z a, Z b, Z value) { return z + value * a / b; }

ComplexTerm lerp(Z start, Z end, Z weight) {
  const Term is_near = weight.real * weight.real + weight.imag * weight.imag < 0.25;
  return where(is_near, start, end) + where(is_near, weight, weight + -1) * (end - start);
}

template <bool kEquality>
void compare(const TensorBase& self, const TensorBase& other, const TensorBase& out) {
  const ScalarType dtype = promoted_dtype(self, other);
  const ComplexTerm a = complex_operand(self, dtype);
  const ComplexTerm b = complex_operand(other, dtype);
  assign(out, kEquality ? both(equal(a.real, b.real), equal(a.imag, b.imag))
                        : either(differ(a.real, b.real), differ(a.imag, b.imag)));
}

template <auto kJoin>
void join_truths(const TensorBase& self, const TensorBase& other, const TensorBase& out) {
  const ScalarType dtype = promoted_dtype(self, other);
  assign(out, kJoin(is_nonzero(complex_operand(self, dtype)),
                    is_nonzero(complex_operand(other, dtype))));
}

void choose(const TensorBase& condition, const TensorBase& self, const TensorBase& other,
            const TensorBase& out) {
  assign(out,
         where(condition, complex_operand(self, out.dtype()), complex_operand(other, out.dtype())));
}

void masked_fill(const TensorBase& self, const TensorBase& mask, const Scalar& value,
                 const TensorBase& out) {
  assign(out, where(mask, complex_operand(value, out.dtype()), complex_operand(self, out.dtype())));
}

// Each round doubles the number of factors that an element holds.
View running_products(View lines) {
  const int64_t length = lines.size(-1);
  for (int64_t held = 1; held < length; held *= 2) {
    const View next = View::temporary(lines.sizes, lines.dtype);
    const auto run = [&](const View& view, int64_t first) {
      return view.narrowed(-1, first, length - held);
    };
    copy(next.narrowed(-1, 0, held), lines.narrowed(-1, 0, held));
    assign(run(next, held), ComplexTerm::of(run(lines, 0)) * ComplexTerm::of(run(lines, held)));
    lines = next;
  }
  return lines;
}

void cumprod(const TensorBase& self, int64_t dim, std::optional<ScalarType> /*dtype*/,
             const TensorBase& out) {
  copy(View(out).lines_along(dim), running_products(converted(self, out.dtype()).lines_along(dim)));
}

void prod(const TensorBase& self, int64_t dim, bool keepdim, std::optional<ScalarType> /*dtype*/,
          const TensorBase& out) {
  if (self.numel() == 0) return fill(out, 1);
  const View products = running_products(converted(self, out.dtype()).lines_along(dim));
  copy(keepdim ? View(out).lines_along(dim) : View(out).inserted(-1),
       products.narrowed(-1, products.size(-1) - 1, 1));
}

}  // namespace

void register_complex_arithmetic_kernels() {
  set_for_complex(kernels::add_Tensor, add_or_subtract<std::plus<>>);
  set_for_complex(kernels::sub_Tensor, add_or_subtract<std::minus<>>);
  set_for_complex(kernels::mul_Tensor, complex_pointwise<std::multiplies{}>);
  set_for_complex(kernels::div_Tensor, complex_pointwise<std::divides{}>);
  set_for_complex(kernels::div_Tensor_mode, div_with_no_rounding);
  set_for_complex(kernels::neg, complex_pointwise<std::negate{}>);
  set_for_complex(kernels::reciprocal, complex_pointwise<inverse>);
  set_for_complex(kernels::addcmul, complex_pointwise<addcmul>);
  set_for_complex(kernels::addcdiv, complex_pointwise<addcdiv>);
  set_for_complex(kernels::lerp_Scalar, complex_pointwise<lerp>);
  set_for_complex(kernels::lerp_Tensor, complex_pointwise<lerp>);
  set_for_complex(kernels::eq_Tensor, compare<true>);
  set_for_complex(kernels::ne_Tensor, compare<false>);
  set_for_complex(kernels::logical_and, join_truths<both>);
  set_for_complex(kernels::logical_or, join_truths<either>);
  set_for_complex(kernels::logical_xor, join_truths<differ>);
  set_for_complex(kernels::where_self, choose);
  set_for_complex(kernels::masked_fill_Scalar, masked_fill);
  set_for_complex(kernels::cumprod, cumprod);
  set_for_complex(kernels::prod_dim_int, prod);
}

}  // namespace rush::vulkan_backend
