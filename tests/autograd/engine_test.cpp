// What only C++ can show of the engine. tests/python compares its semantics with PyTorch's.

#include <gtest/gtest.h>

#include <thread>

#include <rushlight/autocast.h>
#include <rushlight/autograd.h>
#include <rushlight/from_data.h>
#include <rushlight/ops/ones.h>
#include <rushlight/ops/rand.h>
#include <rushlight/ops/zeros.h>
#include <rushlight/tensor_operators.h>

#include "support/errors.h"

namespace rush::autograd {
namespace {

using testing::fails_with;

#ifdef RUSH_SANITIZED
constexpr int kLongChain = 50'000;
#else
constexpr int kLongChain = 1'000'000;
#endif

Tensor leaf(double value, ScalarType dtype = kFloat) {
  return tensor({value, value}, TensorOptions(dtype).requires_grad(true));
}

double first_of(const Tensor& tensor) { return tensor.detach().flatten()[0].item<double>(); }

// A tensor that tells when its memory is let go.
Tensor watched(bool& is_freed) {
  static float numbers[2] = {2, 3};
  return from_blob(numbers, {2}, [&is_freed](void*) { is_freed = true; });
}

struct Identity : Function<Identity> {
  static Tensor forward(AutogradContext* context, const Tensor& x) {
    context->save_for_backward({x});
    return x.clone();
  }
  static variable_list backward(AutogradContext*, variable_list grads) { return grads; }
};

TEST(Engine, RunsAndDestroysAChainOfAMillionSteps) {
  const Tensor x = leaf(1);
  Tensor y = x;
  for (int i = 0; i < kLongChain; ++i) y = y.neg();
  y.sum().backward();
  EXPECT_EQ(first_of(x.grad()), 1);
}

TEST(Engine, DestroysLongChainsThatNeverRan) {
  using Link = Tensor (*)(const Tensor&);
  const Link links[] = {
      [](const Tensor& x) { return x.sin(); },
      [](const Tensor& x) { return Identity::apply(x); },
      [](const Tensor& x) { return x[0].neg_()._base(); },
      [](const Tensor& x) { return checkpoint([](const Tensor& y) { return y.sin(); }, x); },
  };
  for (const Link link : links) {
    bool is_freed = false;
    Tensor y = leaf(1) * watched(is_freed);
    for (int i = 0; i < kLongChain / 25; ++i) y = link(y);
    EXPECT_FALSE(is_freed);
    y.reset();
    EXPECT_TRUE(is_freed);
  }
}

TEST(Engine, FreesASavedTensorAsSoonAsItsStepHasRun) {
  bool is_freed = false;
  bool was_freed_before_the_next_step = false;
  const Tensor early = leaf(1).neg();
  early.register_hook([&](const Tensor&) { was_freed_before_the_next_step = is_freed; });
  const Tensor loss = (early * watched(is_freed)).sum();

  loss.backward({}, /*retain_graph=*/true);
  EXPECT_FALSE(is_freed);
  loss.backward();
  EXPECT_TRUE(was_freed_before_the_next_step);
  EXPECT_TRUE(fails_with({"MulBackward0", "retain_graph"}, [&] { loss.backward(); }));
}

TEST(Engine, SavesOnlyWhatTheWantedGradientsNeed) {
  bool is_freed = false;
  const Tensor sum = leaf(1) + watched(is_freed);
  EXPECT_TRUE(is_freed);
}

TEST(Engine, FreesAStepThatSavesItsOwnResult) {
  std::weak_ptr<Node> step;
  {
    const Tensor y = leaf(1).exp();
    step = y.grad_fn();
    y[0].mul_(y[1].clone());
  }
  EXPECT_TRUE(step.expired());
}

TEST(Engine, ThreadsRunBackwardAtOnce) {
  constexpr int kThreads = 4;
  constexpr int kPasses = 200;
  const Tensor x = leaf(3);
  const Tensor shared = (x * x).view({2, 1});
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&] {
      for (int pass = 0; pass < kPasses; ++pass) (shared.t() + x).sum().backward({}, true);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(first_of(x.grad()), 7 * kThreads * kPasses);
}

TEST(Engine, TheGradModeBelongsToAThread) {
  const Tensor x = leaf(1);
  const NoGradGuard no_grad;
  EXPECT_FALSE(x.neg().requires_grad());
  std::thread([&] { EXPECT_TRUE(x.neg().requires_grad()); }).join();
}

TEST(Engine, AnomalyDetectionNamesTheStepAndTheCaller) {
  const DetectAnomalyGuard detect;
  const Tensor loss = (leaf(0).sqrt() * 0).sum();
  EXPECT_TRUE(fails_with({"autograd_tests+0x", "SqrtBackward0", "NaN"}, [&] { loss.backward(); }));
}

TEST(Engine, AHookMayRemoveItself) {
  const Tensor x = leaf(1);
  unsigned number = 0;
  number = x.register_hook([&](const Tensor& grad) {
    x.remove_hook(number);
    return grad * 10;
  });
  x.sum().backward();
  x.sum().backward();
  EXPECT_EQ(first_of(x.grad()), 11);
}

TEST(GradDtype, IsTheTensorsOwnByDefault) {
  const Tensor x = leaf(1, kBFloat16);
  EXPECT_EQ(x.grad_dtype(), kBFloat16);
  (x * ones({2}, kDouble)).sum().backward();
  EXPECT_EQ(x.grad().dtype(), kBFloat16);
  EXPECT_TRUE(fails_with({"bfloat16", "float32"}, [&] { x.mutable_grad() = ones({2}); }));
  EXPECT_TRUE(fails_with({"[2]", "[3]"}, [&] { x.mutable_grad() = ones({3}, kBFloat16); }));
}

TEST(GradDtype, CastsToTheOneThatIsSet) {
  const Tensor x = leaf(1, kBFloat16);
  x.set_grad_dtype(kFloat);
  (x * tensor({1.001, 1.0}, kDouble)).sum().backward();
  EXPECT_EQ(x.grad().dtype(), kFloat);
  EXPECT_EQ(first_of(x.grad()), 1.001F);
  EXPECT_TRUE(fails_with({"float32"}, [&] { x.mutable_grad() = ones({2}, kBFloat16); }));
  EXPECT_TRUE(fails_with({"Clear"}, [&] { x.set_grad_dtype(kDouble); }));
  x.mutable_grad() = ones({2});
  EXPECT_EQ(first_of(x.grad()), 1);
}

TEST(GradDtype, KeepsAnyIfItIsNone) {
  const Tensor x = leaf(1);
  x.set_grad_dtype(std::nullopt);
  EXPECT_EQ(x.grad_dtype(), std::nullopt);
  (x * ones({2}, kDouble)).sum().backward();
  EXPECT_EQ(x.grad().dtype(), kDouble);
  x.mutable_grad() = ones({2}, kHalf);
  EXPECT_EQ(x.grad().dtype(), kHalf);
}

TEST(GradDtype, BelongsToLeavesAlone) {
  const Tensor y = leaf(1).neg();
  EXPECT_TRUE(fails_with({"leaf"}, [&] { static_cast<void>(y.grad_dtype()); }));
  EXPECT_TRUE(fails_with({"leaf"}, [&] { y.set_grad_dtype(kDouble); }));
}

TEST(Checkpoint, KeepsOnlyItsInputAndDrawsTheSameNumbersAgain) {
  bool is_freed = false;
  const Tensor x = leaf(1);
  const Tensor y =
      checkpoint([&](const Tensor& t) { return t * watched(is_freed) * rand({2}); }, x);
  EXPECT_TRUE(is_freed);
  const Tensor state = default_generator().get_state();
  y.sum().backward();
  EXPECT_EQ(first_of(x.grad()), first_of(y));
  EXPECT_TRUE(default_generator().get_state().equal(state));
}

TEST(Autocast, ComputesProductsInBFloat16AndGivesLeavesTheirOwnDtype) {
  const Tensor weight = ones({2, 2}, requires_grad());
  Tensor product;
  {
    const autocast::Guard mixed(kCPU);
    product = weight.mm(ones({2, 2}));
  }
  EXPECT_EQ(product.dtype(), kBFloat16);
  EXPECT_EQ(weight.mm(weight).dtype(), kFloat);
  product.sum().backward();
  EXPECT_EQ(weight.grad().dtype(), kFloat);
}

TEST(Variant, RefusesToBeWhatItIsNot) {
  EXPECT_EQ(Variant(zeros({2, 3}).sizes()).toIntVector(), (std::vector<int64_t>{2, 3}));
  EXPECT_EQ(Variant(std::optional<int>()).toOptional<int>(), std::nullopt);
  EXPECT_EQ(Variant("text").to<std::string>(), "text");
  EXPECT_TRUE(fails_with<TypeError>({"integer", "0.5"}, [] { Variant(0.5).toInt(); }));
  EXPECT_TRUE(fails_with<TypeError>({"a tensor", "a string"}, [] { Variant("x").toTensor(); }));
}

}  // namespace
}  // namespace rush::autograd
