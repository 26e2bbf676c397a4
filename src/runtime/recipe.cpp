#include "runtime/recipe.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <optional>

#include "core/lasting_memory.h"
#include "core/make_tensor.h"
#include "core/thread_pool.h"
#include "graph/interpreter.h"
#include "runtime/plain_modes.h"
#include "runtime/plain_tensor.h"
#include "runtime/weights.h"

namespace rush {
namespace {

constexpr size_t kNone = SIZE_MAX;

// Nodes and weights that have nothing in common with the rest of the recipe.
struct Part {
  std::vector<Node> nodes;
  std::vector<ValueId> weights;
  std::vector<ValueId> results;
  std::vector<size_t> result_slots;
  // Of the file.
  size_t bytes = 0;
};

// For each value, one that stands for all that nodes or storages connect it with.
std::vector<ValueId> connect_values(const Graph& recipe) {
  std::vector<ValueId> roots(recipe.values.size());
  std::iota(roots.begin(), roots.end(), 0);
  const auto root_of = [&](ValueId value) {
    while (roots[value] != value) value = roots[value] = roots[roots[value]];
    return value;
  };
  const auto unite = [&](ValueId a, ValueId b) {
    if (a != kNoValue && b != kNoValue) roots[root_of(a)] = root_of(b);
  };
  for (const ValueId weight : recipe.weights) {
    unite(weight, recipe.values[weight].shares_storage_with);
  }
  for (const Node& node : recipe.nodes) {
    ValueId last = kNoValue;
    const auto join = [&](ValueId value) {
      unite(value, last);
      if (value != kNoValue) last = value;
    };
    for_each_use(node, join);
    std::for_each(node.outputs.begin(), node.outputs.end(), join);
  }
  for (ValueId value = 0; value < std::ssize(roots); ++value) roots[value] = root_of(value);
  return roots;
}

// The largest come first, while the results are few: a part's originals add to the peak.
std::vector<Part> split(Graph& recipe, const ExportedProgram& program) {
  const std::vector<ValueId> roots = connect_values(recipe);
  std::vector<size_t> indices(roots.size(), kNone);
  std::vector<Part> parts;
  const auto part_of = [&](ValueId value) -> Part& {
    size_t& index = indices[roots[value]];
    if (index != kNone) return parts[index];
    index = parts.size();
    return parts.emplace_back();
  };
  for (size_t slot = 0; slot < recipe.weights.size(); ++slot) {
    const ValueId value = recipe.weights[slot];
    Part& part = part_of(value);
    part.weights.push_back(value);
    if (recipe.values[value].shares_storage_with != kNoValue) continue;
    part.bytes += program.weights[slot].tensor.impl().storage->nbytes;
  }
  for (Node& node : recipe.nodes) {
    const auto result = std::find_if(node.outputs.begin(), node.outputs.end(),
                                     [](ValueId value) { return value != kNoValue; });
    if (result != node.outputs.end()) part_of(*result).nodes.push_back(std::move(node));
  }
  for (size_t slot = 0; slot < recipe.outputs.size(); ++slot) {
    Part& part = part_of(recipe.outputs[slot].value);
    part.results.push_back(recipe.outputs[slot].value);
    part.result_slots.push_back(slot);
  }
  std::stable_sort(parts.begin(), parts.end(),
                   [](const Part& a, const Part& b) { return a.bytes > b.bytes; });
  return parts;
}

// Runs the parts of one recipe. Different threads may run different ones.
class PartRunner {
 public:
  PartRunner(const Graph& recipe, ExportedProgram& program, SettleResults settle, Device device)
      : program_(program),
        settle_(settle),
        device_(device),
        originals_(recipe.values.size()),
        is_result_(recipe.values.size()),
        results_(recipe.outputs.size()) {
    for (size_t slot = 0; slot < recipe.weights.size(); ++slot) {
      originals_[recipe.weights[slot]] = &program.weights[slot];
    }
    for (const Operand& output : recipe.outputs) is_result_[output.value] = true;
  }

  void run(const Part& part, os::PageRun& pages) {
    Stack results = run_nodes(part, pages);
    for (const ValueId weight : part.weights) verify(weight);
    const LastingMemory lasting(&pages);
    // Plans take only tensors whose storage holds their values.
    for (IValue& value : results) {
      if (value.is_tensor() && is_lazy(value.to_tensor())) value = plain_copy(value.to_tensor());
    }
    if (!device_.is_cpu()) upload(results, device_, program_);
    settle_(results, part.results);
    for (const ValueId weight : part.weights) release(storage_bytes(originals_[weight]->tensor));
    for (size_t i = 0; i < results.size(); ++i) {
      results_[part.result_slots[i]] = std::move(results[i]);
    }
  }

