#include <gtest/gtest.h>

#include <map>
#include <random>

#include <rushlight/rushlight.h>

#include "core/caching_allocator.h"
#include "core/sanitizer.h"
#include "kernels/neg.h"
#include "runtime/arena_layout.h"
#include "runtime/executable.h"
#include "support/errors.h"
#include "support/program_builder.h"

namespace rush {
namespace {

using namespace testing;

// Programs of products, convolutions, views and writes through views, in any order.
class RandomProgram : ProgramBuilder {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed) { manual_seed(seed); }

  ExportedProgram build() {
    values_ = {input(randn({2, 4, 4, 4})), weight(randn({2, 4, 4, 4}))};
    for (int i = 0; i < 24; ++i) {
      try {
        values_.push_back(random_call());
      } catch (const Error&) {
        // The operands did not suit the operator.
      }
    }
    return finish({values_.back(), pick(), pick()});
  }

 private:
  int64_t below(size_t limit) { return static_cast<int64_t>(random_() % limit); }

  // Mostly the latest, which makes chains that can fuse.
  Operand pick() { return below(3) > 0 ? values_.back() : values_[below(values_.size())]; }

  Operand random_call() {
    const Operand x = pick();
    const Operand other = values_[below(values_.size())];
    // A write whose source overlaps it has no defined result.
    const Operand source = example(x).is_alias_of(example(other)) ? literal(0.5) : other;
    const auto vector = [&] { return weight(rand({4}) + 0.5); };
    switch (below(19)) {
      case 0:
      case 1:
        return call("aten::conv2d",
                    {x, weight(randn({4, 4, 3, 3}) / 6), vector(), ints({1}), ints({1})});
      case 2:
        return call("aten::batch_norm", {x, vector(), vector(), vector(), vector(), literal(false),
                                         literal(0.1), literal(1e-5), literal(false)});
      case 3:
        return call("aten::linear", {x, weight(randn({4, 4}) / 2), vector()});
      case 4:
      case 5:
        return call("aten::add.Tensor", {x, other});
      case 6:
        return call("aten::add_.Tensor", {x, source});
      case 7:
        return call("aten::copy_", {x, source});
      case 8:
        return call("aten::relu_", {x});
      case 9:
        return call("aten::tanh", {x});
      case 10:
        return call("aten::transpose.int", {x, literal(below(4)), literal(-1)});
      case 11:
        return call("aten::slice.Tensor", {x, literal(0), literal(1)});
      case 12:
        return call("aten::view", {x, ints({-1, 4})});
      case 13:
        return call("aten::reshape", {x, ints({-1, 4, 4, 4})});
      case 14:
        return call("aten::contiguous", {x});
      case 15:
        return call("aten::dropout", {x, literal(0.1), literal(false)});
      case 16:
        return call("aten::mul.Tensor", {x, call("aten::sigmoid", {x})});
      case 17:
        // It cuts the program, so that views and writes reach from one segment into another.
        return call(
            "aten::mul.Tensor",
            {x, call("aten::any", {call("aten::nonzero", {call("aten::ones_like", {x})})})});
      default:
        return call("aten::clone", {x});
    }
  }

  std::mt19937 random_;
  std::vector<Operand> values_;
};

TEST(Executable, RandomProgramsGiveWhatTheInterpreterGives) {
  for (unsigned seed = 0; seed < (kAddressSanitizer ? 40 : 600); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const ExportedProgram program = RandomProgram(seed).build();
    const std::vector<TensorBase> reference_inputs = clones_of(program.example_inputs);
    const Stack expected = interpret_on(program.graph, program, reference_inputs);

    const Executable executable(program);
    // The second run reuses the plan, and takes an input that is laid out otherwise.
    for (const MemoryFormat format : {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast}) {
      const TensorBase input = Tensor(program.example_inputs[0]).clone(format);
      const std::vector<TensorBase> actual = executable.run(input);
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_TRUE(matches(actual[i], expected[i].to_tensor())) << "output " << i;
      }
      ASSERT_TRUE(matches(input, reference_inputs[0]));
    }
  }
}

TEST(ArenaLayout, LiveBuffersNeverOverlapAndFreedSpaceIsReused) {
  std::mt19937 random(1);
  ArenaLayout layout;
  std::map<size_t, size_t> live;
  for (int i = 0; i < 5000; ++i) {
    if (live.size() > random() % 20) {
      const auto victim = std::next(live.begin(), static_cast<int64_t>(random() % live.size()));
      layout.give_back(victim->first, victim->second);
      live.erase(victim);
    }
    const size_t bytes = random() % 1000;
    ASSERT_TRUE(live.emplace(layout.take(bytes), bytes).second);
    size_t end = 0;
    for (const auto& [offset, length] : live) {
      ASSERT_GE(offset, end);
      end = offset + length;
    }
    ASSERT_LE(end, layout.size());
  }
  EXPECT_LT(layout.size(), 2 * 20 * 1000U);
}

// sin, neg, cos, exp: all but the first input and the last result lie in the arena.
ExportedProgram pointwise_chain(int64_t length) {
  ProgramBuilder builder;
  Operand x = builder.input(ones({length}));
  for (const char* name : {"aten::sin", "aten::neg", "aten::cos", "aten::exp"}) {
    x = builder.call(name, {x});
  }
  return builder.finish({x});
}

Plan plan_of(const ExportedProgram& program) {
  return specialise(program.graph, {program.example_inputs[0]}, {}, kCPU);
}

TEST(Plan, APointwiseChainTakesOneBuffer) {
  EXPECT_LT(plan_of(pointwise_chain(1000)).arena_bytes, 2 * 1000 * sizeof(float));
}

