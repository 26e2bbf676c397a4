#include <gtest/gtest.h>

#include <rushlight/ops/arange.h>
#include <rushlight/ops/full.h>
#include <rushlight/ops/randn.h>

#include "graph/passes/passes.h"
#include "graph/passes/state_passes.h"
#include "graph/verify.h"
#include "support/program_builder.h"

namespace rush {
namespace {

using namespace testing;

class ForwardCounters : public ::testing::Test, public ProgramBuilder {
 protected:
  Operand counter(ScalarType dtype = kLong) { return weight(full({}, 100, dtype)); }
  Operand set(const Operand& target) { return call("aten::copy_", {target, start_}); }
  Operand read(const Operand& source) { return call("aten::add.Tensor", {steps_, source}); }
  Operand step(const Operand& target) { return call("aten::add_.Scalar", {target, literal(3)}); }

  // The outputs, and then the weights as a run leaves them.
  static Stack outcome(const Graph& graph, const ExportedProgram& program) {
    Stack weights;
    for (const Weight& each : program.weights) weights.emplace_back(Tensor(each.tensor).clone());
    const std::vector<TensorBase> inputs = clones_of(program.example_inputs);
    Stack results = interpret(graph, Stack(inputs.begin(), inputs.end()), weights);
    results.insert(results.end(), weights.begin(), weights.end());
    return results;
  }

  // Checks that the outcome stays, and returns the operators that are left.
  std::string forwarded(std::vector<Operand> outputs) {
    const ExportedProgram program = finish(std::move(outputs));
    Graph graph = program.graph;
    forward_counters(graph);
    verify(graph);
    merge_duplicates(graph);
    const Stack expected = outcome(program.graph, program);
    const Stack actual = outcome(graph, program);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(Tensor(actual[i].to_tensor()).equal(Tensor(expected[i].to_tensor()))) << i;
    }
    std::string names;
    for (const Node& node : graph.nodes) {
      names += (names.empty() ? "" : " ") + std::string(node.op->short_name());
    }
    return names;
  }

  const Operand start_ = input(full({}, 7, kLong));
  const Operand steps_ = input(arange(3));
};

TEST_F(ForwardCounters, CountersThatAreSetAlikeShareTheirArithmetic) {
  const Operand first = set(counter());
  const Operand second = set(counter());
  const Operand of_first = read(first);
  step(first);
  const Operand product = call("aten::mul.Tensor", {of_first, read(second)});
  EXPECT_EQ(forwarded({product, read(step(second))}), "add add mul add copy_ copy_");
}

TEST_F(ForwardCounters, ACounterThatGoesOnFromTheLastRunStays) {
  const Operand kept = counter();
  const Operand before = read(kept);
  EXPECT_EQ(forwarded({before, read(step(set(kept)))}), "add copy_ add_ add");
}

TEST_F(ForwardCounters, AViewStillSeesLaterSteps) {
  const Operand viewed = set(counter());
  const Operand view = call("aten::unsqueeze", {viewed, literal(0)});
  step(viewed);
  EXPECT_EQ(forwarded({read(view)}), "copy_ unsqueeze add_ add");
}

TEST_F(ForwardCounters, ASourceThatChangesIsNotReadInItsPlace) {
  const Operand copied = set(counter());
  step(start_);
  EXPECT_EQ(forwarded({read(copied)}), "copy_ add_ add");
}

TEST_F(ForwardCounters, ACastIsKept) {
  EXPECT_EQ(forwarded({read(set(counter(kFloat)))}), "copy_ add");
}

class BoundAttention : public ::testing::Test, public ProgramBuilder {
 protected:
  static constexpr int64_t kCapacity = 9;

  Operand keys(int64_t start = 0) {
    return call("aten::arange.start", {literal(start), literal(start + kCapacity)});
  }
  Operand column() { return call("aten::unsqueeze", {positions_, literal(1)}); }

  // Checks that the result stays, and returns whether the mask is gone.
  bool is_bounded(const Operand& mask, int64_t queries = 3) {
    const Operand cache = call(
        "aten::index_copy_",
        {weight(randn({1, 2, kCapacity, 4})), literal(2), positions_, input(randn({1, 2, 3, 4}))});
    const Operand query = input(randn({1, 2, queries, 4}));
    const ExportedProgram program =
        finish({call("aten::scaled_dot_product_attention", {query, cache, cache, mask})});
    Graph graph = program.graph;
    bound_attention(graph);
    verify(graph);
    EXPECT_TRUE(
        matches(interpret_on(graph, program, program.example_inputs)[0].to_tensor(),
                interpret_on(program.graph, program, program.example_inputs)[0].to_tensor()));
    return graph.nodes.back().is("rush::_attend_between");
  }

  const Operand positions_ = input(arange(4, 7));
};

TEST_F(BoundAttention, EachComparisonBoundsTheKeysFromEitherSide) {
  for (const char* name : {"le", "lt", "ge", "gt"}) {
    const std::string comparison = std::string("aten::") + name + ".Tensor";
    EXPECT_TRUE(is_bounded(call(comparison, {keys(), column()}))) << name;
    EXPECT_TRUE(is_bounded(call(comparison, {column(), keys()}))) << name;
  }
}

TEST_F(BoundAttention, AWindowHasTwoBoundsAndMayBeCutToItsLastRow) {
  const Operand before = call("aten::sub.Scalar", {column(), literal(3)});
  const Operand window = call("aten::logical_and", {call("aten::le.Tensor", {keys(), column()}),
                                                    call("aten::gt.Tensor", {keys(), before})});
  EXPECT_TRUE(is_bounded(window));
  EXPECT_TRUE(is_bounded(call("aten::slice.Tensor", {window, literal(0), literal(-1)}), 1));
}

TEST_F(BoundAttention, OtherMasksStay) {
  const Operand causal = call("aten::le.Tensor", {keys(), column()});
  const Operand padding = input(arange(kCapacity).gt(1));
  EXPECT_FALSE(is_bounded(call("aten::logical_and", {causal, padding})));
  EXPECT_FALSE(is_bounded(call("aten::le.Tensor", {keys(1), column()})));
  EXPECT_FALSE(is_bounded(call("aten::ne.Tensor", {keys(), column()})));
  const Operand bound_for_each_key = input(arange(3 * kCapacity).view({3, -1}).remainder(5));
  EXPECT_FALSE(is_bounded(call("aten::le.Tensor", {keys(), bound_for_each_key})));
}

TEST_F(BoundAttention, PositionsThatChangeAfterTheMaskIsMadeAreNotRead) {
  const Operand counter = weight(arange(4, 7).view({3, 1}));
  const Operand mask = call("aten::le.Tensor", {keys(), counter});
  call("aten::add_.Scalar", {counter, literal(2)});
  EXPECT_FALSE(is_bounded(mask));
}

}  // namespace
}  // namespace rush
