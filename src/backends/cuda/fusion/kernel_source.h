#pragma once

#include <string>
#include <vector>

#include "backends/cuda/fusion/word.h"
#include "dispatch/loop_fuser.h"

namespace rush::cuda_backend {

/// A run of `FormulaLoop`s, as CUDA C++. Sizes, strides and numbers are arguments, so the text is
/// the same for most shapes of a model and for all its layers.
struct KernelSource {
  /// It defines the kernel `fused`. If `ALIGNED` is true, that moves some tensors in packs.
  std::string text;
  /// The kernel's argument. It begins with a place for the address of each input and each output.
  std::vector<Word> words;
  /// For each of those tensors, what `ALIGNED` requires its address to be a multiple of.
  std::vector<size_t> alignments;
  /// How many threads have work.
  int64_t tasks = 0;
};

KernelSource write_kernel(const LoopRun& run);

}  // namespace rush::cuda_backend
