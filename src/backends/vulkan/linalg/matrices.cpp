#include "backends/vulkan/linalg/matrices.h"

#include "backends/vulkan/primitives/product.h"
#include "kernels/_linalg_check_errors.h"

namespace rush::vulkan_backend {
namespace {

void check_errors(const TensorBase& info, std::string_view api_name, bool /*is_matrix*/) {
  check_statuses(failure_of(api_name), info);
}

}  // namespace

View diagonals_of(const View& matrices) {
  View diagonals = matrices.selected(-2, 0);
  diagonals.sizes.back() = std::min(matrices.size(-2), matrices.size(-1));
  diagonals.strides.back() += matrices.stride(-2);
  return diagonals;
}

Term diagonal_numbers(const View& matrices) {
  return View::positions({matrices.size(-2), matrices.size(-1)}, {-1, 1});
}

Term mirrored(const View& matrices) {
  return where(diagonal_numbers(matrices) <= 0, matrices, transposed(matrices));
}

View room_for(const View& like, int64_t rows, int64_t columns) {
  return View::temporary(like.narrowed(-2, 0, rows).narrowed(-1, 0, columns).sizes,
                         widest_real_dtype());
}

View working_copy(const View& like, const Term& values) {
  const View room = room_for(like, like.size(-2), like.size(-1));
  assign(room, values);
  return room;
}

View product_of(const View& left, const View& right) {
  const View product = room_for(right, left.size(-2), right.size(-1));
  multiply(left, right, product);
  return product;
}

View row_sum_norms(const View& matrices) {
  return reduced(reduced(stored(abs(matrices)), -1), -2, {kLargest});
}

void set_statuses(const View& statuses, int64_t line_length, const Term& has_failed) {
  if (line_length == 0) return fill(statuses, 0);
  const int64_t none = line_length + 1;
  const View first =
      reduced(stored(where(has_failed, counting(line_length) + 1, none)), -1, {kSmallest});
  assign(statuses.inserted(-1), where(equal(first, none), 0, first));
}

void check_statuses(Failure failure, const View& statuses) {
  const std::vector<int64_t> values = integers_on_host(statuses);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    check_status(failure, values[i], i, std::ssize(values));
  }
}

void register_linalg_failure_kernels() { kernels::_linalg_check_errors.set(kVulkan, check_errors); }

}  // namespace rush::vulkan_backend
