#include "graph/passes/passes.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include <rushlight/rushlight.h>

#include "graph/control_flow.h"
#include "graph/passes/pipeline.h"
#include "graph/verify.h"
#include "support/errors.h"
#include "support/program_builder.h"

namespace rush {
namespace {

using namespace testing;

class Passes : public ::testing::Test, public ProgramBuilder {
 protected:
  Passes() { manual_seed(1); }

  Operand conv(const Operand& x) {
    return call("aten::conv2d",
                {x, weight(randn({4, 4, 3, 3})), weight(randn({4})), ints({1}), ints({1})});
  }
  Operand norm(const Operand& x) {
    return call("aten::batch_norm", {x, weight(randn({4})), weight(randn({4})), weight(randn({4})),
                                     weight(rand({4}) + 1), literal(false), literal(0.1),
                                     literal(1e-5), literal(false)});
  }
  Operand add(const Operand& a, const Operand& b) { return call("aten::add.Tensor", {a, b}); }
  Operand mul(const Operand& a, const Operand& b) { return call("aten::mul.Tensor", {a, b}); }

  // Checks that the passes keep the results, and returns the operators that a run is left with.
  std::string optimised(std::vector<Operand> outputs) {
    const ExportedProgram program = finish(std::move(outputs));
    const Stack expected = interpret_on(program.graph, program, clones_of(program.example_inputs));
    Graph graph = program.graph;
    for (const Pass& pass : optimisation_passes()) {
      pass.run(graph, {});
      verify(graph);
    }
    const Stack actual = interpret_on(graph, program, clones_of(program.example_inputs));
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(matches(actual[i].to_tensor(), expected[i].to_tensor())) << "output " << i;
      EXPECT_EQ(actual[i].to_tensor().strides(), expected[i].to_tensor().strides());
    }
    recipe_ = split_off_constants(graph);
    verify(recipe_);
    verify(graph);
    return names_in(graph);
  }

  static std::string names_in(const Graph& graph) {
    std::string names;
    for (const Node& node : graph.nodes) {
      if (node.is("rush::_in_dim_order")) continue;
      names += (names.empty() ? "" : " ") + std::string(node.op->short_name());
    }
    return names;
  }

