// Looking values up in sorted lists.

#include <limits>

#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/make_tensor.h"
#include "core/text.h"
#include "core/type_promotion.h"
#include "internal_ops/_bisect.h"

namespace rush::composite {
namespace {

// `number` as a tensor beside `partner`, in the dtype that the two promote to.
Tensor number_beside(const Tensor& partner, const Scalar& number) {
  return Tensor(wrap_number(number)).to(partner.device(), promoted_dtype(partner, number));
}

ScalarType orderable_dtype(const Tensor& a, const Tensor& b) {
  for (const ScalarType dtype : {a.dtype(), b.dtype()}) {
    check(dtype != kBool && !isComplexType(dtype), "expected integers or real numbers, but got {}",
          dtype);
  }
  return promoted_dtype(a, b);
}

}  // namespace

Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& self, bool out_int32, bool right,
                    std::optional<std::string_view> side, const Tensor& sorter) {
  if (side) {
    check(side == "left" || side == "right", R"(side must be "left" or "right", but got {})",
          rush::quoted(*side));
    check(!right || side == "right", R"(side is "left", but right is true. Give only one.)");
  }
  Tensor sorted = sorted_sequence;
  if (sorter.defined()) {
    check(sorter.dtype() == kLong && sorter.sizes() == sorted.sizes(),
          "expected an int64 sorter of sizes {}, but got {} of sizes {}", sorted.sizes(),
          sorter.dtype(), sorter.sizes());
    sorted = sorted.gather(-1, sorter);
  }
  const ScalarType dtype = promoted_dtype(sorted, self);
  Tensor places = _bisect(sorted.to(dtype), self.to(dtype), right || side == "right");
  if (!out_int32) return places;
  check(sorted.size(-1) < std::numeric_limits<int32_t>::max(),
        "places in a sequence of {} do not fit int32. Leave out_int32 false.", sorted.size(-1));
  return places.to(kInt);
}

Tensor searchsorted(const Tensor& sorted_sequence, const Scalar& self, bool out_int32, bool right,
                    std::optional<std::string_view> side, const Tensor& sorter) {
  return searchsorted(sorted_sequence, number_beside(sorted_sequence, self), out_int32, right, side,
                      sorter);
}

Tensor bucketize(const Tensor& self, const Tensor& boundaries, bool out_int32, bool right) {
  check(boundaries.dim() == 1, "the boundaries must be a vector, but have sizes {}",
        boundaries.sizes());
  return searchsorted(boundaries, self, out_int32, right, std::nullopt, Tensor());
}

Tensor bucketize(const Scalar& self, const Tensor& boundaries, bool out_int32, bool right) {
  return bucketize(number_beside(boundaries, self), boundaries, out_int32, right);
}

Tensor isin(const Tensor& elements, const Tensor& test_elements, bool /*assume_unique*/,
            bool invert) {
  const ScalarType dtype = orderable_dtype(elements, test_elements);
  if (test_elements.numel() == 0) return elements.new_full(elements.sizes(), invert, kBool);
  const Tensor sought = elements.to(dtype);
  const Tensor sorted = std::get<0>(test_elements.to(dtype).reshape({-1}).sort());
  // A NaN at the end would mislead the search. The last place needs no searching.
  Tensor searched = sorted.slice(0, 0, -1);
  if (searched.is_floating_point()) {
    searched = searched.masked_fill(searched.isnan(), std::numeric_limits<double>::infinity());
  }
  const Tensor nearest = sorted.take(_bisect(searched, sought, /*right=*/false));
  return (invert ? nearest.ne(sought) : nearest.eq(sought)).contiguous();
}

Tensor isin(const Tensor& elements, const Scalar& test_element, bool assume_unique, bool invert) {
  return isin(elements, number_beside(elements, test_element), assume_unique, invert);
}

Tensor isin(const Scalar& element, const Tensor& test_elements, bool assume_unique, bool invert) {
  return isin(number_beside(test_elements, element), test_elements, assume_unique, invert);
}

}  // namespace rush::composite
