#include <algorithm>
#include <mutex>

#include <rushlight/compile.h>

#include "compile/call_recorder.h"
#include "compile/weight_cache.h"
#include "core/check.h"
#include "core/thread_pool.h"
#include "runtime/executable.h"
#include "runtime/load_checks.h"
#include "runtime/plain_modes.h"

namespace rush::detail {
namespace {

using compiling::Recording;
using compiling::Sources;

constexpr size_t kMostTraces = 32;
// A full cache gives up only a trace that has been idle for this many calls. Otherwise more kinds
// of input than it holds would be compiled again and again.
constexpr int64_t kIdleCalls = 1024;

/// All that a trace takes to be fixed, apart from its sources.
struct Situation {
  Situation(const nn::Module* module, const std::vector<Tensor>& inputs) {
    key.reserve(64);
    key.insert(key.end(), {GradMode::is_enabled(), std::ssize(inputs)});
    for (const Tensor& input : inputs) {
      key.push_back(input.defined() ? input.dim() : -1);
      if (!input.defined()) continue;
      key.push_back(static_cast<int64_t>(input.dtype()));
      key.insert(key.end(), input.sizes().begin(), input.sizes().end());
      key.insert(key.end(), input.strides().begin(), input.strides().end());
    }
    if (module != nullptr) add_tree(*module);
  }

  void add_tree(const nn::Module& module) {
    const std::vector<std::shared_ptr<nn::Module>> children = module.children();
    key.insert(key.end(),
               {reinterpret_cast<intptr_t>(&module), module.is_training(), std::ssize(children)});
    for (const auto& child : children) add_tree(*child);
  }

  std::vector<int64_t> key;
};

struct Trace {
  std::vector<int64_t> key;
  /// Holding them keeps the addresses in the key from being used again.
  std::vector<std::shared_ptr<nn::Module>> submodules;
  std::string obstacle;
  bool is_worth_another_try = false;

  std::optional<Executable> executable;
  compiling::WeightCache::Entries weights;
  std::vector<TensorBase> live_sources;
  std::vector<size_t> written_inputs;
  int64_t last_call = 0;

  std::vector<TensorBase> arguments_for(const std::vector<Tensor>& inputs) const {
    std::vector<TensorBase> arguments;
    arguments.reserve(inputs.size() + live_sources.size());
    std::copy_if(inputs.begin(), inputs.end(), std::back_inserter(arguments),
                 [](const Tensor& input) { return input.defined(); });
    arguments.insert(arguments.end(), live_sources.begin(), live_sources.end());
    return arguments;
  }

  /// A graph is optimised as if what it writes to had memory of its own.
  bool writes_to_shared_memory(const std::vector<TensorBase>& arguments,
                               const Sources& sources) const {
    return std::any_of(written_inputs.begin(), written_inputs.end(), [&](size_t written) {
      const auto shares = [&](const TensorBase& other) {
        return other.is_alias_of(arguments[written]);
      };
      const bool is_an_input = written < arguments.size() - live_sources.size();
      return std::count_if(arguments.begin(), arguments.end(), shares) > 1 ||
             (is_an_input && sources.has_constant_in_storage_of(arguments[written]));
    });
  }

  std::vector<Tensor> run(const std::vector<TensorBase>& arguments) const {
    std::vector<Tensor> outputs;
    for (TensorBase& output : executable->run(arguments, {}))
      outputs.emplace_back(std::move(output));
    return outputs;
  }
};

/// The traces that hold for one state of the sources.
struct Generation {
  Sources sources;
  compiling::WeightCache weights{};
  std::vector<std::shared_ptr<Trace>> traces{};
};

/// Null if the call may be compiled.
const char* obstacle_in(const std::vector<Tensor>& inputs) {
  const LayerBits layers = active_layers(0);
  if ((layers & (bit_of(Layer::Recorder) | bit_of(Layer::Tracer))) != 0)
    return "it is part of another trace";
  if ((layers & bit_of(Layer::Autocast)) != 0) return "autocast is on. Use the option precision";
  for (const Tensor& input : inputs) {
    if (input.defined() && !compiling::is_plain(input))
      return "an input is not a plain tensor on the CPU";
    if (GradMode::is_enabled() && input.requires_grad()) return "an input needs gradients";
  }
  return nullptr;
}

}  // namespace

class TraceCache::Impl {
 public:
  Impl(std::shared_ptr<const nn::Module> module, LoadOptions options)
      : module_(std::move(module)), options_(std::move(options)) {
    check_options(options_);
    check<NotImplementedError>(options_.device.is_cpu(),
                               "compile runs on the CPU, but the option device is {}",
                               options_.device);
    check<ValueError>(!options_.keep_mapping && options_.model_name.empty(),
                      "compile reads no file, so it takes neither keep_mapping nor model_name");
    // Weights that need no packing are used where they lie.
    options_.keep_mapping = true;
  }

  std::vector<Tensor> call(Function function, const std::vector<Tensor>& inputs) {
    const ThreadLimit limit(options_.threads);
    if (const char* obstacle = obstacle_in(inputs)) return call_eagerly(obstacle, function, inputs);
    const Situation situation(module_.get(), inputs);
    Choice choice = choose(situation, inputs);
    if (choice.traces_anew()) {
      // One thread traces and packs, and the others then find its work.
      const std::lock_guard one_at_a_time(tracing_);
      choice = choose(situation, inputs);
      if (choice.traces_anew())
        return call_and_trace(situation, function, inputs, choice.trace != nullptr);
    }
    if (!choice.obstacle.empty()) return call_eagerly(choice.obstacle, function, inputs);
    return choice.trace->run(choice.arguments);
  }

