#pragma once

// How a plan has a back end run several launches in one pass over memory.

#include <memory>
#include <optional>
#include <vector>

#include "core/dim_set.h"
#include "dispatch/tracer.h"

namespace rush {

/// A launch that maps its inputs, element by element, or reduces its one input. A back end derives
/// from it, to note what the launch computes. The tensors are the launch's own.
struct Loop {
  virtual ~Loop() = default;

  std::vector<const TensorBase*> inputs;
  const TensorBase* output = nullptr;
  /// For a reduction, the dimensions of the input that it takes away.
  std::optional<DimSet> reduced;
};

/// Loops over the same elements, each of which may use the results of those before it.
struct LoopRun {
  struct Member {
    const Loop* loop;
    /// For each of the loop's inputs, a number: those of the run's inputs come first, and then one
    /// for the result of each member.
    DimVector inputs;
    /// Which of the run's outputs gets the result, if any.
    std::optional<size_t> output;
    /// The result has one element for each row, which lies along the last dimension. So has that of
    /// every reduction.
    bool is_per_row = false;
  };

  /// In the order of memory. There are at least two.
  DimVector sizes;
  /// All of that rank, with a size of 1 where they broadcast. Only dtypes and strides count.
  std::vector<TensorBase> inputs;
  std::vector<TensorBase> outputs;
  std::vector<Member> members;
};

class FusedKernel {
 public:
  virtual ~FusedKernel() = default;

  /// The tensors are like those of its `LoopRun`. The last member's output may be an input,
  /// element for element.
  virtual void run(ArrayRef<TensorBase> inputs, ArrayRef<TensorBase> outputs) const = 0;
  /// About how much memory it takes.
  virtual size_t footprint() const = 0;
};

class LoopFuser {
 public:
  virtual ~LoopFuser() = default;

  /// Null unless the launch can be part of a run. One that may throw cannot, since its error could
  /// no longer name its node.
  virtual std::unique_ptr<const Loop> loop_of(const Launch& launch) const = 0;
  /// Whether a run may reduce rows of this many elements.
  virtual bool reduces_rows_of(int64_t length) const = 0;
  /// Steps are not joined if that leaves fewer elements than this in the two innermost loops.
  virtual int64_t smallest_block() const = 0;
  /// The kernel gives what the members would give one after the other.
  virtual std::shared_ptr<const FusedKernel> fuse(const LoopRun& run) const = 0;
};

/// A back end may set its own while it registers its kernels.
inline const LoopFuser*& loop_fuser(DeviceType device) {
  static const LoopFuser* fusers[kDeviceTypeCount] = {};
  return fusers[static_cast<size_t>(device)];
}

}  // namespace rush
