#pragma once

// Collects a weight's gradient from slabs of pixels. The order of its sums follows from the shape
// alone, so any number of threads gives the same bits.

#include <cstdint>

#include "backends/cpu/convolution/weight_gradient.h"
#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/scratch.h"
#include "core/thread_pool.h"

namespace rush::cpu {

/// How the work is cut up.
struct WeightBlocking {
  int64_t slabs;
  int64_t inputs;   ///< Of a block.
  int64_t outputs;  ///< Of a block: whole vectors.
  /// Whether consecutive blocks share their outputs, or else their inputs.
  bool keeps_outputs;
};

/// A row for each input and live tap, in that order, and a column for each output.
template <class T>
struct WeightBlock {
  int64_t group;
  Interval inputs;
  Interval outputs;
  int64_t width;  ///< Of a row: whole vectors.
  T* sums;
  bool adds;  ///< If not, `sums` is uninitialised.
};

/// `shape` without the taps that meet only padding.
ConvolutionShape with_live_taps(ConvolutionShape shape);

template <class T>
class WeightSums {
 public:
  using AddToBlock = FunctionRef<void(const WeightBlock<T>&)>;
  /// Calls its argument for every block, on the pool's threads.
  using ForEachBlock = FunctionRef<void(AddToBlock)>;

  /// A depthwise convolution counts as one group, with one input and an output for each channel.
  WeightSums(const WeightGradient<T>& problem, const WeightBlocking& blocking);

  /// Calls `add_slab` for each slab, and writes the result.
  void run(FunctionRef<void(int64_t slab, ForEachBlock)> add_slab) const;

 private:
  void for_each_block(FunctionRef<void(WeightBlock<T>)> body) const;
  void add_parts() const;
  void write(const WeightBlock<T>& block) const;

  WeightGradient<T> problem_;
  WeightBlocking blocking_;
  int64_t live_taps_;
  Scratch<int64_t> tap_numbers_;  // Of the live taps, among all.
  int64_t part_size_;
  int64_t parts_;  // Each sums some consecutive slabs.
  Scratch<T> sums_;
};

}  // namespace rush::cpu
