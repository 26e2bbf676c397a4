#pragma once

#include <rushlight/tensor.h>

namespace rush::autograd {

/// While it lives, each tensor that this thread saves for a backward pass is given to `pack`
/// instead. That returns a function which brings the same values back: from a compressed copy,
/// say, or from another device.
class SavedTensorHooks {
 public:
  using Unpack = std::function<Tensor()>;
  using Pack = std::function<Unpack(const Tensor&)>;

  explicit SavedTensorHooks(Pack pack);
  SavedTensorHooks(const SavedTensorHooks&) = delete;
  SavedTensorHooks& operator=(const SavedTensorHooks&) = delete;
  ~SavedTensorHooks();

 private:
  Pack pack_;
  const Pack* outer_;
};

}  // namespace rush::autograd