  Graph recipe_;
};

TEST_F(Passes, AResidualBlockBecomesTwoConvolutions) {
  const Operand x = input(randn({2, 4, 5, 5}));
  const Operand hidden = call("aten::relu_", {norm(conv(x))});
  const Operand sum = call("aten::add_.Tensor", {norm(conv(hidden)), x});
  EXPECT_EQ(optimised({call("aten::relu_", {sum})}), "_packed_convolution _packed_convolution");
}

TEST_F(Passes, AResultWithTwoUsersIsNotFusedIntoOne) {
  const Operand y = conv(input(randn({1, 4, 5, 5})));
  EXPECT_EQ(optimised({norm(y), call("aten::relu", {y})}), "_packed_convolution addcmul relu");
}

TEST_F(Passes, AResidualIsNotMovedBeforeAnActivation) {
  const Operand x = input(randn({1, 4, 5, 5}));
  EXPECT_EQ(optimised({add(call("aten::relu", {conv(x)}), x)}), "_packed_convolution add");
}

TEST_F(Passes, AProductIsNotMovedPastAWriteToItsInput) {
  const Operand x = input(randn({3, 4}));
  const Operand y = call("aten::linear", {x, weight(randn({4, 4}))});
  call("aten::mul_.Tensor", {x, literal(2)});
  EXPECT_EQ(optimised({call("aten::relu", {y})}), "_packed_linear mul_ relu");
}

TEST_F(Passes, AWrittenOutGeluReachesTheProductThroughAView) {
  const Operand rows = call("aten::view", {input(randn({2, 3, 4})), ints({-1, 4})});
  const Operand product = call("aten::addmm", {weight(randn({5})), rows, weight(randn({4, 5}))});
  const Operand x = call("aten::view", {product, ints({2, 3, 5})});
  const Operand cube = call("aten::pow.Tensor_Scalar", {x, literal(3.0)});
  const Operand inner =
      mul(add(x, mul(cube, literal(0.044715))), literal(std::sqrt(2 / std::numbers::pi)));
  const Operand y = mul(mul(x, literal(0.5)), add(call("aten::tanh", {inner}), literal(1.0)));
  EXPECT_EQ(optimised({y}), "_packed_linear");
}

TEST_F(Passes, OnlyTheExactFormulaIsAnActivation) {
  const Operand x = input(randn({7}));
  const auto gate = [&](double slope) {
    return mul(call("aten::sigmoid", {mul(x, literal(slope))}), x);
  };
  const Operand shifted = mul(call("aten::sigmoid", {add(x, literal(0.01))}), x);
  EXPECT_EQ(optimised({gate(1), gate(1.702), shifted}), "add sigmoid mul silu mul silu mul");
}

TEST_F(Passes, AWriteThatAViewCanSeeStays) {
  const Operand y = call("aten::exp", {input(randn({3, 4}))});
  const Operand row = call("aten::select.int", {y, literal(0), literal(1)});
  call("aten::relu_", {call("aten::sub_.Tensor", {y, literal(1)})});
  EXPECT_EQ(optimised({row}), "exp select sub_ relu_");
}

TEST_F(Passes, AWriteThatCastsStays) {
  const Operand y = call("aten::exp", {input(randn({4}))});
  EXPECT_EQ(optimised({call("aten::add_.Tensor", {y, input(randn({4}, kDouble))})}), "exp add_");
}

TEST_F(Passes, ViewsOfAChannelsLastResultStillWork) {
  const Operand x = input(randn({2, 4, 5, 5}));
  const Operand written = conv(x);
  call("aten::zero_", {call("aten::slice.Tensor", {call("aten::view", {written, ints({-1})}),
                                                   literal(0), literal(3), literal(60)})});
  EXPECT_EQ(optimised({call("aten::view", {conv(x), ints({2, -1})}), written,
                       call("aten::as_strided", {conv(x), ints({9}), ints({7})})}),
            "_packed_convolution view slice zero_ _packed_convolution reshape "
            "_packed_convolution as_strided");
}

TEST_F(Passes, ASharedWeightIsPackedOnce) {
  const Operand w = call("aten::exp", {weight(randn({4, 4}))});
  const Operand y = call("aten::mm", {call("aten::mm", {input(randn({3, 4})), w}), w});
  EXPECT_EQ(optimised({y}), "_packed_linear _packed_linear");
  EXPECT_EQ(names_in(recipe_), "exp t _pack_linear_weight");
}

TEST_F(Passes, ATiedEmbeddingReadsThePackedWeight) {
  // The last of 131 rows lie in a partial panel at every vector width.
  const Operand table = weight(randn({131, 5}));
  const Operand ids = input(arange(130, -1, -1, kInt).expand({2, 131}).t());
  const Operand hidden = call("aten::embedding", {table, ids});
  EXPECT_EQ(optimised({hidden, call("aten::linear", {hidden, table})}),
            "contiguous _packed_embedding _packed_linear");
  EXPECT_EQ(names_in(recipe_), "_pack_linear_weight");
}

TEST_F(Passes, ADecomposedHeadSharesItsWeightAndTakesItsActivation) {
  const Operand table = weight(randn({7, 5}));
  const Operand hidden = call("aten::embedding", {table, input(arange(7))});
  const Operand turned = call("aten::permute", {table, ints({1, 0})});
  const Operand x =
      call("aten::clone", {call("aten::addmm", {weight(randn({7})), hidden, turned})});
  const Operand lower = call("aten::clamp", {add(x, literal(3)), literal(0)});
  const Operand ramp = call("aten::clamp", {lower, Operand(), literal(6)});
  EXPECT_EQ(optimised({call("aten::div.Tensor", {mul(x, ramp), literal(6)})}),
            "contiguous _packed_embedding _packed_linear");
  EXPECT_EQ(names_in(recipe_), "_pack_linear_weight");
}

TEST_F(Passes, DecomposedAttentionIsPutTogether) {
  const Operand x = input(randn({1, 2, 3, 3}));
  const auto product = [&](const Operand& a, const Operand& b) {
    const auto flat = [&](const Operand& factor) {
      return call("aten::view",
                  {call("aten::expand", {factor, ints({1, 2, 3, 3})}), ints({2, 3, 3})});
    };
    return call("aten::view", {call("aten::bmm", {flat(a), flat(b)}), ints({1, 2, 3, 3})});
  };
  const Operand scores = product(call("aten::mul.Scalar", {x, literal(0.5)}),
                                 call("aten::mul.Scalar", {call("aten::sin", {x}), literal(3)}));
  const Operand soft = call("aten::_softmax", {scores, literal(-1), literal(false)});
  const Operand visible =
      call("aten::logical_not", {call("aten::eq.Scalar", {scores, literal(-HUGE_VAL)})});
  const Operand blind =
      call("aten::logical_not", {call("aten::any.dim", {visible, literal(-1), literal(true)})});
  const Operand weights =
      call("aten::where.self", {blind, call("aten::full_like", {soft, literal(0)}), soft});
  EXPECT_EQ(optimised({call("aten::cos", {product(weights, x)})}),
            "sin permute scaled_dot_product_attention cos");
}

TEST_F(Passes, AttentionWhoseWeightsAreReturnedStays) {
  const Operand x = input(randn({2, 3, 3}));
  const Operand weights = call("aten::softmax.int", {call("aten::bmm", {x, x}), literal(-1)});
  EXPECT_EQ(optimised({call("aten::bmm", {weights, x}), weights}), "bmm softmax bmm");
}

TEST_F(Passes, ANormStaysIfItsInputIsWrittenOrItsOperatorHasAUsersKernel) {
  const auto normed = [&](bool writes) {
    const Operand x = input(randn({3, 4}));
    const Operand mean = call("aten::mean.dim", {mul(x, x), ints({-1}), literal(true)});
    if (writes) call("aten::neg_", {x});
    return mul(x, call("aten::rsqrt", {mean}));
  };
  const std::vector<Operand> outputs{normed(false), normed(true)};
  EXPECT_EQ(optimised(outputs), "rms_norm mul mean neg_ rsqrt mul");
  ++get_operator("aten::rms_norm").user_kernels;
  EXPECT_EQ(optimised(outputs), "mul mean rsqrt mul mul mean neg_ rsqrt mul");
  --get_operator("aten::rms_norm").user_kernels;
}

TEST_F(Passes, MergedWeightsArePackedFromWhereTheyLie) {
  // At every vector width, some panels lie within one weight and others span two or three.
  const Operand x = input(randn({3, 5}));
  std::vector<Operand> parts;
  for (const int64_t outputs : {70, 1, 200, 3}) {
    parts.push_back(call("aten::mm", {x, weight(randn({5, outputs}))}));
  }
  EXPECT_EQ(optimised({call("aten::cat", {Operand::of_list(parts), literal(1)})}),
            "_packed_linear slice slice slice slice cat");
  EXPECT_EQ(names_in(recipe_), "permute permute permute permute _pack_stacked_weights");
}

TEST_F(Passes, ACopyStaysIfItsOriginalIsWrittenOrItsReaderWantsItDense) {
  const auto copy_of = [&](const Operand& x) {
    return call("aten::clone", {call("aten::transpose.int", {x, literal(0), literal(1)}),
                                literal(MemoryFormat::Contiguous)});
  };
  const auto squared = [&](const Operand& x) {
    return call("aten::bmm", {x, input(randn({3, 3, 3}))});
  };
  const Operand needless = squared(copy_of(input(randn({3, 3, 3}))));
  const Operand x = input(randn({3, 3, 3}));
  const Operand before_write = copy_of(x);
  call("aten::neg_", {x});
  EXPECT_EQ(optimised({needless, squared(before_write),
                       call("aten::cumsum", {copy_of(input(randn({3, 3, 3}))), literal(0)})}),
            "transpose bmm transpose clone neg_ bmm transpose contiguous cumsum");
}

TEST_F(Passes, WeightsInBranchesArePackedOnceOutsideThem) {
  ProgramBuilder inner;
  inner.input(ones({}, kBool));
  const Operand rows = inner.input(randn({3, 4}));
  const Operand product = inner.call("aten::linear", {rows, inner.input(randn({4, 4}))});
  const Graph body = inner.finish({inner.call("aten::relu", {product})}).graph;

  Node cond{.op = &kCond,
            .inputs = {input(ones({}, kBool)), input(randn({3, 4})), weight(randn({4, 4}))},
            .control = {.bodies = {body, body}}};
  Graph graph = finish({}).graph;
  cond.outputs = {graph.add_value({})};
  summarise_bodies(cond);
  graph.outputs = {Operand::of_value(cond.outputs[0])};
  graph.nodes = {cond};
  optimise(graph);
  EXPECT_EQ(names_in(split_off_constants(graph)), "_pack_linear_weight");
  verify(graph);
  EXPECT_EQ(graph.weights.size(), 1U);
  EXPECT_EQ(names_in(graph.nodes[0].control.bodies[1]), "_packed_linear");
}

TEST_F(Passes, AnOperatorWithAUsersKernelIsNotFused) {
  const Operand y = call("aten::linear", {input(randn({3, 4})), weight(randn({4, 4}))});
  const Operand result = call("aten::relu", {y});
  ++get_operator("aten::relu").user_kernels;
  EXPECT_EQ(optimised({result}), "_packed_linear relu");
  --get_operator("aten::relu").user_kernels;
}

TEST_F(Passes, AWrittenWeightIsNotConstant) {
  const Operand state = weight(randn({4, 4}));
  const Operand x = input(randn({4, 4}));
  call("aten::add_.Tensor", {call("aten::to.dtype", {state, literal(kFloat)}), x});
  EXPECT_EQ(optimised({call("aten::linear", {x, state})}), "add_ linear");
}

TEST_F(Passes, DropoutAndDeadCodeGo) {
  const Operand x = input(randn({4}));
  call("aten::cos", {x});
  const Operand y = call("aten::dropout", {call("aten::sin", {x}), literal(0.5), literal(false)});
  EXPECT_EQ(optimised({y}), "sin");
}

TEST_F(Passes, TheVerifierFindsAUseBeforeItsDefinition) {
  Graph graph = finish({call("aten::cos", {call("aten::sin", {input(randn({4}))})})}).graph;
  std::swap(graph.nodes[0], graph.nodes[1]);
  EXPECT_TRUE(fails_with({"before it is defined"}, [&] { verify(graph); }));
}

}  // namespace
}  // namespace rush
