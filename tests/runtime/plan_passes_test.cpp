#include <gtest/gtest.h>

#include <random>

#include <rushlight/generator.h>
#include <rushlight/ops/ones.h>
#include <rushlight/ops/randn.h>

#include "core/sanitizer.h"
#include "runtime/executable.h"
#include "runtime/plan_passes/pipeline.h"
#include "support/errors.h"
#include "support/program_builder.h"

namespace rush {
namespace {

using namespace testing;

std::vector<std::string> all_pass_names() {
  std::vector<std::string> names;
  for (const PlanPass& pass : plan_passes()) names.emplace_back(pass.name);
  return names;
}

// The graph as it stands, with no pass of its own.
Plan plan_of(const ExportedProgram& program, const Stack& weights,
             std::vector<std::string> disabled = {}) {
  const Stack inputs(program.example_inputs.begin(), program.example_inputs.end());
  return specialise(program.graph, inputs, weights, kCPU, {},
                    disabled_plan_passes({.disabled_passes = std::move(disabled)}));
}

Stack weights_of(const ExportedProgram& program) {
  Stack weights;
  for (const Weight& weight : program.weights) weights.emplace_back(weight.tensor);
  return weights;
}

// In an arena that holds nothing of use.
Stack run_plan(Plan& plan, const ExportedProgram& program) {
  const std::vector<TensorBase> inputs = clones_of(program.example_inputs);
  const Tensor arena = ones({static_cast<int64_t>(plan.arena_bytes)}, kByte).fill_(255);
  Stack results = plan.run(Stack(inputs.begin(), inputs.end()), weights_of(program),
                           static_cast<std::byte*>(arena.data_ptr()));
  results.insert(results.end(), inputs.begin(), inputs.end());
  return results;
}

bool are_equal(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.sizes() == b.sizes() && a.strides() == b.strides() &&
         a.eq(b).logical_or(a.ne(a).logical_and(b.ne(b))).all().item<bool>();
}

// Programs over images of one size, whose steps can often be fused, moved or left out.
class RandomProgram : ProgramBuilder {
 public:
  RandomProgram(unsigned seed, bool has_layers) : random_(seed), has_layers_(has_layers) {
    manual_seed(seed);
    const std::vector<DimVector> shapes = {{2, 16, 3, 16}, {1, 32, 5, 9},   {3, 2, 2, 300},
                                           {1, 16, 1, 1},  {1, 2, 1, 2500}, {2, 48, 12, 33}};
    sizes_ = shapes[below(shapes.size())];
    is_channels_last_ = has_layers || below(3) == 0;
  }

  ExportedProgram build() {
    values_ = {weight(image()), input(image()), input(image())};
    for (int i = 0; i < 20; ++i) {
      try {
        values_.push_back(has_layers_ && below(3) == 0 ? layer(pick()) : call_on(pick()));
      } catch (const Error&) {
        // The operands did not suit the operator.
      }
    }
    return finish({values_.back(), any(), any()});
  }

