#include "compile/call_recorder.h"

#include <algorithm>
#include <cstring>

#include <rushlight/autograd/grad_mode.h>

#include "compile/fingerprints.h"
#include "core/check.h"
#include "exported/graph_recorder.h"
#include "exported/traceable.h"
#include "graph/aliases.h"

namespace rush::compiling {
namespace {

constexpr const char* kNeedsGradients =
    "it needs gradients. For inference, call it under a NoGradGuard";
constexpr const char* kWritesThroughPointer =
    "it writes elements through a pointer or an accessor. Use operators, or rush::tensor";
constexpr const char* kReshapesOutside =
    "it changes the sizes or the storage of a tensor that it did not make, or uses set_data";

/// Without this, a block from the allocator's cache might hold the very values that are then
/// written to it through a pointer.
void fill_with_unlikely_bytes(const TensorBase& tensor) {
  const detail::StorageImpl& storage = *tensor.impl().storage;
  if (storage.data != nullptr) std::memset(storage.data, 0xA5, storage.nbytes);
}

bool leaves_elements_unset(const Operator& op) {
  return op.short_name().starts_with("empty") || op.short_name().starts_with("new_empty");
}

/// It never stops or undoes the call: where it meets an obstacle, it only stops recording.
class CallRecorder final : exported::GraphRecorder {
 public:
  explicit CallRecorder(const std::vector<Tensor>& inputs) {
    for (const Tensor& input : inputs) {
      if (!input.defined()) continue;
      known_.emplace(&input.impl(),
                     Known{input, another_handle(input), add_input(input), Origin::Input});
      storages_.insert(input.impl().storage);
      fingerprints_.add(input);
    }
    start();
  }

  /// The caller must hold the inputs no longer.
  Recording finish(std::vector<Tensor> outputs) {
    stop();
    recording_.outputs = std::move(outputs);
    unless_obstructed([&] {
      for (const Tensor& output : recording_.outputs) {
        check_usable(output);
        program_.graph.outputs.push_back(output.defined() ? Operand::of_value(value_of(output))
                                                          : Operand());
      }
      for (const auto& [impl, known] : known_)
        check(has_same_geometry(known.tensor, known.as_recorded), kReshapesOutside);
      check(fingerprints_.all_are_intact(), kWritesThroughPointer);
      check_handles();
      sort_out_sources();
    });
    return std::move(recording_);
  }

 private:
  enum class Origin { Input, Outside, Literal, Operator };

  /// Holding a handle keeps its address from being used again.
  struct Known {
    TensorBase tensor;
    TensorBase as_recorded;
    ValueId value;
    Origin origin;
  };

  void unless_obstructed(detail::FunctionRef<void()> step, const Operator* op = nullptr) {
    if (!recording_.obstacle.empty()) return;
    try {
      step();
    } catch (Error& error) {
      if (op != nullptr) error.set_operator(op->short_name());
      recording_.obstacle = error.what();
    }
  }

  Stack record(const Operator& op, Stack& arguments) override {
    Node node;
    std::vector<TensorBase> written;
    unless_obstructed([&] { node = node_before_call(op, arguments, written); }, &op);
    Stack results = op.call_below(Layer::Recorder, arguments);
    unless_obstructed(
        [&] {
          for (const TensorBase& tensor : written) fingerprints_.update(tensor);
          recording_.has_effects |= has_user_kernel(op);
          add_node(std::move(node), results, [&](const TensorBase& result, ValueId value) {
            note_result(op, result, value);
          });
        },
        &op);
    return results;
  }

  Node node_before_call(const Operator& op, const Stack& arguments,
                        std::vector<TensorBase>& written) {
    exported::check_traceable(op, arguments);
    for (const IValue& argument : arguments) {
      for (const TensorBase& tensor : argument.tensors()) check_usable(tensor);
    }
    // This is how `rush::tensor` hands over its numbers.
    origin_of_strangers_ = op.short_name() == "lift_fresh_copy" ? Origin::Literal : Origin::Outside;
    Node node = node_for(op, arguments);
    origin_of_strangers_ = Origin::Outside;
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (node.inputs[i].is_literal()) op.schema().arguments[i].coerce(node.inputs[i].literal);
      if (!writes_argument(node, i)) continue;
      for (const TensorBase& tensor : arguments[i].tensors()) {
        check(fingerprints_.is_intact(tensor), kWritesThroughPointer);
        written.push_back(tensor);
      }
    }
    return node;
  }

  void check_usable(const TensorBase& tensor) {
    if (!tensor.defined()) return;
    check(tensor.is_cpu() && tensor.impl().kind == nullptr && !tensor._is_zerotensor(),
          "only plain tensors on the CPU can be traced");
    if (!GradMode::is_enabled() || !tensor.requires_grad()) return;
    if (!known_.contains(&tensor.impl()))
      recording_.sources.push_back({tensor, Sources::Use::Seen});
    fail(kNeedsGradients);
  }

