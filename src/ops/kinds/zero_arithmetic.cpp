#include "ops/kinds/zero_arithmetic.h"

#include <limits>

#include "core/shape.h"
#include "core/type_promotion.h"
#include "ops/kinds/tensor_kind.h"

namespace rush {

std::optional<TensorBase> decided_by_zero_tensor(const Operator& op, const Stack& arguments) {
  const std::string_view name = op.full_name();
  const bool is_sum = name == "aten::add.Tensor" || name == "aten::sub.Tensor";
  const bool is_quotient = name == "aten::div.Tensor";
  if (!is_sum && !is_quotient && name != "aten::mul.Tensor") return std::nullopt;

  const TensorBase& a = arguments[0].to_tensor();
  const TensorBase& b = arguments[1].to_tensor();
  const int zeros = int{a._is_zerotensor()} + int{b._is_zerotensor()};
  if (zeros < (is_sum ? 2 : 1)) return std::nullopt;

  const DimVector sizes = broadcast_sizes(a.sizes(), b.sizes());
  const ScalarType dtype =
      is_quotient ? floating_dtype(promoted_dtype(a, b)) : promoted_dtype(a, b);
  const Device device = a.is_cpu() ? b.device() : a.device();
  if (!is_quotient || !b._is_zerotensor()) return make_zero_tensor(sizes, dtype, device);

  using Limits = std::numeric_limits<double>;
  const double value = zeros == 2 ? Limits::quiet_NaN() : Limits::infinity();
  return get_operator("aten::full")
      .call({IntArrayRef(sizes), value, dtype, {}, device})[0]
      .to_tensor();
}

}  // namespace rush
