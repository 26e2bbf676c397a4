// The operators that graphs use for constant weights, against the eager ones.

#include <gtest/gtest.h>

#include <cmath>

#include <rushlight/error.h>
#include <rushlight/ops/convolution.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/linear.h>
#include <rushlight/parallel.h>

#include "core/thread_pool.h"
#include "internal_ops/_pack_convolution_weight.h"
#include "internal_ops/_pack_linear_weight.h"
#include "internal_ops/_packed_convolution.h"
#include "internal_ops/_packed_linear.h"
#include "ops/epilogue.h"

namespace rush {
namespace {

constexpr auto kRelu = static_cast<int64_t>(Activation::Relu);

Tensor waves(IntArrayRef sizes) {
  Tensor tensor = empty(sizes);
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    tensor.data_ptr<float>()[i] = static_cast<float>(std::sin(i * i % 1009 + tensor.dim()));
  }
  return tensor;
}

// Well within the tolerance for models.
bool is_close(const Tensor& actual, const Tensor& expected) {
  if (actual.sizes() != expected.sizes()) return false;
  if (actual.numel() == 0) return true;
  return actual.sub(expected).abs().max().item<float>() <=
         2e-5 * expected.abs().max().item<float>();
}

TEST(PackedLinear, TakesAnyStridesAndBroadcasts) {
  const Tensor weight = waves({9, 21}).t();
  const Tensor packed = _pack_linear_weight(weight);
  for (const Tensor& input :
       {waves({2, 3, 9}), waves({3, 2, 9}).transpose(0, 1), waves({9, 2, 3}).movedim(0, 2)}) {
    for (const Tensor& bias :
         {waves({21}), waves({21, 2}).select(1, 0), waves({1}), waves({3, 1})}) {
      for (const Tensor& residual :
           {waves({2, 3, 21}), waves({3, 21}), waves({2, 3, 1}), waves({21}), waves({})}) {
        EXPECT_TRUE(is_close(_packed_linear(input, packed, 21, bias, residual, kRelu, 0, 0),
                             linear(input, weight, bias).add(residual).relu()))
            << input.strides() << bias.sizes() << residual.sizes();
      }
    }
  }
}

TEST(PackedLinear, GivesAFewRowsTheSameBitsOnAnyNumberOfThreads) {
  // Threads share panels whose count is odd, and each sums four streams and some steps more.
  for (const auto& [outputs, inputs] :
       {std::pair{1, 32}, {21, 39}, {64, 1030}, {190, 523}, {576, 576}, {3001, 130}}) {
    const Tensor weight = waves({outputs, inputs});
    const Tensor packed = _pack_linear_weight(weight);
    const Tensor bias = waves({outputs});
    for (int64_t rows = 1; rows <= 5; ++rows) {
      const Tensor input = waves({rows, inputs + 3}).narrow(1, 1, inputs);
      const Tensor residual = waves({rows, outputs}).abs().mul(10);
      const auto run = [&](int threads) {
        const ThreadLimit limit(threads);
        return _packed_linear(input, packed, outputs, bias, residual, kRelu, 0, 0);
      };
      const Tensor alone = run(1);
      EXPECT_TRUE(is_close(alone, linear(input, weight, bias).add(residual).relu()))
          << rows << " x " << inputs << " x " << outputs;
      for (const int threads : {2, 3, 7}) EXPECT_TRUE(run(threads).equal(alone)) << threads;
    }
  }
}

TEST(PackedLinear, TakesVectorsAndEmptyTensors) {
  for (const int64_t features : {0, 4}) {
    const Tensor weight = waves({5, features});
    const Tensor bias = waves({5});
    for (const Tensor& input :
         {waves({features}), waves({2, 0, features}), waves({2, 3, features})}) {
      EXPECT_TRUE(is_close(_packed_linear(input, _pack_linear_weight(weight), 5, bias, {}, 0, 0, 0),
                           linear(input, weight, bias)));
    }
  }
}

TEST(PackedLinear, RefusesAWeightOfAnotherShape) {
  const Tensor packed = _pack_linear_weight(waves({5, 4}));
  EXPECT_THROW(_packed_linear(waves({2, 3}), packed, 5, {}, {}, 0, 0, 0), Error);
  EXPECT_THROW(_packed_linear(waves({2, 4}), packed, 500, {}, {}, 0, 0, 0), Error);
}

TEST(PackedConvolution, EveryFormServesEverySize) {
  const Tensor weight = waves({64, 64, 3, 3});
  const Tensor scale = waves({64});
  const Tensor bias = waves({64, 2}).select(1, 1);
  DimVector forms;
  for (const int64_t side : {1, 8, 64}) {
    const Tensor packed =
        _pack_convolution_weight(weight, scale, 1, 1, 1, false, 1, {1, 64, side, side});
    forms.push_back(packed.size(0));
    for (const Tensor& input : {waves({1, 64, 1, 2}), waves({2, 7, 5, 64}).movedim(3, 1)}) {
      for (const Tensor& residual : {input, waves({64, 1, 1})}) {
        const Tensor expected =
            convolution(input, weight.mul(scale.view({64, 1, 1, 1})), bias, 1, 1, 1, false, {0}, 1);
        const Tensor actual = _packed_convolution(input, packed, weight.sizes(), bias, residual, 1,
                                                  1, 1, false, {0}, 1, kRelu, 0, 0);
        EXPECT_TRUE(is_close(actual, expected.add(residual).relu())) << side << input.sizes();
        EXPECT_TRUE(actual.is_contiguous(MemoryFormat::ChannelsLast));
      }
    }
  }
  EXPECT_EQ(IntArrayRef(forms), IntArrayRef({1, 16, 36}));
}

TEST(PackedConvolution, TheFormForFewTilesServesLargerImagesToo) {
  const Tensor weight = waves({128, 256, 3, 3});
  const Tensor packed = _pack_convolution_weight(weight, {}, 1, 1, 1, false, 1, {1, 256, 7, 7});
  EXPECT_EQ(packed.size(0) == 9, get_cpu_capability() == std::string_view("avx512"));
  const Tensor input = waves({1, 256, 9, 7});
  EXPECT_TRUE(is_close(
      _packed_convolution(input, packed, weight.sizes(), {}, {}, 1, 1, 1, false, {0}, 1, 0, 0, 0),
      convolution(input, weight, {}, 1, 1, 1, false, {0}, 1)));
}

TEST(PackedConvolution, ScalesTheOutputsOfATransposedGroupedOne) {
  const Tensor input = waves({2, 4, 7});
  const Tensor weight = waves({4, 3, 5});
  const Tensor scale = waves({6});
  const Tensor packed = _pack_convolution_weight(weight, scale, 2, 1, 1, true, 2, {});
  EXPECT_TRUE(is_close(
      _packed_convolution(input, packed, weight.sizes(), {}, {}, 2, 1, 1, true, 1, 2, 0, 0, 0),
      convolution(input, weight, {}, 2, 1, 1, true, 1, 2).mul(scale.view({6, 1}))));
  EXPECT_THROW(_packed_convolution(input, packed, {4, 3, 6}, {}, {}, 2, 1, 1, true, 1, 2, 0, 0, 0),
               Error);
}

TEST(Convolution, OneInputChannelWithAChannelsLastWeightGivesTheOrdinaryResult) {
  const Tensor input = waves({2, 1, 6, 5});
  const Tensor weight = waves({4, 3, 3, 1}).movedim(3, 1);
  EXPECT_TRUE(is_close(
      convolution(input, weight, {}, 1, 1, 1, false, {0}, 1),
      convolution(input, weight.flatten().view({4, 1, 3, 3}), {}, 1, 1, 1, false, {0}, 1)));
}

}  // namespace
}  // namespace rush