 private:
  int64_t below(size_t limit) { return static_cast<int64_t>(random_() % limit); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  Tensor image() {
    return randn(sizes_).contiguous(is_channels_last_ ? MemoryFormat::ChannelsLast
                                                      : MemoryFormat::Contiguous);
  }
  int64_t inner_dim() const { return is_channels_last_ ? 1 : 3; }
  Operand any() { return values_[below(values_.size())]; }
  Operand pick() { return below(3) > 0 ? values_.back() : any(); }

  Operand narrow(const Operand& x, int64_t dim, int64_t start, int64_t length) {
    return call("aten::narrow", {x, literal(dim), literal(start), literal(length)});
  }

  // A piece of it has the program's size again.
  Operand concatenation(const Operand& x) {
    const int64_t dim = below(3) > 0 ? inner_dim() : below(4);
    std::vector<Operand> parts = {any(), x};
    if (below(2) == 0) parts.push_back(call("aten::neg", {any()}));
    values_.push_back(call("aten::cat", {Operand::of_list(parts), literal(dim)}));
    if (below(2) == 0) {
      parts.push_back(call("aten::abs", {x}));
      values_.push_back(call("aten::cat", {Operand::of_list(parts), literal(dim)}));
    }
    return narrow(values_.back(), dim, below(sizes_[dim] + 1), sizes_[dim]);
  }

  // A write whose source overlaps it has no defined result, and a weight must stay as it is.
  Operand write_to(const Operand& x, const Operand& other) {
    if (example(x).is_alias_of(example(values_[0]))) return x;
    const Operand source = example(x).is_alias_of(example(other)) ? literal(2) : other;
    return call(one_of({"aten::add_.Tensor", "aten::copy_"}), {x, source});
  }

  Operand call_on(const Operand& x) {
    const Operand other = any();
    const char* const binary = one_of({"aten::add.Tensor", "aten::mul.Tensor", "aten::sub.Tensor"});
    // With layers, rounding differs, and only continuous functions in float32 keep that small.
    switch (below(has_layers_ ? 11 : 17)) {
      case 0:
      case 1:
        return call(binary, {x, other});
      case 2:
        return call(binary, {x, literal(0.75)});
      case 3:
        return call(one_of({"aten::tanh", "aten::relu", "aten::sigmoid", "aten::gelu"}), {x});
      case 4:
        return call(binary, {x, narrow(other, below(4), 0, 1)});
      case 5:
      case 6:
        return concatenation(x);
      case 7:
        return call(one_of({"aten::clone", "aten::contiguous"}), {x});
      case 8:
        return write_to(x, other);
      case 9:
        return call("aten::softmax.int", {x, literal(inner_dim())});
      case 10:
        return call(binary, {x, call("aten::sin", {call("aten::arange", {literal(sizes_[3])})})});
      case 11:
      case 12: {
        Operand row = call(one_of({"aten::sum.dim_IntList", "aten::mean.dim", "aten::amax"}),
                           {x, ints({inner_dim()}), literal(true)});
        if (below(2) == 0) row = values_.emplace_back(call(binary, {row, literal(3)}));
        return call(binary, {other, row});
      }
      case 13:
        return call("aten::to.dtype",
                    {x, literal(one_of({kFloat, kFloat, kDouble, kHalf, kBFloat16, kShort}))});
      case 14:
        return call("aten::where.self", {call("aten::gt.Tensor", {x, other}), x, any()});
      case 15: {
        const Operand flat = call("aten::reshape", {x, ints({-1, sizes_[3]})});
        return call("aten::view", {call("aten::neg", {flat}), ints(sizes_)});
      }
      default:
        return call("aten::transpose.int", {x, literal(below(4)), literal(below(4))});
    }
  }

  Operand layer(const Operand& x) {
    const int64_t channels = example(x).size(1);
    const Operand pixels = call("aten::permute", {x, ints({0, 2, 3, 1})});
    const auto to_image = [&](const Operand& y) {
      return call("aten::permute", {y, ints({0, 3, 1, 2})});
    };
    const int64_t window = one_of({1, 3});
    switch (below(7)) {
      case 0:
      case 1:
        return call("aten::conv2d",
                    {x, weight(randn({sizes_[1], channels, window, window}).div(channels)),
                     Operand(), ints({1}), ints({window / 2})});
      case 2:
        return to_image(
            call("aten::linear", {pixels, weight(randn({sizes_[1], channels}).div(channels))}));
      case 3:
        return call(one_of({"aten::max_pool2d", "aten::avg_pool2d"}),
                    {x, ints({3, 3}), ints({1, 1}), ints({1, 1})});
      case 4:
        return call("aten::upsample_bilinear2d",
                    {narrow(x, 0, 0, sizes_[0]), ints({sizes_[2], sizes_[3]}), literal(false)});
      case 5:
        return call("aten::group_norm", {x, literal(1), Operand(), Operand(), literal(0.1)});
      default:
        return to_image(call("aten::layer_norm",
                             {pixels, ints({channels}), Operand(), Operand(), literal(0.1)}));
    }
  }

  std::mt19937 random_;
  bool has_layers_;
  DimVector sizes_;
  bool is_channels_last_;
  std::vector<Operand> values_;
};

constexpr unsigned kSeeds = kAddressSanitizer ? 18 : 96;

// All passes, and all but one or only one, by turns.
std::vector<std::vector<std::string>> selections_for(unsigned seed) {
  std::vector<std::string> others = all_pass_names();
  const std::string one = others[seed % others.size()];
  std::erase(others, one);
  return {{}, {one}, others};
}

TEST(PlanPasses, ChangeNoBitOfARandomProgramsResults) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const ExportedProgram program = RandomProgram(seed, false).build();
    Plan plain = plan_of(program, weights_of(program), all_pass_names());
    const Stack expected = run_plan(plain, program);
    for (const std::vector<std::string>& disabled : selections_for(seed)) {
      Plan plan = plan_of(program, weights_of(program), disabled);
      for (int run = 0; run < 2; ++run) {
        const Stack actual = run_plan(plan, program);
        for (size_t i = 0; i < expected.size(); ++i) {
          ASSERT_TRUE(are_equal(Tensor(actual[i].to_tensor()), Tensor(expected[i].to_tensor())))
              << "result " << i << " of run " << run << " without "
              << ::testing::PrintToString(disabled);
        }
      }
    }
  }
}

TEST(PlanPasses, KeepTheResultsOfRandomLayers) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const ExportedProgram program = RandomProgram(seed, true).build();
    const Stack expected = interpret_on(program.graph, program, clones_of(program.example_inputs));
    for (const std::vector<std::string>& disabled : selections_for(seed)) {
      const Executable executable(program, {.disabled_passes = disabled});
      const std::vector<TensorBase> actual = executable.run(clones_of(program.example_inputs));
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_TRUE(matches(actual[i], expected[i].to_tensor()))
            << "output " << i << " without " << ::testing::PrintToString(disabled);
      }
    }
  }
}

