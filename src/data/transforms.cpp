#include <rushlight/data/transforms.h>

#include <rushlight/from_data.h>
#include <rushlight/ops/stack.h>

#include "core/check.h"

namespace rush {
namespace {

template <class Example>
Tensor stack_member(std::vector<Example>& examples, auto member, const char* name) {
  std::vector<Tensor> tensors;
  tensors.reserve(examples.size());
  for (Example& example : examples) {
    const Tensor& tensor = tensors.emplace_back(std::move(example.*member));
    check(tensor.defined(), "Stack: the {} of an example is an undefined tensor", name);
    check(
        tensor.sizes() == tensors.front().sizes(),
        "Stack: the {} of one example has sizes {}, and that of another {}. Resize them first, or "
        "pad them in a Collate.",
        name, tensors.front().sizes(), tensor.sizes());
  }
  return stack(tensors);
}

}  // namespace

Tensor detail::per_channel(ArrayRef<double> values) {
  return tensor(values, kFloat).view({static_cast<int64_t>(values.size()), 1, 1});
}

Tensor detail::normalize_image(const Tensor& image, const Tensor& mean, const Tensor& stddev) {
  return image.sub(mean.to(image.device())).div(stddev.to(image.device()));
}

namespace data {

Example<> transforms::Stack<Example<>>::apply_batch(std::vector<Example<>> examples) {
  return {stack_member(examples, &Example<>::data, "data"),
          stack_member(examples, &Example<>::target, "target")};
}

TensorExample transforms::Stack<TensorExample>::apply_batch(std::vector<TensorExample> examples) {
  return stack_member(examples, &TensorExample::data, "data");
}

}  // namespace data
}  // namespace rush
