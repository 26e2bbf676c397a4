#include "backends/cuda/device/words.h"

namespace rush::cuda_backend {
namespace {

constexpr int kMovedOperands = 2;

bool starts_with_run(const StridedLayout& layout) {
  for (int i = 0; i < layout.operand_count; ++i) {
    if (layout.strides[i][0] != (i < kMovedOperands ? 1 : 0)) return false;
  }
  return true;
}

}  // namespace

int count_in_words(StridedLayout& layout, int64_t element_bytes, int alignment) {
  // Where no elements are consecutive, each is a run of its own.
  if (!starts_with_run(layout)) {
    layout.sizes.insert(layout.sizes.begin(), 1);
    for (int i = 0; i < layout.operand_count; ++i) {
      layout.strides[i].insert(layout.strides[i].begin(), 0);
    }
  }
  const int64_t run_bytes = layout.sizes[0] * element_bytes;
  int64_t steps = run_bytes | alignment;
  for (int i = 0; i < kMovedOperands; ++i) {
    for (int dim = 1; dim < layout.rank(); ++dim) {
      layout.strides[i][dim] *= element_bytes;
      steps |= layout.strides[i][dim];
    }
  }
  const int word = widest_word(steps, {});
  layout.sizes[0] = run_bytes / word;
  for (int i = 0; i < kMovedOperands; ++i) layout.strides[i][0] = word;
  if (layout.sizes[0] == 1 && layout.rank() > 1) {
    layout.sizes.erase(layout.sizes.begin());
    for (int i = 0; i < layout.operand_count; ++i) {
      layout.strides[i].erase(layout.strides[i].begin());
    }
  }
  return word;
}

}  // namespace rush::cuda_backend