  Stack results() && { return std::move(results_); }

 private:
  Stack run_nodes(const Part& part, os::PageRun& pages) {
    std::optional<LastingMemory> lasting;
    size_t next = 0;
    const auto prepare_next_node = [&] {
      lasting.reset();
      if (next == part.nodes.size()) return;
      const Node& node = part.nodes[next++];
      // Verifying brings a weight into the cache, where the node then finds it.
      for_each_use(node, [&](ValueId value) { verify(value); });
      const auto is_result = [&](ValueId value) { return value != kNoValue && is_result_[value]; };
      if (std::any_of(node.outputs.begin(), node.outputs.end(), is_result)) lasting.emplace(&pages);
    };
    const auto after_node = [&](const Node&, const Stack& arguments, const Stack& results) {
      release_unless_viewed(arguments, results);
      prepare_next_node();
    };
    Stack originals;
    for (const ValueId weight : part.weights) originals.emplace_back(originals_[weight]->tensor);
    if (!device_.is_cpu()) {
      for (const ValueId weight : part.weights) verify(weight);
      upload(originals, device_, program_);
    }
    std::vector<Operand> outputs;
    for (const ValueId result : part.results) outputs.push_back(Operand::of_value(result));
    prepare_next_node();
    return interpret({part.nodes, {}, part.weights, outputs}, {}, originals,
                     {.observe = after_node});
  }

  void verify(ValueId value) {
    Weight* weight = originals_[value];
    if (weight != nullptr && weight->verify) std::exchange(weight->verify, nullptr)();
  }

  void release_unless_viewed(const Stack& arguments, const Stack& results) const {
    const TensorBase first =
        !results.empty() && results[0].is_tensor() ? results[0].to_tensor() : TensorBase();
    for (const IValue& argument : arguments) {
      for (const TensorBase& tensor : argument.tensors()) {
        if (tensor.defined() && !(first.defined() && first.is_alias_of(tensor))) release(tensor);
      }
    }
  }

  void release(const TensorBase& tensor) const {
    if (program_.release_pages) program_.release_pages(tensor);
  }

  const ExportedProgram& program_;
  SettleResults settle_;
  Device device_;
  // By value.
  std::vector<Weight*> originals_;
  std::vector<bool> is_result_;
  Stack results_;
};

}  // namespace

Stack run_recipe(Graph recipe, ExportedProgram& program, SettleResults settle, Device device) {
  // Each thread leaves a huge page partly used.
  constexpr size_t kLeastBytesPerThread = size_t{8} << 20;
  // The originals that the threads have in hand come to at most this fraction of all.
  constexpr size_t kFractionInHand = 8;

  PartRunner runner(recipe, program, settle, device);
  const std::vector<Part> parts = split(recipe, program);
  size_t bytes_left = 0;
  for (const Part& part : parts) bytes_left += part.bytes;
  // A user's kernel, which a composite may call, may not expect another thread. An accelerator's
  // work must stay in this thread's stream.
  const bool stays_here = (active_layers(0) & bit_of(Layer::UserKernel)) != 0 || !device.is_cpu();
  const size_t threads = stays_here ? 1 : get_num_threads();

  // All threads share a large part. Of the others each takes its own, which then stays in its
  // cache.
  const size_t large = bytes_left / kFractionInHand / threads;
  std::atomic<size_t> next = 0;
  for (os::PageRun pages; next < parts.size() && parts[next].bytes > large; ++next) {
    runner.run(parts[next], pages);
    bytes_left -= parts[next].bytes;
  }
  const int thread_limit = get_num_threads();
  const size_t takers = std::clamp<size_t>(bytes_left / kLeastBytesPerThread, 1, threads);
  parallel_tasks(static_cast<int64_t>(takers), [&](int64_t) {
    const ThreadLimit limit(thread_limit);
    const LastingTensors lasting;
    os::PageRun pages;
    for (size_t i = next++; i < parts.size(); i = next++) runner.run(parts[i], pages);
  });
  return std::move(runner).results();
}

}  // namespace rush
