#include <gtest/gtest.h>

#include <random>
#include <thread>

#include <rushlight/autocast.h>
#include <rushlight/autograd/grad_mode.h>
#include <rushlight/compile.h>
#include <rushlight/from_data.h>
#include <rushlight/nn/activation.h>
#include <rushlight/nn/convolution.h>
#include <rushlight/nn/dropout.h>
#include <rushlight/nn/linear.h>
#include <rushlight/nn/normalization.h>
#include <rushlight/nn/pooling.h>
#include <rushlight/nn/recurrent.h>
#include <rushlight/nn/sequential.h>
#include <rushlight/nn/transformer.h>
#include <rushlight/ops/cat.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/ones.h>
#include <rushlight/ops/randn.h>
#include <rushlight/ops/zeros.h>
#include <rushlight/optim/adam.h>
#include <rushlight/optim/sgd.h>
#include <rushlight/serialize/state_dict.h>
#include <rushlight/tensor_operators.h>

#include "support/errors.h"

namespace rush {
namespace {

using testing::fails_with;
using Unary = std::function<Tensor(const Tensor&)>;

/// As close as a loaded model must be to PyTorch.
::testing::AssertionResult matches(const Tensor& actual, const Tensor& expected) {
  if (actual.sizes() == expected.sizes() && actual.dtype() == expected.dtype() &&
      (actual - expected).abs().max().item<double>() <=
          2e-4 * expected.abs().max().item<double>() + 1e-6) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << actual << "\nis not\n" << expected;
}

nn::Sequential perceptron() {
  return nn::Sequential(nn::Linear(8, 32), nn::GELU(), nn::Linear(32, 4));
}

nn::Sequential convolutional() {
  return nn::Sequential(nn::Conv2d(nn::Conv2dOptions(3, 8, 3).padding(1)), nn::BatchNorm2d(8),
                        nn::ReLU(), nn::MaxPool2d(2), nn::Dropout(0.5), nn::Conv2d(8, 4, 1));
}

class Compile : public ::testing::Test {
 protected:
  Compile() { manual_seed(0); }