class SmallPlan : public ::testing::Test, protected ProgramBuilder {
 protected:
  // The steps of a run after the first, which must give what the interpreter gives.
  std::string steps_for(std::vector<Operand> outputs, std::vector<std::string> disabled = {}) {
    program_ = finish(std::move(outputs));
    plan_ = plan_of(program_, weights_of(program_), std::move(disabled));
    const Stack expected =
        interpret_on(program_.graph, program_, clones_of(program_.example_inputs));
    for (int run = 0; run < 2; ++run) {
      const Stack actual = run_plan(plan_, program_);
      for (size_t i = 0; i < expected.size(); ++i) {
        EXPECT_TRUE(are_equal(Tensor(actual[i].to_tensor()), Tensor(expected[i].to_tensor())));
      }
    }
    std::string names;
    for (size_t i = plan_.setup_steps; i < plan_.steps.size(); ++i) {
      names.append(names.empty() ? "" : " ").append(plan_.steps[i].name());
    }
    return names;
  }

  Operand cat(std::vector<Operand> parts, int64_t dim) {
    return call("aten::cat", {Operand::of_list(std::move(parts)), literal(dim)});
  }
  // Steps that take part in nothing.
  Operand opaque(const Operand& x) { return call("aten::cumsum", {x, literal(0)}); }

  const Operand x_ = input(randn({8, 32}));
  ExportedProgram program_;
  Plan plan_;
};

TEST_F(SmallPlan, AHandWrittenNormIsOneStepWithNoArena) {
  const Operand squares = call("aten::pow.Tensor_Scalar", {x_, literal(2)});
  const Operand mean = call("aten::mean.dim", {squares, ints({-1}), literal(true)});
  const Operand scale = call("aten::rsqrt", {call("aten::add.Tensor", {mean, literal(1e-5)})});
  const Operand normed = call("aten::mul.Tensor", {x_, scale});
  const Operand y = call("aten::mul.Tensor", {normed, weight(randn({32}))});
  EXPECT_EQ(steps_for({call("aten::to.dtype", {y, literal(kHalf)}), scale}),
            "pow+mean+add+rsqrt+mul+mul+copy_");
  EXPECT_EQ(plan_.arena_bytes, 0U);
  EXPECT_EQ(steps_for({y}, {"fuse_loops"}), "pow mean add rsqrt mul mul");
}

TEST_F(SmallPlan, BranchesFuseAcrossOtherSteps) {
  const Operand left = call("aten::sin", {x_});
  const Operand right = call("aten::cos", {opaque(x_)});
  EXPECT_EQ(steps_for({call("aten::add.Tensor", {left, right})}), "cumsum sin+cos+add");
}

TEST_F(SmallPlan, AStepDoesNotMovePastAWriteToItsInput) {
  const Operand early = call("aten::sin", {x_});
  call("aten::neg_", {x_});
  EXPECT_EQ(steps_for({call("aten::add.Tensor", {early, x_})}), "sin neg add");
}

TEST_F(SmallPlan, AResultThatIsReadInAnotherOrderIsStoredFirst) {
  const Operand y = call("aten::sin", {input(randn({32, 32}))});
  const Operand columns = call("aten::sum.dim_IntList", {call("aten::cos", {x_}), ints({0})});
  EXPECT_EQ(steps_for({call("aten::add.Tensor", {y, call("aten::t", {y})}), columns}),
            "sin cos sum add");
}