  ValueId value_of(const TensorBase& tensor) override {
    if (const auto found = known_.find(&tensor.impl()); found != known_.end()) {
      check(has_same_geometry(tensor, found->second.as_recorded), kReshapesOutside);
      return found->second.value;
    }
    check(is_plain(tensor), "only plain tensors on the CPU can be traced");
    const ValueId value = add_value(fmt::format("weight_{}", strangers_.size()), tensor);
    known_.emplace(&tensor.impl(),
                   Known{tensor, another_handle(tensor), value, origin_of_strangers_});
    storages_.insert(tensor.impl().storage);
    strangers_.emplace_back(&tensor.impl(), value);
    return value;
  }

  void note_result(const Operator& op, const TensorBase& result, ValueId value) {
    check_usable(result);
    if (storages_.insert(result.impl().storage).second) {
      if (leaves_elements_unset(op)) fill_with_unlikely_bytes(result);
      fingerprints_.add(result);
    }
    Known& known = known_.try_emplace(&result.impl(), Known{result, {}, value, Origin::Operator})
                       .first->second;
    known.value = value;
    if (known.origin == Origin::Operator) known.as_recorded = another_handle(result);
    check(has_same_geometry(result, known.as_recorded), kReshapesOutside);
  }

  /// Who still holds a tensor tells whether it came from outside the call, or has leaked out of it.
  void check_handles() {
    std::unordered_map<const detail::TensorImpl*, size_t> ours;
    for (const auto& [impl, known] : known_) {
      ++ours[impl];
      ++ours[impl->base];
    }
    for (const Tensor& output : recording_.outputs)
      ours[output.defined() ? &output.impl() : nullptr] += 1;
    for (const auto& [impl, known] : known_) {
      const bool is_held = known.tensor.use_count() > ours[impl];
      if (is_held && (known.origin == Origin::Input || known.origin == Origin::Operator)) {
        recording_.is_worth_another_try = true;
        fail("it keeps a tensor for later. Update its state in place, as with copy_");
      }
    }
    for (const auto& [impl, value] : strangers_) {
      Known& known = known_.at(impl);
      if (known.tensor.use_count() > ours[impl]) {
        known.origin = Origin::Outside;
      } else {
        check(known.origin == Origin::Literal,
              "it makes a tensor with from_blob, from a file or on another thread, or assigns to "
              "one. Pass that as an input");
      }
    }
  }

  /// What the function writes to becomes an input of the graph, and the rest a weight.
  void sort_out_sources() {
    Graph& graph = program_.graph;
    const Aliases aliases(graph);
    std::unordered_map<const detail::StorageImpl*, int> viewers;
    for (const auto& [impl, value] : strangers_) ++viewers[impl->storage];
    for (const auto& [impl, value] : strangers_) {
      const Known& known = known_.at(impl);
      if (aliases.is_written(value)) {
        check(viewers[impl->storage] == 1 && known.origin == Origin::Outside,
              "it writes to a tensor that shares memory with another. Take views inside the "
              "function");
        graph.inputs.push_back(value);
        recording_.sources.push_back({known.tensor, Sources::Use::Live});
        continue;
      }
      graph.weights.push_back(value);
      program_.weights.push_back({.name = graph.values[value].name, .tensor = known.as_recorded});
      if (known.origin == Origin::Outside)
        recording_.sources.push_back({known.tensor, Sources::Use::Constant});
    }
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      // The runtime may move an input, or close its gaps.
      check(!aliases.is_observed(graph.inputs[i]),
            "it looks at an input's storage, as as_strided does. Clone the input first");
      if (aliases.is_written(graph.inputs[i])) recording_.written_inputs.push_back(i);
      program_.input_names.push_back(graph.values[graph.inputs[i]].name);
    }
    recording_.has_effects |= !recording_.written_inputs.empty();
    recording_.program = std::move(program_);
  }

  Recording recording_;
  std::unordered_map<const detail::TensorImpl*, Known> known_;
  /// The tensors that are neither inputs nor results, in order, each with its first value.
  std::vector<std::pair<const detail::TensorImpl*, ValueId>> strangers_;
  Origin origin_of_strangers_ = Origin::Outside;
  std::unordered_set<const detail::StorageImpl*> storages_;
  Fingerprints fingerprints_;
};

}  // namespace

bool is_plain(const TensorBase& tensor) {
  return tensor.is_cpu() && (tensor.impl().layers & bit_of(Layer::TensorKind)) == 0;
}

Recording record_call(detail::TraceCache::Function function, const std::vector<Tensor>& inputs) {
  // An input gets a handle of its own, as the caller's may also be another input, or a weight.
  std::vector<Tensor> handles;
  for (const Tensor& input : inputs)
    handles.emplace_back(input.defined() ? another_handle(input) : TensorBase());
  const Tensor random_state = default_generator().get_state();

  CallRecorder recorder(handles);
  std::vector<Tensor> outputs = function(handles);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const LayerGuard unrecorded(Layer::Recorder, false);
    if (inputs[i].defined() && !has_same_geometry(inputs[i], handles[i]))
      inputs[i].set_data(handles[i]);
  }
  handles.clear();
  Recording recording = recorder.finish(std::move(outputs));
  recording.has_effects |= !default_generator().get_state().equal(random_state);
  return recording;
}

}  // namespace rush::compiling
