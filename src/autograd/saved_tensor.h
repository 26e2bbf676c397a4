#pragma once

#include <rushlight/autograd/saved_tensor_hooks.h>

#include "autograd/step.h"

namespace rush::autograd {

/// A tensor that a step keeps for its backward pass. It holds the values apart from the history,
/// since a step that held its own result would never be freed.
class SavedTensor {
 public:
  SavedTensor() = default;
  /// An argument of the call, which may be undefined.
  explicit SavedTensor(const Tensor& tensor);
  /// Result `number` of the step that will keep this.
  SavedTensor(const Tensor& tensor, uint32_t number);
  SavedTensor(SavedTensor&&) = default;
  SavedTensor& operator=(SavedTensor&&) = default;
  ~SavedTensor() { release(history_.function); }

  /// Throws if the values have been written since. The history is needed only if what is computed
  /// from them will be recorded.
  Tensor unpack(Step& owner, bool with_history) const;
  /// The same, with its history, for an argument.
  Tensor unpack_argument() const;

 private:
  void keep(Tensor values);
  Tensor checked_values() const;

  Tensor values_;
  /// In the place of `values_`, where a user's hook packed them.
  SavedTensorHooks::Unpack unpack_;
  int64_t version_ = 0;
  Edge history_;
  std::optional<uint32_t> result_number_;
};

/// While it lives, this thread saves no view of the storages of `tensors`. A backward pass that
/// needs one calls `rebuild` with that tensor's index, for a tensor whose storage has the same
/// bytes.
class RebuiltStorages {
 public:
  using Rebuild = std::function<Tensor(size_t)>;

  /// `tensors` must outlive it.
  RebuiltStorages(TensorList tensors, Rebuild rebuild);
  RebuiltStorages(const RebuiltStorages&) = delete;
  RebuiltStorages& operator=(const RebuiltStorages&) = delete;
  ~RebuiltStorages();

  /// Null if `view` is of no such storage.
  static SavedTensorHooks::Unpack way_back_to(const Tensor& view);

 private:
  TensorList tensors_;
  Rebuild rebuild_;
  const RebuiltStorages* outer_;
};

[[noreturn]] void fail_released();

}  // namespace rush::autograd
