// Every pass in the pipeline is tried here, whether or not this file names it.

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "core/sanitizer.h"
#include "graph/passes/pipeline.h"
#include "graph/random_graph.h"
#include "graph/verify.h"
#include "runtime/executable.h"
#include "runtime/plan_passes/pipeline.h"

namespace rush {
namespace {

using namespace testing;

constexpr unsigned kGraphs = kAddressSanitizer ? 25 : 300;

// These need control flow, another precision or a mask of positions, and have tests of their own.
const std::set<std::string> kNeverFire = {
    "optimise_bodies", "multiply_exported_levels", "quantize_to_int8", "narrow_weights",
    "widen_halves",    "bound_attention",          "narrow_products"};

// Equal for graphs that make the same calls on the same values.
std::vector<intptr_t> outline_of(const Graph& graph) {
  std::vector<intptr_t> outline;
  for (const Node& node : graph.nodes) {
    outline.push_back(reinterpret_cast<intptr_t>(node.op));
    for_each_use(node, [&](ValueId value) { outline.push_back(value); });
  }
  return outline;
}

std::set<std::string> passes_that_change(Graph graph) {
  std::set<std::string> names;
  for (const Pass& pass : optimisation_passes()) {
    SCOPED_TRACE(pass.name);
    const std::vector<intptr_t> before = outline_of(graph);
    pass.run(graph, {});
    verify(graph);
    if (outline_of(graph) != before) names.insert(pass.name);
  }
  return names;
}

// NaN, and the huge numbers in masks, must be in the same places.
bool agrees(const TensorBase& actual, const TensorBase& expected) {
  const auto is_usual = [](const Tensor& x) { return x.abs() < 1e8; };
  const auto usual = [&](const Tensor& x) { return x.masked_fill(is_usual(x).logical_not(), 0); };
  const Tensor ours(actual), theirs(expected);
  return matches(usual(ours), usual(theirs)) && ours.isnan().equal(theirs.isnan()) &&
         is_usual(ours).equal(is_usual(theirs));
}

class Comparison {
 public:
  explicit Comparison(const ExportedProgram& program)
      : program_(program),
        inputs_after_(clones_of(program.example_inputs)),
        expected_(interpret_on(program.graph, program, inputs_after_)) {}

  ::testing::AssertionResult holds_without(std::vector<std::string> passes) const try {
    const Executable executable(program_, {.disabled_passes = std::move(passes)});
    const std::vector<TensorBase> inputs = clones_of(program_.example_inputs);
    const std::vector<TensorBase> actual = executable.run(inputs);
    for (size_t i = 0; i < expected_.size(); ++i) {
      if (!agrees(actual[i], expected_[i].to_tensor())) {
        return ::testing::AssertionFailure() << "output " << i << " differs";
      }
    }
    return ::testing::AssertionResult(agrees(inputs[0], inputs_after_[0])) << "the input differs";
  } catch (const Error& error) {
    return ::testing::AssertionFailure() << error.what();
  }

 private:
  const ExportedProgram& program_;
  std::vector<TensorBase> inputs_after_;
  Stack expected_;
};

std::vector<std::string> all_passes_but(std::string_view kept) {
  std::vector<std::string> names;
  for (const Pass& pass : optimisation_passes()) {
    if (pass.name != kept) names.emplace_back(pass.name);
  }
  for (const PlanPass& pass : plan_passes()) {
    if (pass.name != kept) names.emplace_back(pass.name);
  }
  return names;
}

TEST(RandomGraphs, GiveWhatTheInterpreterGivesWithAnyPassOnOrOff) {
  std::map<std::string, unsigned> firings;
  for (unsigned seed = 0; seed < kGraphs && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const ExportedProgram program = RandomGraph(seed).build();
    const Comparison comparison(program);
    EXPECT_TRUE(comparison.holds_without({})) << "with all passes";
    const std::string of_plans = plan_passes()[seed % plan_passes().size()].name;
    EXPECT_TRUE(comparison.holds_without({of_plans})) << "without " << of_plans;
    EXPECT_TRUE(comparison.holds_without(all_passes_but(of_plans))) << "with only " << of_plans;
    for (const std::string& name : passes_that_change(program.graph)) {
      // Those that fire on most graphs take turns.
      if (++firings[name] > 20 && firings[name] % 8 != 0 && !HasFailure()) continue;
      EXPECT_TRUE(comparison.holds_without({name})) << "without " << name;
      EXPECT_TRUE(comparison.holds_without(all_passes_but(name))) << "with only " << name;
    }
  }
  if (kAddressSanitizer || HasFailure()) return;
  for (const Pass& pass : optimisation_passes()) {
    RecordProperty(pass.name, static_cast<int>(firings[pass.name]));
    EXPECT_TRUE(firings[pass.name] >= 3 || kNeverFire.contains(pass.name))
        << pass.name << " changed only " << firings[pass.name]
        << " graphs. Add its pattern to random_graph.h";
  }
}

}  // namespace
}  // namespace rush
