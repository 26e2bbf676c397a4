// Lesser names and include paths that programs use, and the edges of custom functions.

#include <iostream>

#include <ATen/OpMathType.h>
#include <ATen/autocast_mode.h>
#include <c10/util/accumulate.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/nn/modules/linear.h>
#include <torch/script.h>
#include <torch/torch.h>

namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct ReverseGradient : torch::autograd::Function<ReverseGradient> {
  static torch::Tensor forward(AutogradContext* /*context*/, const torch::Tensor& x) { return x; }
  static variable_list backward(AutogradContext* /*context*/, const variable_list& grads) {
    return {-grads[0]};
  }
};

template <class Action>
void try_to(const char* name, const Action& action) {
  try {
    action();
    std::cout << name << " works\n";
  } catch (const c10::Error&) {
    std::cout << name << " is refused\n";
  }
}

}  // namespace

int main() {
  const torch::Device device = torch::mps::is_available() ? torch::kMPS : torch::kCPU;
  const c10::SmallVector<int64_t, 4> sizes = {2, 3};
  torch::Tensor x = torch::ones(sizes, torch::device(device).requires_grad(true));
  std::cout << "sizes " << x.sizes().vec() << ", " << c10::Join("x", x.sizes()) << ", "
            << c10::multiply_integers(x.sizes()) << '\n';
  std::cout << c10::str(std::vector<int>{4, 5}, ' ', x.layout(), ' ', x.suggest_memory_format())
            << ' ' << std::pair(1, 2) << '\n';
  AT_DISPATCH_ALL_TYPES_AND3(at::kBool, at::kHalf, at::kBFloat16, at::kHalf, "sizes", [&] {
    std::cout << "bytes " << sizeof(scalar_t) << ' ' << sizeof(at::opmath_type<scalar_t>) << '\n';
  });
  AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES(at::kComplexFloat, "names", [&] {
    std::cout << c10::toString(c10::CppTypeToScalarType<scalar_t>::value) << '\n';
  });

  torch::Tensor unrecorded;
  {
    const torch::autograd::AutoGradMode off(false);
    unrecorded = ReverseGradient::apply(x);
  }
  (10 * unrecorded + ReverseGradient::apply(x)).sum().backward();
  std::cout << "gradient " << x.grad().sum().item<float>() << '\n';

  try_to("resizing a leaf", [&] { x.resize_({7}); });
  try_to("resizing a result", [&] { (x * 2).resize_({7}); });
  try_to("setting a leaf", [&] { x.set_(torch::zeros({2, 3})); });
  const torch::NoGradGuard no_grad;
  try_to("setting it without gradients", [&] { x.set_(torch::zeros({2, 3})); });
}