TEST_F(SmallPlan, ADivisionByZeroStillNamesItsOperator) {
  const Operand divisor = call("aten::abs", {input(ones({40}, kLong))});
  EXPECT_EQ(steps_for({call("aten::remainder.Tensor", {divisor, divisor})}), "abs remainder");
  Tensor(program_.example_inputs[1]).zero_();
  EXPECT_TRUE(
      fails_with<Error>({"remainder", "ZeroDivisionError"}, [&] { run_plan(plan_, program_); }));
}

TEST_F(SmallPlan, PartsAreComputedInTheirSlices) {
  const Operand inner = cat({call("aten::sin", {x_}), call("aten::cos", {x_})}, 1);
  EXPECT_EQ(steps_for({cat({x_, inner}, 1)}), "sin cos copy_");
  EXPECT_EQ(plan_.arena_bytes, 0U);
}

TEST_F(SmallPlan, AKernelThatPromisesNothingGetsNoGaps) {
  EXPECT_EQ(steps_for({cat({opaque(x_), opaque(x_)}, 1)}), "cumsum cumsum cat");
}

TEST_F(SmallPlan, AnyKernelWritesADenseSlice) {
  EXPECT_EQ(steps_for({cat({opaque(x_), opaque(x_)}, 0)}), "cumsum cumsum");
}

TEST_F(SmallPlan, AGrowingConcatenationCopiesNothing) {
  std::vector<Operand> parts = {call("aten::sin", {x_})};
  for (int i = 0; i < 3; ++i) {
    const Operand total = call("aten::amax", {cat(parts, 1), ints({0, 1})});
    parts.push_back(call("aten::mul.Tensor", {x_, total}));
  }
  EXPECT_EQ(steps_for({cat(parts, 1)}), "sin amax mul amax mul amax mul");
}

TEST_F(SmallPlan, APartThatChangesLaterIsCopied) {
  const Operand part = opaque(x_);
  const Operand both = cat({part, x_}, 0);
  EXPECT_EQ(steps_for({both, opaque(call("aten::neg_", {part}))}), "cumsum cat neg cumsum");
}

TEST_F(SmallPlan, CopiesThatOnlyChangeThePlaceAreDropped) {
  call("aten::clone", {x_});
  EXPECT_EQ(steps_for({call("aten::clone", {opaque(call("aten::clone", {x_}))})}), "cumsum");
}

TEST_F(SmallPlan, ACopyOfWhatChangesLaterStays) {
  const Operand before = call("aten::clone", {x_});
  call("aten::neg_", {x_});
  EXPECT_EQ(steps_for({opaque(before)}), "copy_ neg cumsum");
}

TEST_F(SmallPlan, WhatDependsOnSizesAloneIsComputedOnce) {
  const Operand positions = opaque(call("aten::arange", {literal(32)}));
  const Operand table = call("aten::mul.Tensor", {positions, weight(randn({32}))});
  EXPECT_EQ(steps_for({call("aten::add.Tensor", {x_, table})}), "add");
  EXPECT_GE(plan_.constant_bytes, 32 * sizeof(float));
  EXPECT_LT(plan_.constant_bytes, 32 * sizeof(int64_t) + kAlignment);
}

TEST_F(SmallPlan, ALargeConstantIsNotKept) {
  const Operand large = call("aten::arange", {literal(100000)});
  EXPECT_EQ(steps_for({call("aten::add.Tensor", {input(ones({100000})), large})}), "arange add");
}

TEST_F(SmallPlan, RandomNumbersAreDrawnInEveryRun) {
  const ExportedProgram program =
      finish({call("aten::add.Tensor", {x_, call("aten::rand", {ints({32})})})});
  EXPECT_EQ(plan_of(program, {}).setup_steps, 0U);
}

TEST_F(SmallPlan, NormsAndSoftmaxWriteOverTheirInputs) {
  const Operand normed = call("aten::layer_norm", {opaque(x_), ints({32})});
  const Operand y = opaque(call("aten::softmax.int", {normed, literal(1)}));
  const size_t bytes = example(x_).nbytes();
  steps_for({y});
  EXPECT_LT(plan_.arena_bytes, 2 * bytes);
  steps_for({y}, {"reuse_buffers"});
  EXPECT_GE(plan_.arena_bytes, 2 * bytes);
}

}  // namespace
}  // namespace rush
