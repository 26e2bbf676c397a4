#include "distributed/arguments.h"

#include "core/check.h"

namespace rush::distributed::detail {

std::string outline(const Tensor& tensor) {
  return format_message("{} {} on {}", tensor.dtype(), tensor.sizes(),
                        Device(tensor.device().type()));
}

std::string outline(TensorList tensors) {
  std::string text;
  for (const Tensor& tensor : tensors) text += (text.empty() ? "" : ", ") + outline(tensor);
  return text;
}

void check_alike(const Tensor& tensor, const Tensor& other) {
  check_readable(tensor);
  check_readable(other);
  check<ValueError>(tensor.dtype() == other.dtype() && tensor.device() == other.device(),
                    "expected tensors of one dtype on one device, but got {} on {} and {} on {}",
                    tensor.dtype(), tensor.device(), other.dtype(), other.device());
}

void check_same_sizes(const Tensor& tensor, const Tensor& other) {
  check_alike(tensor, other);
  check<ValueError>(tensor.sizes() == other.sizes(),
                    "expected tensors of the same sizes, but got {} and {}", tensor.sizes(),
                    other.sizes());
}

void check_list(const char* name, TensorList list, const Group& group, const Tensor& model) {
  check<ValueError>(std::ssize(list) == group.size(),
                    "expected one of the {} for each of the {} ranks, but got {}", name,
                    group.size(), list.size());
  for (const Tensor& tensor : list) check_alike(tensor, model);
}

void check_multiple(const Tensor& whole, const Tensor& part, const Group& group) {
  check_alike(whole, part);
  check<ValueError>(
      whole.numel() % group.size() == 0 && whole.numel() / group.size() == part.numel(),
      "with {} ranks and parts of sizes {}, the whole needs {} times {} elements, but has sizes {}",
      group.size(), part.sizes(), group.size(), part.numel(), whole.sizes());
}

}  // namespace rush::distributed::detail
