// The fused backward kernels, against the composites that float64 takes.

#include <rushlight/autograd/backward.h>

#include "core/thread_pool.h"
#include "internal_ops/_gru_gates.h"
#include "internal_ops/_lstm_gates.h"
#include "layer_support.h"

namespace rush::cpu::testing {
namespace {

using Tensors = std::vector<Tensor>;
using Function = std::function<Tensor(const Tensors&)>;

// The result, and then the gradient of each input.
Tensors differentiate(const Function& function, const Tensors& values, ScalarType dtype) {
  Tensors inputs;
  for (const Tensor& value : values) inputs.push_back(value.to(dtype).detach().requires_grad_());
  const Tensor result = function(inputs);
  const Tensor seed = noise_tensor(result.sizes(), 7, values[0].dtype()).to(dtype);
  Tensors all = autograd::grad({result}, inputs, {seed});
  all.insert(all.begin(), result.detach());
  return all;
}

// Errors count relative to a tensor's largest element, since its sums may cancel.
std::string error_of(const Function& function, const Tensors& values, double roundings) {
  const Tensors actual = differentiate(function, values, values[0].dtype());
  const Tensors exact = differentiate(function, values, kDouble);
  for (size_t i = 0; i < actual.size(); ++i) {
    const double floor = 1 + (exact[i].numel() > 0 ? exact[i].abs().max().item<double>() : 0);
    const std::string error = mismatch(actual[i], doubles(exact[i]), roundings, floor);
    if (!error.empty()) return format_message("tensor {}: {}", i, error);
  }
  return "";
}

void expect_same_bits_on_any_threads(const Function& function, const Tensors& values) {
  const auto on = [&](int threads) {
    const ThreadLimit limit(threads);
    return differentiate(function, values, values[0].dtype());
  };
  const Tensors alone = on(1);
  for (const int threads : {2, 3, 7}) {
    const Tensors shared = on(threads);
    for (size_t i = 0; i < alone.size(); ++i) EXPECT_TRUE(shared[i].equal(alone[i])) << threads;
  }
}

Function attention_with(const Tensor& mask, bool is_causal) {
  return [=](const Tensors& x) {
    return scaled_dot_product_attention(x[0], x[1], x[2], mask, 0, is_causal, {}, true);
  };
}

Tensor layer_normed(const Tensors& x) { return layer_norm(x[0], x[1].sizes(), x[1], x[2]); }

int64_t draw_width() { return draw_flag() ? 16 * draw(1, 5) : draw(1, 70); }

RC_GTEST_PROP(AttentionBackward, MatchesTheFormula, ()) {
  const int64_t batch = draw(1, 2), shared_heads = draw(1, 2), heads = shared_heads * draw(1, 2);
  const int64_t queries = draw(1, draw_flag() ? 20 : 135), keys = draw(0, draw_flag() ? 20 : 150);
  const int64_t depth = draw(1, 33), width = draw_flag() ? 32 : draw(1, 20);
  const auto draw_operand = [](IntArrayRef sizes) {
    return with_swapped_layout(draw_tensor(sizes, kFloat), 2, draw(1, 3));
  };
  const Tensors operands{draw_operand({batch, heads, queries, depth}),
                         draw_operand({draw(1, batch), shared_heads, keys, depth}),
                         draw_operand({batch, shared_heads, keys, width})};
  const Tensor band = (arange(keys) - arange(queries).unsqueeze(1)).abs() < draw(0, 70);
  const Tensor padding = draw_tensor({batch, 1, 1, keys}, kFloat) > 0;
  const Tensor bias = where(band, draw_tensor({heads, queries, keys}, kFloat) * 4, -kInfinity);
  const Tensor mask = Tensors{{}, {}, band, padding, bias}[draw(0, 4)];
  RC_ASSERT(error_of(attention_with(mask, !mask.defined() && draw_flag()), operands, 64) == "");
}

TEST(AttentionBackward, CoversEveryLengthAroundItsBlocks) {
  for (const int64_t length : {11, 12, 13, 16, 17, 63, 64, 65, 72, 73, 128, 145}) {
    const Tensors operands = noise_tensor({3, 1, 1, length, 8}, 1).unbind();
    for (const bool is_causal : {false, true})
      EXPECT_EQ(error_of(attention_with({}, is_causal), operands, 64), "") << length;
  }
}

TEST(AttentionBackward, TakesHalfTypes) {
  for (const ScalarType dtype : {kHalf, kBFloat16}) {
    const Tensors operands = noise_tensor({3, 1, 2, 70, 20}, 1, dtype).unbind();
    EXPECT_EQ(error_of(attention_with({}, true), operands, 64), "");
  }
}

TEST(AttentionBackward, SharesAQueryThatIsMaskedByTheLowestFloatAmongAllValues) {
  const Tensor mask = full({1, 9}, std::numeric_limits<float>::lowest());
  const Tensors operands{noise_tensor({1, 1, 4}, 1), noise_tensor({1, 9, 4}, 2),
                         noise_tensor({1, 9, 4}, 3)};
  EXPECT_EQ(error_of(attention_with(mask, false), operands, 64), "");
}

RC_GTEST_PROP(SoftmaxBackward, MatchesTheFormula, ()) {
  const Tensor scores = draw_tensor({draw(1, 3), draw_width(), draw_width()}, kFloat) * 5;
  const int64_t dim = draw(0, 2);
  RC_ASSERT(error_of([&](const Tensors& x) { return x[0].softmax(dim); }, {scores}, 16) == "");
  RC_ASSERT(error_of([&](const Tensors& x) { return x[0].log_softmax(dim); }, {scores}, 32) == "");
}

RC_GTEST_PROP(CrossEntropy, MatchesItsSteps, ()) {
  const int64_t rows = draw(1, 9), classes = draw(0, 9) == 0 ? 4100 : draw_width();
  const Tensor scores = draw_tensor({rows, classes}, kFloat) * 9 + 100;
  const Tensor target = (arange(rows) * draw(1, 99) + 1) % classes;
  const Tensor weight = draw_flag() ? draw_tensor({classes}, kFloat) + 2 : Tensor();
  const int64_t reduction = draw(0, 2), ignored = classes > 1 && draw_flag() ? 0 : -100;
  const double smoothing = draw_flag() ? 0.25 : 0;
  const auto loss = [&](const Tensors& x) {
    // A third dimension sends it through `log_softmax`.
    const auto shaped = [&](const Tensor& t) {
      return x[0].dtype() == kFloat ? t : t.unsqueeze(-1);
    };
    return cross_entropy_loss(shaped(x[0]), shaped(target),
                              weight.defined() ? weight.type_as(x[0]) : weight, reduction, ignored,
                              smoothing);
  };
  RC_ASSERT(error_of(loss, {scores}, 16) == "");
}

RC_GTEST_PROP(RowNormBackward, MatchesTheFormula, ()) {
  const int64_t width = draw(0, 9) == 0 ? 4100 : 4 + draw_width();
  const Tensor rows = with_swapped_layout(draw_tensor({draw(0, 20), width}, kFloat), 0, draw(0, 1));
  const Tensor weight = draw_tensor({width}, kFloat);
  RC_ASSERT(error_of(layer_normed, {rows, weight, weight}, 32) == "");
  const auto plain = [&](const Tensors& x) { return layer_norm(x[0], {width}); };
  RC_ASSERT(error_of(plain, {rows}, 32) == "");
  const auto rms = [&](const Tensors& x) { return rms_norm(x[0], {width}, x[1], 1e-3); };
  RC_ASSERT(error_of(rms, {rows, weight}, 32) == "");
}

TEST(WeightNorm, IsRightInEveryDtypeOnAnyNumberOfThreads) {
  for (const ScalarType dtype : {kFloat, kHalf, kBFloat16}) {
    for (const int64_t dim : {0, 1, 2, -1}) {
      const Tensor v = noise_tensor({23, 11, 530}, 1, dtype);
      const Tensors inputs{v, noise_tensor(norm_except_dim(v, 2, dim).sizes(), 2, dtype)};
      const auto weight = [&](const Tensors& x) { return _weight_norm(x[0], x[1], dim); };
      EXPECT_EQ(error_of(weight, inputs, 16), "") << dim;
      expect_same_bits_on_any_threads(weight, inputs);
    }
  }
}

RC_GTEST_PROP(RecurrentGates, MatchTheirFormulas, ()) {
  const int64_t batch = draw(0, 4), width = draw_width();
  const auto draw_gates = [&](int64_t count) {
    return draw_tensor({batch, count * width}, kFloat) * 4;
  };
  const auto lstm = [](const Tensors& x) {
    const auto [hidden, memory] = _lstm_gates(x[0], x[1]);
    return cat({hidden, memory}, 1);
  };
  RC_ASSERT(error_of(lstm, {draw_gates(4), draw_gates(1)}, 16) == "");
  const auto gru = [](const Tensors& x) { return _gru_gates(x[0], x[1], x[2]); };
  RC_ASSERT(error_of(gru, {draw_gates(3), draw_gates(3), draw_gates(1)}, 16) == "");
}

TEST(BackwardKernels, GiveTheSameBitsOnAnyNumberOfThreads) {
  const Tensor rows = noise_tensor({700, 130}, 1);
  const Tensor weight = noise_tensor({130}, 2);
  EXPECT_EQ(error_of(layer_normed, {rows, weight, weight}, 32), "");
  expect_same_bits_on_any_threads(layer_normed, {rows, weight, weight});
  expect_same_bits_on_any_threads(
      [](const Tensors& x) { return cross_entropy_loss(x[0], arange(700) % 130); }, {rows});
  expect_same_bits_on_any_threads(attention_with({}, true),
                                  noise_tensor({3, 2, 3, 70, 16}, 3).unbind());
}

}  // namespace
}  // namespace rush::cpu::testing