  NoGradGuard no_grad_;
};

template <class Module>
void expect_like_eager(const Module& module, IntArrayRef sizes) {
  module->eval();
  const auto compiled = compile(module);
  for (int call = 0; call < 3; ++call) {
    const Tensor x = randn(sizes);
    EXPECT_TRUE(matches(compiled(x), module->forward(x)));
  }
  EXPECT_EQ(compiled.statistics().why_eager, "");
  EXPECT_EQ(compiled.statistics().compilations, 1);
  EXPECT_EQ(compiled.statistics().compiled_calls, 2);
}

TEST_F(Compile, ModulesGiveTheirEagerResults) {
  expect_like_eager(perceptron(), {5, 8});
  expect_like_eager(convolutional(), {2, 3, 10, 10});
  expect_like_eager(
      nn::TransformerEncoderLayer(nn::TransformerEncoderLayerOptions(16, 2).dim_feedforward(32)),
      {6, 2, 16});
}

TEST_F(Compile, ResultsKeepTheirTypes) {
  nn::LSTM lstm(4, 6);
  const auto compiled = compile(lstm);
  const auto several = compile(
      [](const Tensor& a, const Tensor& b) { return (b.defined() ? a + b : a * 2).unbind(); });
  for (int call = 0; call < 2; ++call) {
    const Tensor x = randn({3, 2, 4});
    const auto [output, state] = compiled(x);
    EXPECT_TRUE(matches(output, std::get<0>(lstm(x))));
    EXPECT_TRUE(matches(std::get<1>(state), std::get<1>(std::get<1>(lstm(x)))));
    EXPECT_TRUE(matches(several(x, Tensor()).at(2), x[2] * 2));
    // The first of these calls must not take its inputs to be one for ever.
    const Tensor y = call == 0 ? x : randn({3, 2, 4});
    EXPECT_TRUE(matches(several(x, y).at(1), x[1] + y[1]));
  }
  EXPECT_EQ(compiled.statistics().compiled_calls, 1);
  EXPECT_EQ(several.statistics().compiled_calls, 2);
}

Tensor doubled(const Tensor& x) { return x * 2; }

TEST_F(Compile, TakesAPlainFunctionOrOneThatUsesAModule) {
  EXPECT_EQ(compile(doubled, {.threads = 1})(ones({1})).item<int>(), 2);
  const auto dropout = std::make_shared<nn::DropoutImpl>(1.0);
  const auto compiled = compile(dropout, [&](const Tensor& x) { return dropout->forward(x) + 1; });
  EXPECT_EQ(compiled(ones({1})).item<int>(), 1);
  dropout->eval();
  EXPECT_EQ(compiled(ones({1})).item<int>(), 2);
}

TEST_F(Compile, OtherSizesStridesAndDtypesAreTracedAgain) {
  const Unary function = [](const Tensor& x) {
    return (x.is_contiguous() ? x : -x) * x.size(0) + tensor(1);
  };
  const auto compiled = compile(function);
  for (int round = 0; round < 2; ++round) {
    for (const Tensor& x : {randn({3, 3}), randn({4, 3}), randn({3, 3}).t(), randn({3, 3}, kDouble),
                            randn({1, 3}).expand({3, 3}), randn({3, 6}).slice(1, 1, 6, 2),
                            randn({3, 3}).mul(9).to(kInt)}) {
      EXPECT_TRUE(matches(compiled(x), function(x)));
    }
  }
  EXPECT_EQ(compiled.statistics().compilations, 7);
  EXPECT_EQ(compiled.statistics().compiled_calls, 7);
}

TEST_F(Compile, AFullCacheGivesUpOnlyIdleTraces) {
  const auto compiled = compile([](const Tensor& x) { return x.sum(); });
  for (int size = 1; size <= 40; ++size) EXPECT_EQ(compiled(ones({size})).item<int>(), size);
  EXPECT_EQ(compiled.statistics().compilations, 32);
  EXPECT_EQ(compiled.statistics().eager_calls, 8);
  for (int call = 0; call < 1024; ++call) compiled(ones({40}));
  EXPECT_EQ(compiled.statistics().compilations, 33);
}

TEST_F(Compile, NoChangeToAParameterIsMissed) {
  nn::Linear layer(8, 8);
  nn::Sequential net(layer, nn::Tanh());
  const auto compiled = compile(net);
  Tensor x = randn({3, 8});
  const std::vector<std::function<void()>> changes{
      [] {},
      [&] { layer->weight.mul_(2); },
      [&] { layer->weight[3].fill_(1); },
      [&] { layer->weight.data().add_(0.1); },
      [&] { layer->bias.set_data(randn({8})); },
      [&] { layer->weight.t_(); },
      [&] {
        layer->weight.mutable_grad() = ones({8, 8});
        optim::SGD(net->parameters(), 0.1).step();
      },
      [&] { optim::AdamW(net->parameters(), 0.1).step(); },
      [&] { load_state_dict(layer, nn::Linear(8, 8)->state_dict()); },
      [&] { net->to(kDouble), x = x.to(kDouble); },
      [&] { layer->weight = randn({8, 8}, kDouble); },
      [&] { net->push_back(nn::ReLU()); },
  };
  for (size_t i = 0; i < changes.size(); ++i) {
    changes[i]();
    for (int call = 0; call < 2; ++call) EXPECT_TRUE(matches(compiled(x), net->forward(x))) << i;
    EXPECT_EQ(compiled.statistics().compilations, i + 1);
  }
}

TEST_F(Compile, HandlesThatComeAndGoCostOneTrace) {
  const nn::Linear layer(2, 2);
  const auto compiled = compile(layer);
  for (int round = 0; round < 5; ++round) {
    const std::vector<Tensor> handles =
        round % 2 == 0 ? layer->parameters() : std::vector<Tensor>();
    compiled(ones({round + 1, 2}));
    compiled(ones({1, 2}));
  }
  EXPECT_EQ(compiled.statistics().compilations, 5 + 1);
}

TEST_F(Compile, ThePrecisionAppliesFromTheFirstCall) {
  const nn::Linear layer(256, 64);
  const auto compiled = compile(layer, {.precision = Precision::Int8});
  const Tensor x = randn({4, 256});
  const Tensor first = compiled(x);
  EXPECT_TRUE(compiled(x).equal(first));
  EXPECT_FALSE(matches(first, layer(x)));
  EXPECT_TRUE(first.allclose(layer(x), 0, 0.05));
}

TEST_F(Compile, OtherStateNeedsAReset) {
  int factor = 2;
  const auto compiled = compile([&](const Tensor& x) { return x * factor; });
  compiled(ones({1}));
  factor = 3;
  compiled.reset();
  EXPECT_EQ(compiled(ones({1})).item<int>(), 3);
}

TEST_F(Compile, TrainingModeDrawsAndUpdatesAsEagerCallsDo) {
  const auto history = [](bool compiles) {
    manual_seed(1);
    nn::Sequential net = convolutional();
    const auto compiled = compile(net);
    std::vector<Tensor> seen;
    for (const bool trains : {false, true, true, true, false, false, true, false}) {
      net->train(trains);
      const Tensor x = randn({2, 3, 2, 2}) + 3;
      seen.push_back(compiles ? compiled(x) : net->forward(x));
    }
    for (const Tensor& buffer : net->buffers()) seen.push_back(buffer);
    EXPECT_EQ(compiled.statistics().eager_calls, 0);
    return seen;
  };
  const std::vector<Tensor> expected = history(false);
  const std::vector<Tensor> actual = history(true);
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(matches(actual[i], expected[i])) << i;
}

TEST_F(Compile, WritesToInputsAndStateHappenOnceACall) {
  const Tensor total = zeros({2});
  const auto compiled =
      compile([&](const Tensor& a, const Tensor& b) { return total.add_(a.add_(1)) + b; });
  const Tensor x = zeros({2});
  for (int call = 0; call < 3; ++call) compiled(x, ones({2}));
  EXPECT_TRUE(matches(x, tensor({3.0, 3.0})));
  EXPECT_TRUE(matches(total, tensor({6.0, 6.0})));
  EXPECT_EQ(compiled.statistics().compiled_calls, 2);
  // Here the writes show through other inputs.
  EXPECT_TRUE(matches(compiled(x, x), tensor({14.0, 14.0})));
  EXPECT_TRUE(matches(compiled(x, total), tensor({30.0, 30.0})));
  EXPECT_EQ(compiled.statistics().eager_calls, 2);
}

TEST_F(Compile, ACallThatNeedsGradientsGetsThem) {
  const AutoGradMode gradients(true);
  nn::Linear layer(2, 1);
  const auto compiled = compile(layer);
  for (int call = 0; call < 2; ++call) compiled(ones({1, 2})).sum().backward();
  EXPECT_TRUE(matches(layer->weight.grad(), tensor({{2.0, 2.0}})));
  EXPECT_NE(compiled.statistics().why_eager.find("NoGradGuard"), std::string::npos);

  for (const Tensor& parameter : layer->parameters()) parameter.requires_grad_(false);
  EXPECT_FALSE(compiled(ones({1, 2})).requires_grad());
  EXPECT_EQ(compiled.statistics().compilations, 1);
  EXPECT_TRUE(compiled(ones({1, 2}).requires_grad_()).requires_grad());
  layer->bias.requires_grad_();
  EXPECT_TRUE(compiled(ones({1, 2})).requires_grad());
}

TEST_F(Compile, WhatNoTraceCanHoldRunsEagerly) {
  Tensor kept;
  const std::vector<std::pair<Unary, std::string>> functions{
      {[](const Tensor& x) { return x * x.sum().item<double>(); }, "cannot read"},
      {[](const Tensor& x) { return x.masked_select(x > -1).sum(); }, "sizes depend"},
      {[&](const Tensor& x) { return (kept = x + 1) * 2; }, "keeps a tensor"},
      {[&](const Tensor& x) { return (kept = x) * 2; }, "keeps a tensor"},
      {[](const Tensor& x) { return from_blob(x.data_ptr(), {4}) * 2; }, "from_blob"},
      {[](const Tensor& x) { return x.as_strided({2}, {2}) * 2; }, "as_strided"},
      {[](const Tensor& x) {
         Tensor result = empty({1});
         *result.data_ptr<float>() = *x.data_ptr<float>();
         return result.mul_(2);
       },
       "pointer"},
      {[](const Tensor& x) {
         Tensor result;
         std::thread([&] { result = x * 2; }).join();
         return result + 1;
       },
       "another thread"},
  };
  for (const auto& [function, words] : functions) {
    const auto compiled = compile(function);
    for (int call = 0; call < 3; ++call) {
      const Tensor x = randn({4});
      const Tensor expected = function(x);
      EXPECT_TRUE(matches(compiled(x), expected)) << words;
    }
    EXPECT_EQ(compiled.statistics().eager_calls, 3) << words;
    EXPECT_NE(compiled.statistics().why_eager.find(words), std::string::npos)
        << compiled.statistics().why_eager;
  }
}

TEST_F(Compile, ACacheThatTheFirstCallFillsIsNoObstacle) {
  Tensor table;
  const auto compiled = compile(
      [&](const Tensor& x) { return x + (table.defined() ? table : table = ones({2}) * 4); });
  for (int call = 0; call < 3; ++call)
    EXPECT_TRUE(matches(compiled(ones({2})), tensor({5.0, 5.0})));
  EXPECT_EQ(compiled.statistics().compiled_calls, 1);
}

TEST_F(Compile, OtherModesAndTracesSeeTheFunctionItself) {
  const nn::Linear layer(4, 4);
  const auto inner = compile(layer);
  const auto outer = compile([&](const Tensor& x) { return inner(inner(x)); });
  for (int call = 0; call < 2; ++call) {
    const InferenceMode inference(call == 0);
    const NoGradGuard no_grad;
    const Tensor x = randn({2, 4});
    EXPECT_TRUE(matches(outer(x), layer(layer(x))));
  }
  EXPECT_EQ(outer.statistics().compiled_calls, 1);
  const autocast::Guard autocast(DeviceType::CPU, kBFloat16);
  EXPECT_EQ(outer(ones({2, 4})).dtype(), kBFloat16);
}

TEST_F(Compile, ErrorsAreTheFunctionsOwnAndLeaveNoTrace) {
  const auto compiled = compile(perceptron());
  EXPECT_THROW(compiled(ones({2, 7})), Error);
  EXPECT_EQ(compiled(ones({2, 8})).size(1), 4);
  EXPECT_TRUE(fails_with({"threads"}, [] { compile(perceptron(), {.threads = -1}); }));
  EXPECT_TRUE(fails_with({"model_name"}, [] { compile(perceptron(), {.model_name = "a"}); }));
}

TEST_F(Compile, ThreadsShareEachTrace) {
  nn::Sequential net = perceptron();
  const auto compiled = compile(net, {.threads = 1});
  const std::vector<Tensor> inputs{randn({1, 8}), randn({2, 8}), randn({3, 8})};
  const std::vector<Tensor> expected{net->forward(inputs[0]), net->forward(inputs[1]),
                                     net->forward(inputs[2])};
  std::vector<std::thread> threads;
  for (int first = 0; first < 4; ++first) {
    threads.emplace_back([&, first] {
      const NoGradGuard no_grad;
      for (int i = first; i < first + 30; ++i)
        EXPECT_TRUE(matches(compiled(inputs[i % 3]), expected[i % 3]));
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(compiled.statistics().compilations, 3);
  EXPECT_EQ(compiled.statistics().compiled_calls, 4 * 30 - 3);
}

TEST_F(Compile, RandomProgramsGiveTheirEagerResults) {
  const Tensor weight = randn({4, 4}) / 2;
  using Step = std::function<Tensor(const Tensor&, const Tensor&)>;
  const std::vector<Step> steps{
      [](const Tensor& a, const Tensor& b) { return a + b; },
      [](const Tensor& a, const Tensor&) { return a.t(); },
      [](const Tensor& a, const Tensor&) { return a.contiguous(); },
      [](const Tensor& a, const Tensor&) { return a.tanh_(); },
      [](const Tensor& a, const Tensor&) { return a.clone().t_(); },
      [](const Tensor& a, const Tensor& b) { return a[1].copy_(b[2] * 2), a; },
      [](const Tensor& a, const Tensor& b) { return cat({a, b}).slice(0, 2, 6); },
      [](const Tensor& a, const Tensor&) { return a.softmax(1) * tensor({1, 2, 3, 4}); },
      [&](const Tensor& a, const Tensor&) { return a.matmul(weight).relu(); },
      [&](const Tensor&, const Tensor&) { return weight * 2; },
  };
  for (unsigned seed = 0; seed < 100; ++seed) {
    const Unary program = [&](const Tensor& x) {
      std::mt19937 random(seed);
      std::vector<Tensor> values{x};
      while (values.size() < 8) {
        const size_t step = random() % steps.size();
        const size_t first = random() % values.size();
        values.push_back(steps[step](values[first], values[random() % values.size()]));
      }
      return values[7] + values[random() % 7];
    };
    const auto compiled = compile(program);
    compiled(randn({4, 4}));
    const Tensor x = randn({4, 4});
    const Tensor copy = x.clone();
    EXPECT_TRUE(matches(compiled(x), program(copy))) << "seed " << seed;
    EXPECT_TRUE(matches(x, copy)) << "seed " << seed;
    EXPECT_EQ(compiled.statistics().why_eager, "") << "seed " << seed;
  }
}

TEST_F(Compile, TracesShareTheirPackedWeights) {
  nn::Linear layer(64, 64);
  const auto compiled = compile(layer);
  const Tensor x = randn({9, 64});
  const Tensor expected = layer(x);
  compiled(x.slice(0, 0, 8));
  // A trace that packed the weight again would see this.
  std::fill_n(layer->weight.data_ptr<float>(), 64 * 64, 0.0F);
  EXPECT_TRUE(matches(compiled(x), expected));
  compiled.reset();
  EXPECT_TRUE(matches(compiled(x), layer(x)));
}

}  // namespace
}  // namespace rush
