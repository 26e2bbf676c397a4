#include "ops/indexing/reduce_into.h"

#include <limits>

#include "core/text.h"
#include "core/visit_dtype.h"
#include "ops/indexing/index_checks.h"

namespace rush {

Scalar identity_of(std::string_view combine, ScalarType dtype) {
  if (combine == "sum" || combine == "prod") return combine == "sum" ? 0 : 1;
  const bool lowest = combine == "amax";
  if (dtype == kBool) return !lowest;
  if (isFloatingType(dtype)) return (lowest ? -1 : 1) * std::numeric_limits<double>::infinity();
  return visit_integral(dtype, [&]<class T>() {
    return Scalar(lowest ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max());
  });
}

void reduce_into(const Tensor& self, const Tensor& source, std::string_view reduce,
                 bool include_self, IndexedWrite write) {
  const bool averages = reduce == "mean";
  const std::string_view combine = averages ? "sum" : reduce;
  check(combine == "sum" || combine == "prod" || combine == "amax" || combine == "amin",
        R"(reduce must be "sum", "prod", "mean", "amax" or "amin", but got {})",
        rush::quoted(reduce));
  check_source_dtype(self, source);
  const auto for_each_value = [&](const Scalar& value, ScalarType dtype) {
    return self.new_full({}, value, dtype).expand(source.sizes());
  };
  if (!include_self) {
    write(self, for_each_value(identity_of(combine, self.dtype()), self.dtype()), "assign");
  }
  write(self, source, combine);
  if (!averages) return;
  const Tensor counts = self.new_full(self.sizes(), include_self ? 1 : 0, kLong);
  write(counts, for_each_value(1, kLong), "sum");
  const Tensor divisors = counts.clamp_min(1);
  self.copy_(isIntegralType(self.dtype(), true) ? self.div(divisors, "floor") : self.div(divisors));
}

}  // namespace rush