TEST(PlanCache, DropsTheOldestPastItsLimit) {
  const ExportedProgram program = pointwise_chain(4);
  PlanCache cache(10 * plan_of(program).footprint());
  for (int64_t key = 0; key < 11; ++key) cache.put({key}, plan_of(program));
  EXPECT_FALSE(cache.take({0}));
  EXPECT_TRUE(cache.take({1}));
  EXPECT_FALSE(cache.take({1}));
}

TEST(Executable, AWarmRunAllocatesOnlyItsOutputs) {
  const ExportedProgram program = pointwise_chain(100000);
  const Executable executable(program);
  const std::vector<TensorBase> first = executable.run(program.example_inputs);
  empty_cache();
  const size_t before = CachingAllocator::of(kCPU).statistics().backend_allocations;
  const std::vector<TensorBase> second = executable.run(program.example_inputs);
  if (!kAddressSanitizer) {
    EXPECT_EQ(CachingAllocator::of(kCPU).statistics().backend_allocations, before + 1);
  }
  EXPECT_NE(first[0].data_ptr(), second[0].data_ptr());
}

TEST(Executable, WritingToAnOutputLeavesTheWeightsAlone) {
  ProgramBuilder builder;
  const Operand view = builder.call("aten::t", {builder.weight(ones({2, 2}))});
  const Executable executable(builder.finish({view, literal(3), Operand()}));
  Tensor(executable.run({})[0]).zero_();
  const std::vector<TensorBase> outputs = executable.run({});
  EXPECT_TRUE(matches(outputs[0], ones({2, 2})));
  EXPECT_EQ(Tensor(outputs[1]).item<int64_t>(), 3);
  EXPECT_FALSE(outputs[2].defined());
}

TEST(Executable, ASizeMayDependOnData) {
  ProgramBuilder builder;
  const Operand found = builder.call("aten::nonzero", {builder.input(ones({5}))});
  const Executable executable(builder.finish({found}));
  EXPECT_EQ(executable.run(TensorBase(ones({5})))[0].size(0), 5);
  EXPECT_EQ(executable.run(TensorBase(arange(5.0)))[0].size(0), 4);
}

TEST(Executable, WhatSurroundsADataDependentNodeIsStillPlanned) {
  ProgramBuilder builder;
  const Operand x = builder.call("aten::relu", {builder.input(ones({5}))});
  const Operand found = builder.call("aten::nonzero", {builder.call("aten::sin", {x})});
  const Operand rest = builder.call("aten::neg", {builder.call("aten::exp", {x})});
  const Executable executable(builder.finish({found, rest}));
  const std::vector<TensorBase> outputs = executable.run(TensorBase(arange(-2.0, 3.0)));
  EXPECT_EQ(outputs[0].size(0), 2);
  EXPECT_TRUE(matches(outputs[1], -arange(-2.0, 3.0).relu().exp()));
  EXPECT_EQ(executable.schedule().planned_segments(), 2U);
}

// As run_decompositions() writes it: the new cache is computed, and then copied over the old.
TEST(Executable, AFunctionalUpdateOfStateAllocatesNothing) {
  constexpr int64_t kRows = 100000;
  ProgramBuilder builder;
  const Operand cache = builder.weight(zeros({kRows, 2}));
  const Operand filled = builder.call("aten::select_scatter",
                                      {cache, builder.input(ones({2})), literal(0), literal(1)});
  const Operand doubled = builder.call("aten::mul.Tensor", {filled, literal(2)});
  const Operand total = builder.call("aten::sum", {doubled});
  builder.call("aten::copy_", {cache, doubled});
  ExportedProgram program = builder.finish({total});
  program.graph.nodes.back().outputs = {kNoValue};

  const Executable executable(program);
  const Stack state = executable.fresh_state();
  EXPECT_EQ(Tensor(executable.run(program.example_inputs, state)[0]).item<float>(), 4);
  EXPECT_EQ(Tensor(state[0].to_tensor()).sum().item<float>(), 4);
  const Stack arguments{program.example_inputs[0], state[0]};
  EXPECT_LT(specialise(executable.graph(), arguments, {}, kCPU).arena_bytes, size_t{kRows});
}

TEST(Executable, AWrittenInputMayNotShareMemoryWithAnother) {
  ProgramBuilder builder;
  const Operand sum =
      builder.call("aten::add_.Tensor", {builder.input(ones({2})), builder.input(ones({2}))});
  const Executable executable(builder.finish({sum}));
  const TensorBase x = ones({2});
  EXPECT_TRUE(
      fails_with<ValueError>({"\"x0\"", "\"x1\"", "Clone"}, [&] { executable.run({x, x}); }));
}

void read_one_past_the_end(const TensorBase& self, const TensorBase& result) {
  *result.data_ptr<float>() = self.data_ptr<float>()[self.numel()];
}

TEST(SanitizerDeathTest, AReadPastATensorIsCaughtInTheHeapAndInTheArena) {
  if (!kAddressSanitizer) GTEST_SKIP() << "needs the sanitize build";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // 16 floats end exactly where the next buffer could start.
  for (const int64_t length : {3, 16}) {
    const ExportedProgram program = pointwise_chain(length);
    const auto plant = [] { kernels::neg.set(kCPU, read_one_past_the_end); };
    EXPECT_DEATH((plant(), neg(ones({length}))), "heap-buffer-overflow");
    const LoadOptions unfused{.disabled_passes = {"fuse_loops"}};
    EXPECT_DEATH((plant(), Executable(program, unfused).run(program.example_inputs)),
                 "use-after-poison");
  }
}

}  // namespace
}  // namespace rush
