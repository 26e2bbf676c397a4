#include <gtest/gtest.h>

#include <rushlight/generator.h>
#include <rushlight/ops/rand.h>
#include <rushlight/ops/randn.h>

#include "graph/passes/passes.h"
#include "graph/passes/pipeline.h"
#include "graph/verify.h"
#include "support/program_builder.h"

namespace rush {
namespace {

using namespace testing;

class ConvolutionPasses : public ::testing::Test, public ProgramBuilder {
 protected:
  ConvolutionPasses() { manual_seed(1); }

  Operand images() { return input(randn({2, 6, 9, 10})); }
  int64_t channels_of(const Operand& x) const { return example(x).size(1); }

  Operand pointwise(const Operand& x, int64_t outputs) {
    return call("aten::conv2d",
                {x, weight(randn({outputs, channels_of(x), 1, 1})), weight(randn({outputs}))});
  }
  Operand depthwise(const Operand& x, int64_t stride = 1, int64_t padding = 1) {
    return call("aten::conv2d",
                {x, weight(randn({channels_of(x), 1, 3, 3})), Operand(), ints({stride}),
                 ints({padding}), ints({1}), literal(channels_of(x))});
  }
  Operand norm(const Operand& x) {
    const auto each = [&](double least) { return weight(rand({channels_of(x)}).add(least)); };
    return call("aten::batch_norm", {x, each(-0.5), each(-0.5), each(-0.5), each(1), literal(false),
                                     literal(0.1), literal(1e-5), literal(false)});
  }
  Operand pad(const Operand& x, IntArrayRef amounts, double value = 0) {
    return call("aten::constant_pad_nd", {x, ints(amounts), literal(value)});
  }
  Operand pool(const Operand& x, int64_t padding, bool rounds_up) {
    return call("aten::max_pool2d", {x, ints({3, 3}), ints({2, 2}), ints({padding, padding}),
                                     ints({1, 1}), literal(rounds_up)});
  }
  Operand relu(const Operand& x) { return call("aten::relu", {x}); }
  Operand mul(const Operand& a, const Operand& b) { return call("aten::mul.Tensor", {a, b}); }
  Operand mean(const Operand& x, IntArrayRef dims, bool keeps) {
    return call("aten::mean.dim", {x, ints(dims), literal(keeps)});
  }

  // Checks that the passes keep the results, and returns the operators that a run is left with.
  std::string optimised(std::vector<Operand> outputs) {
    const ExportedProgram program = finish(std::move(outputs));
    const Stack expected = interpret_on(program.graph, program, clones_of(program.example_inputs));
    Graph graph = program.graph;
    optimise(graph);
    verify(graph);
    const Stack actual = interpret_on(graph, program, clones_of(program.example_inputs));
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(matches(actual[i].to_tensor(), expected[i].to_tensor())) << "output " << i;
    split_off_constants(graph);
    std::string names;
    for (const Node& node : graph.nodes) {
      if (node.is("rush::_in_dim_order") || node.is("aten::alias")) continue;
      names += (names.empty() ? "" : " ") + std::string(node.op->short_name());
    }
    return names;
  }
};

TEST_F(ConvolutionPasses, EachInvertedResidualBlockBecomesOneChain) {
  const auto block = [&](const Operand& x) {
    return norm(pointwise(relu(norm(depthwise(relu(norm(pointwise(x, 20)))))), 6));
  };
  const Operand first = block(images());
  EXPECT_EQ(optimised({call("aten::add.Tensor", {block(first), first})}),
            "_convolution_chain _convolution_chain");
}

TEST_F(ConvolutionPasses, AChainEndsAtAResultWithAnotherUser) {
  const Operand wide = pointwise(images(), 20);
  const Operand filtered = depthwise(wide);
  EXPECT_EQ(optimised({wide, filtered, pointwise(filtered, 6)}),
            "_packed_convolution _packed_convolution _packed_convolution");
}

TEST_F(ConvolutionPasses, AChainEndsAtAResidual) {
  const Operand x = images();
  EXPECT_EQ(optimised({pointwise(call("aten::add.Tensor", {depthwise(x), x}), 3)}),
            "_packed_convolution _packed_convolution");
}

TEST_F(ConvolutionPasses, AChainDoesNotReachPastAWriteToItsInput) {
  const Operand x = images();
  const Operand wide = pointwise(x, 20);
  call("aten::mul_.Tensor", {x, literal(2)});
  EXPECT_EQ(optimised({depthwise(wide)}), "_packed_convolution mul_ _packed_convolution");
}

TEST_F(ConvolutionPasses, PoolingJoinsTheConvolutionBeforeIt) {
  const Operand x = images();
  EXPECT_EQ(optimised({pool(pointwise(x, 20), 1, false), pool(pointwise(x, 5), 0, true),
                       pool(pointwise(x, 7), 1, true)}),
            "_convolution_chain _convolution_chain _packed_convolution max_pool2d");
}

TEST_F(ConvolutionPasses, SqueezeAndExcitationNeedsNoPassOverTheImages) {
  const Operand wide = depthwise(pointwise(images(), 20));
  const Operand gate = call("aten::sigmoid", {pointwise(mean(wide, {2, 3}, true), 20)});
  EXPECT_EQ(optimised({pointwise(mul(gate, wide), 6)}),
            "_convolution_chain _packed_convolution _rescaled_convolution");
}

TEST_F(ConvolutionPasses, OnlyAMeanOverWholeImagesJoinsAChain) {
  const Operand x = images();
  EXPECT_EQ(optimised({mean(depthwise(x), {-1, -2}, false), mean(depthwise(x), {1, 2}, true)}),
            "_convolution_chain flatten _packed_convolution mean");
}

TEST_F(ConvolutionPasses, AGateForEachPixelStays) {
  const Operand x = images();
  EXPECT_EQ(optimised({pointwise(mul(x, input(randn({2, 1, 9, 10}))), 4)}),
            "mul _packed_convolution");
}

TEST_F(ConvolutionPasses, ANormAndItsReluJoinOnlyAPointwiseConvolutionAfterThem) {
  const Operand x = relu(pointwise(images(), 20));
  EXPECT_EQ(optimised({pointwise(relu(norm(x)), 4), depthwise(relu(norm(x)))}),
            "_packed_convolution _rescaled_convolution addcmul relu _packed_convolution");
}

TEST_F(ConvolutionPasses, ZeroPaddingJoinsTheConvolution) {
  const Operand x = images();
  EXPECT_EQ(
      optimised({depthwise(pad(x, {2, 2})), depthwise(pad(pointwise(x, 20), {0, 1, 1, 2}), 2, 0)}),
      "_packed_convolution _convolution_chain");
}

TEST_F(ConvolutionPasses, OtherPaddingStays) {
  const Operand x = images();
  EXPECT_EQ(optimised({depthwise(pad(x, {1, 1}, 0.5)), depthwise(pad(x, {-1, 1})),
                       depthwise(pad(x, {0, 0, 0, 0, 1, 1}))}),
            "constant_pad_nd _packed_convolution constant_pad_nd _packed_convolution "
            "constant_pad_nd _packed_convolution");
}

}  // namespace
}  // namespace rush
