#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dispatch/tracer.h"
#include "graph/interpreter.h"

namespace rush {

class Arena;
class FusedKernel;
class Replays;

/// A storage that a plan's steps use. Its address is set when a run starts.
struct Buffer {
  /// An `Input` starts at the input's first element, and an `InputStorage` where its storage does.
  /// A `Constant` is written by the first run, and kept by the plan.
  enum class Home : uint8_t { Arena, Constant, Input, InputStorage, Weight, Output };

  /// Any tensor that views it.
  TensorBase view;
  Home home = Home::Arena;
  /// The offset in the arena or among the constants, or else the index of the first input, weight
  /// or output that views it.
  size_t place = 0;
  /// The steps that first and last use it.
  size_t first_step = 0;
  size_t last_step = 0;
  /// Until places are given: a buffer that dies where this is born, and whose place it takes.
  std::optional<size_t> overwrites;

  size_t bytes() const { return view.impl().storage->nbytes; }
};

/// What runs in place of several steps.
struct FusedSteps {
  std::shared_ptr<const FusedKernel> kernel;
  /// "mul+add".
  std::string name;
};

/// A kernel with its arguments checked and bound.
struct Step {
  Launch launch;
  /// Null for a step that the device leaves to the CPU.
  AnyKernelSlot::Function kernel;
  /// Points into the graph.
  std::string_view node_name;
  /// If set, it runs in place of `kernel`, on the launch's one list of tensors and its outputs.
  std::shared_ptr<const FusedSteps> fused;

  std::string_view name() const { return fused ? fused->name : launch.op->short_name(); }
  void run(Device device) const;
};

/// A section of a graph, specialised for one set of input sizes: only kernel calls remain. It
/// refers to weights by slot, and holds no tensors but textures and a few small constants. One run
/// at a time may use it, and all must give it the same weights.
struct Plan {
  struct Output {
    /// A view of the buffer, or else the very number or None that every run gives.
    IValue traced;
    size_t buffer = 0;
  };

  Device device = kCPU;
  std::vector<Step> steps;
  std::vector<Buffer> buffers;
  std::vector<Output> outputs;
  size_t arena_bytes = 0;
  /// How many of the first steps compute the constants. Only the first run takes them.
  size_t setup_steps = 0;
  size_t constant_bytes = 0;
  /// Of the intermediate results that are no buffers, and which its steps hold.
  size_t texture_bytes = 0;
  /// Defined once a run has computed them.
  TensorBase constants;
  /// Null unless the device is to replay the steps.
  std::shared_ptr<Replays> replays;

  /// About how much memory the plan itself takes.
  size_t footprint() const;

  /// The inputs must be like those that it was specialised for, and `arena` large enough. Only the
  /// outputs are allocated. The steps are replayed only if the arena's `owner` is given. An
  /// accelerator, which must be the current one, may still be at work on return.
  Stack run(const Stack& inputs, const Stack& weights, std::byte* arena, Arena* owner = nullptr);

  /// A part of `run`, once the buffers have their addresses.
  void run_steps(size_t begin, size_t end, std::byte* arena) const;
};

/// A node that only the interpreter can run: it needs data to tell a size or a value, or works on a
/// kind of tensor that a plain view cannot stand for.
struct UnplannableNode : std::exception {
  explicit UnplannableNode(size_t node_index) : index(node_index) {}
  /// Within the section.
  size_t index;
};

/// A bit for each of `plan_passes()`.
using PlanPassSet = uint32_t;

/// Traces `section`, whose nodes must outlive the plan, on meta tensors like these, or throws
/// `UnplannableNode`. An anchored input is traced at its place in its storage, which matters where
/// that is written or observed. The plan serves the others wherever they lie.
Plan specialise(const Section& section, const Stack& inputs, const Stack& weights, Device device,
                const std::vector<bool>& is_anchored = {}, PlanPassSet disabled_passes = 0);

}  // namespace rush