  void reset() {
    const std::scoped_lock lock(tracing_, mutex_);
    generation_ = std::make_shared<Generation>();
  }

  CompileStatistics statistics() {
    const std::lock_guard lock(mutex_);
    return statistics_;
  }

 private:
  struct Choice {
    std::shared_ptr<const Trace> trace{};
    std::string obstacle{};
    std::vector<TensorBase> arguments{};

    bool traces_anew() const {
      return trace != nullptr ? trace->is_worth_another_try : obstacle.empty();
    }
  };

  void drop_outdated_traces() {
    if (generation_->sources.have_changed())
      generation_.reset(new Generation{Sources(&generation_->sources)});
  }

  Choice choose(const Situation& situation, const std::vector<Tensor>& inputs) {
    const std::lock_guard lock(mutex_);
    const int64_t now = statistics_.compiled_calls + statistics_.eager_calls;
    drop_outdated_traces();
    std::vector<std::shared_ptr<Trace>>& traces = generation_->traces;
    for (const std::shared_ptr<Trace>& trace : traces) {
      if (trace->key != situation.key) continue;
      trace->last_call = now;
      if (!trace->obstacle.empty()) return {trace, trace->obstacle};
      std::vector<TensorBase> arguments = trace->arguments_for(inputs);
      if (trace->writes_to_shared_memory(arguments, generation_->sources)) {
        return {trace, "it writes to a tensor that shares memory with another"};
      }
      ++statistics_.compiled_calls;
      return {trace, {}, std::move(arguments)};
    }
    if (traces.size() >= kMostTraces) {
      const auto idlest = std::min_element(
          traces.begin(), traces.end(),
          [](const auto& a, const auto& b) { return a->last_call < b->last_call; });
      if (now - (*idlest)->last_call < kIdleCalls) {
        return {nullptr,
                format_message("{} other kinds of input are in use. Pad them to a few sizes",
                               kMostTraces)};
      }
      traces.erase(idlest);
    }
    return {};
  }

  std::vector<Tensor> call_eagerly(std::string_view obstacle, Function function,
                                   const std::vector<Tensor>& inputs) {
    count_eager_call(obstacle);
    return function(inputs);
  }

  void count_eager_call(std::string_view obstacle) {
    std::unique_lock lock(mutex_);
    ++statistics_.eager_calls;
    if (statistics_.why_eager == obstacle) return;
    statistics_.why_eager = obstacle;
    lock.unlock();
    warn(format_message("a compiled function runs eagerly: {}", obstacle));
  }

  std::vector<Tensor> call_and_trace(const Situation& situation, Function function,
                                     const std::vector<Tensor>& inputs, bool is_second_try) {
    Recording recording = compiling::record_call(function, inputs);
    const auto trace = std::make_shared<Trace>();
    trace->key = situation.key;
    if (module_ != nullptr) trace->submodules = module_->modules(/*include_self=*/false);
    trace->obstacle = recording.obstacle;
    trace->is_worth_another_try = recording.is_worth_another_try && !is_second_try;
    trace->written_inputs = recording.written_inputs;
    const std::shared_ptr<Generation> generation = adopt_sources(recording, *trace);
    if (trace->obstacle.empty()) build(std::move(recording.program), generation->weights, *trace);
    publish(trace, *generation);
    if (!trace->obstacle.empty()) count_eager_call(trace->obstacle);
    // Where it can, the first call gives the very bits that later ones will.
    if (!trace->obstacle.empty() || recording.has_effects) return std::move(recording.outputs);
    recording.outputs.clear();
    return trace->run(trace->arguments_for(inputs));
  }

  std::shared_ptr<Generation> adopt_sources(Recording& recording, Trace& trace) {
    const std::lock_guard lock(mutex_);
    // The call itself may have written to what other traces take to be constant.
    drop_outdated_traces();
    for (auto& [tensor, use] : recording.sources) {
      if (use == Sources::Use::Live)
        trace.live_sources.push_back(compiling::another_handle(tensor));
      generation_->sources.add(std::move(tensor), use);
    }
    return generation_;
  }

  void build(ExportedProgram program, compiling::WeightCache& weights, Trace& trace) const {
    check_program(program, options_);
    const LastingTensors lasting;
    trace.executable.emplace(
        std::move(program), options_,
        [&](const Graph& recipe, ExportedProgram& originals, SettleResults settle) {
          return weights.run(recipe, originals, settle, trace.weights);
        });
  }

  void publish(const std::shared_ptr<Trace>& trace, Generation& generation) {
    const std::lock_guard lock(mutex_);
    std::erase_if(generation.traces, [&](const auto& other) { return other->key == trace->key; });
    trace->last_call = statistics_.compiled_calls + statistics_.eager_calls;
    generation.traces.push_back(trace);
    statistics_.compilations += trace->obstacle.empty() ? 1 : 0;
  }

  std::shared_ptr<const nn::Module> module_;
  LoadOptions options_;
  /// It is taken before `mutex_`, and guards the generation's weights.
  std::mutex tracing_;
  std::mutex mutex_;
  std::shared_ptr<Generation> generation_ = std::make_shared<Generation>();
  CompileStatistics statistics_;
};

TraceCache::TraceCache(std::shared_ptr<const nn::Module> module, const LoadOptions& options)
    : impl_(std::make_shared<Impl>(std::move(module), options)) {}

std::vector<Tensor> TraceCache::call(Function function, const std::vector<Tensor>& inputs) const {
  return impl_->call(function, inputs);
}

void TraceCache::reset() const { impl_->reset(); }

CompileStatistics TraceCache::statistics() const { return impl_->statistics(); }

}  // namespace rush::detail
