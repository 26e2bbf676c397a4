// Custom functions, hooks, higher orders and a custom operator with a derivative.

#include <torch/torch.h>

#include <iostream>

using torch::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::Function;
using torch::autograd::variable_list;

namespace {

struct ScaledLinear : Function<ScaledLinear> {
  static Tensor forward(AutogradContext* ctx, const Tensor& x, const Tensor& weight, double scale) {
    ctx->save_for_backward({x, weight});
    ctx->saved_data["scale"] = scale;
    return x.mm(weight.t()) * scale;
  }

  static variable_list backward(AutogradContext* ctx, variable_list grads) {
    const variable_list saved = ctx->get_saved_variables();
    const Tensor grad = grads[0] * ctx->saved_data["scale"].toDouble();
    return {ctx->needs_input_grad(0) ? grad.mm(saved[1]) : Tensor(), grad.t().mm(saved[0]), {}};
  }
};

// Rounds, and lets the gradient pass as if it had not.
struct StraightThrough : Function<StraightThrough> {
  static variable_list forward(AutogradContext* ctx, const Tensor& x) {
    const Tensor signs = x.sign();
    ctx->mark_non_differentiable({signs});
    return {(x * 8).round() / 8, signs};
  }

  static variable_list backward(AutogradContext* /*ctx*/, variable_list grads) {
    return {grads[0]};
  }
};

Tensor cube(const Tensor& x) {
  static const auto op = torch::Dispatcher::singleton()
                             .findSchemaOrThrow("example::cube", "")
                             .typed<Tensor(const Tensor&)>();
  return op.call(x);
}

Tensor cube_on_cpu(const Tensor& x) {
  TORCH_CHECK(x.is_contiguous(), "expected a contiguous tensor of sizes ", x.sizes());
  Tensor result = torch::empty_like(x);
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "cube", [&] {
    const scalar_t* in = x.data_ptr<scalar_t>();
    auto* out = result.data_ptr<scalar_t>();
    at::parallel_for(0, x.numel(), 16, [&](int64_t first, int64_t last) {
      for (const auto i : c10::irange(first, last)) out[i] = in[i] * in[i] * in[i];
    });
  });
  return result;
}

struct Cube : Function<Cube> {
  static Tensor forward(AutogradContext* ctx, const Tensor& x) {
    const at::AutoDispatchBelowADInplaceOrView below;
    ctx->save_for_backward({x});
    return cube(x);
  }

  static variable_list backward(AutogradContext* ctx, variable_list grads) {
    return {3 * ctx->get_saved_variables()[0].square() * grads[0]};
  }
};

Tensor cube_with_gradient(const Tensor& x) { return Cube::apply(x); }
Tensor twice(const Tensor& x, int64_t offset) { return 2 * x + offset; }

}  // namespace

TORCH_LIBRARY(example, m) {
  m.def("cube(Tensor x) -> Tensor");
  m.def("twice", &twice);
}
TORCH_LIBRARY_IMPL(example, CPU, m) { m.impl("cube", &cube_on_cpu); }
TORCH_LIBRARY_IMPL(example, Autograd, m) { m.impl("cube", TORCH_FN(cube_with_gradient)); }

int main() {
  torch::manual_seed(0);
  const Tensor x = torch::randn({32, 6});
  const Tensor target = torch::randn({32, 3});
  Tensor weight = torch::randn({3, 6}, torch::requires_grad());
  weight.register_hook([](const Tensor& grad) { return grad.clamp(-0.2, 0.2); });

  for (int step = 0; step < 20; ++step) {
    const variable_list rounded = StraightThrough::apply(ScaledLinear::apply(x, weight, 0.25));
    const Tensor loss = (cube(rounded[0]) - target).square().mean();
    loss.backward();
    const torch::NoGradGuard no_grad;
    weight -= 0.1 * weight.grad();
    weight.mutable_grad().reset();
    std::cout << "step " << step << ": loss " << loss.item<float>() << ", signs require grad "
              << rounded[1].requires_grad() << '\n';
  }

  const auto doubled = torch::Dispatcher::singleton()
                           .findSchemaOrThrow("example::twice", "")
                           .typed<Tensor(const Tensor&, int64_t)>();
  const Tensor point = torch::tensor({0.5, -2.0}, torch::dtype(torch::kF64).requires_grad(true));
  Tensor derivative = cube(doubled.call(point, 1));
  for (int order = 1; order <= 3; ++order) {
    derivative = torch::autograd::grad({derivative.sum()}, {point}, {}, true, true)[0];
    std::cout << "order " << order << ": " << derivative[0].item<double>() << ' '
              << derivative[1].item<double>() << '\n';
  }
}
