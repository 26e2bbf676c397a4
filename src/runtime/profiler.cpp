#include "runtime/profiler.h"

#include "core/check.h"
#include "dispatch/host_fallback.h"
#include "dispatch/layouts.h"
#include "io/pt2.h"
#include "runtime/finish_work.h"

namespace rush {
namespace {

constinit thread_local Profiler* innermost = nullptr;

// A nested tensor has no sizes.
bool has_sizes(const TensorBase& tensor) {
  return tensor.defined() && (tensor.impl().layers & bit_of(Layer::TensorKind)) == 0;
}

std::vector<TensorBase> tensors_of(const Stack& values) {
  std::vector<TensorBase> tensors;
  for (const IValue& value : values) {
    tensors.insert(tensors.end(), value.tensors().begin(), value.tensors().end());
  }
  return tensors;
}

std::string layout_suffix(const TensorBase& tensor) {
  const LayoutRules* rules = layout_rules(tensor.device().type());
  const StorageLayout layout = rules != nullptr ? rules->layout_of(tensor) : StorageLayout::Buffer;
  return layout == StorageLayout::Buffer ? "" : format_message(" {}", name_of(layout));
}

std::string list_sizes(ArrayRef<TensorBase> tensors) {
  constexpr size_t kMostShown = 6;
  std::string text;
  size_t shown = 0;
  for (const TensorBase& tensor : tensors) {
    if (!has_sizes(tensor)) continue;
    if (shown++ == kMostShown) return text + ", ...";
    text +=
        format_message("{}{}{}", shown == 1 ? "" : ", ",
                       tensor.dtype() == kFloat ? "" : describe(tensor.dtype()), tensor.sizes());
    text += layout_suffix(tensor);
  }
  return text;
}

}  // namespace

Profiler::Profiler() : outer_(std::exchange(innermost, this)) {}

Profiler::~Profiler() { innermost = outer_; }

Profiler* Profiler::current() { return innermost; }

double Profiler::now() const {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - origin_;
  return elapsed.count() - overhead_;
}

void Profiler::begin_step() {
  host_work_before_ = host_work_count();
  step_start_ = now();
}

void Profiler::end_step(const Operator& op, std::string_view node, size_t place,
                        const Stack& arguments, ArrayRef<TensorBase> outputs,
                        std::string_view fused_name) {
  const double end = now();
  const std::vector<TensorBase> inputs = tensors_of(arguments);
  std::vector<int64_t> key = {reinterpret_cast<intptr_t>(node.data()), static_cast<int64_t>(place)};
  for (const ArrayRef<TensorBase> tensors : {ArrayRef<TensorBase>(inputs), outputs}) {
    for (const TensorBase& tensor : tensors) {
      if (has_sizes(tensor)) key.insert(key.end(), tensor.sizes().begin(), tensor.sizes().end());
    }
  }
  const auto [entry, is_new] = site_indices_.try_emplace(std::move(key), sites_.size());
  if (is_new) {
    sites_.push_back({fused_name.empty() ? python_name(op) : std::string(fused_name),
                      std::string(node), list_sizes(inputs) + " -> " + list_sizes(outputs),
                      work_of(op, arguments, outputs)});
  }
  const bool falls_back = std::exchange(host_work_before_, host_work_count()) != host_work_count();
  sites_[entry->second].falls_back |= falls_back;
  const double duration = std::exchange(device_time_, std::nullopt).value_or(end - step_start_);
  events_.push_back({entry->second, step_start_, duration});
  overhead_ += now() - end;
  step_start_ = end;
}

InterpreterHooks Profiler::observing(InterpreterHooks hooks, Device device) {
  hooks.observe = [this, device](const Node& node, const Stack& arguments, const Stack& results) {
    finish_work(device);
    // The steps of its bodies are recorded already.
    if (node.has_bodies()) return begin_step();
    end_step(*node.op, node.name, 0, arguments, tensors_of(results));
  };
  begin_step();
  return hooks;
}

}  // namespace rush
