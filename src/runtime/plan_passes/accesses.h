#pragma once

#include <vector>

#include "runtime/plan.h"

namespace rush {

/// A step's use of a buffer through one of its tensors.
struct Access {
  const TensorBase* tensor;
  size_t step;
  size_t buffer;
  /// It may write only some of the elements, and may read them too.
  bool is_write;
};

/// Who reads and writes what in a plan, until its steps are replaced. A literal has no buffer.
class Accesses {
 public:
  explicit Accesses(const Plan& plan);

  /// The arguments in order, and then the outputs.
  ArrayRef<Access> of_step(size_t step) const { return part(by_step_, step_starts_, step); }
  /// In the order of the steps.
  ArrayRef<Access> of_buffer(size_t buffer) const {
    return part(by_buffer_, buffer_starts_, buffer);
  }

  /// The buffer that a tensor of the plan views now.
  static size_t buffer_of(const TensorBase& tensor) {
    return reinterpret_cast<size_t>(tensor.impl().storage->context);
  }

  /// Whether `step` or a later one writes to the buffer.
  bool is_written_from(size_t buffer, size_t step) const { return writes_ends_[buffer] > step; }
  /// Whether this write is the first use of its buffer, and its only write.
  bool defines_buffer(const Access& write) const;

 private:
  static ArrayRef<Access> part(const std::vector<Access>& all, const std::vector<size_t>& starts,
                               size_t index) {
    return {all.data() + starts[index], starts[index + 1] - starts[index]};
  }

  std::vector<Access> by_step_;
  std::vector<size_t> step_starts_;
  std::vector<Access> by_buffer_;
  std::vector<size_t> buffer_starts_;
  /// For each buffer, the step after its last write, or 0.
  std::vector<size_t> writes_ends_;
};

/// Takes the marked steps out of the plan. None of them may be a step of the set-up.
void erase_steps(Plan& plan, const std::vector<bool>& is_erased);

}  // namespace rush
