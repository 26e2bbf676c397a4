#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/cpu/staged.h"
#include "core/make_tensor.h"
#include "kernels/torchvision_nms.h"
#include "ops/vision/box_geometry.h"

namespace rush::cpu {
namespace {

// The boxes from the best score down, with an array for each field.
template <class T>
class Candidates {
 public:
  Candidates(const T* boxes, const Scratch<int64_t>& order)
      : count_(order.size()), fields_(5 * count_), overlaps_(count_) {
    for (size_t i = 0; i < count_; ++i) {
      const T* const box = boxes + 4 * order[i];
      for (size_t field = 0; field < 4; ++field) fields_[field * count_ + i] = box[field];
      fields_[4 * count_ + i] = Box<T>{box[0], box[1], box[2], box[3]}.area();
    }
  }

  // Marks with -1 in `order` the later boxes that overlap box `best` by more than `threshold`.
  void suppress_by(size_t best, double threshold, int64_t* order) const {
    const T* const left = fields_.data();
    const T* const top = left + count_;
    const T* const right = top + count_;
    const T* const bottom = right + count_;
    const T* const area = bottom + count_;
    T* __restrict const overlaps = overlaps_.data();
    const Box<T> box{left[best], top[best], right[best], bottom[best]};
    const T size = area[best];
    // Two loops, so that the one with the arithmetic is vectorised.
    for (size_t i = best + 1; i < count_; ++i) {
      overlaps[i] = box.overlap({left[i], top[i], right[i], bottom[i]}, size + area[i]);
    }
    for (size_t i = best + 1; i < count_; ++i) {
      if (overlaps[i] > threshold) order[i] = -1;
    }
  }

 private:
  size_t count_;
  Scratch<T> fields_;
  Scratch<T> overlaps_;
};

template <class T>
void suppress(const TensorBase& dets, double threshold, const Scratch<int64_t>& order) {
  const StagedInput boxes(dets, dtype_of<T>());
  const Candidates<T> candidates(boxes.data<T>(), order);
  for (size_t best = 0; best < order.size(); ++best) {
    if (order[best] >= 0) candidates.suppress_by(best, threshold, order.data());
  }
}

TensorBase nms(const TensorBase& dets, const TensorBase& scores, double iou_threshold) {
  const StagedInput staged(scores, kDouble);
  const double* const score = staged.data<double>();
  const Scratch<int64_t> order(scores.numel());
  std::iota(order.begin(), order.end(), 0);
  // As in `sort`, a NaN is the largest.
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    return score[a] > score[b] || (std::isnan(score[a]) && !std::isnan(score[b]));
  });
  (dets.dtype() == kDouble ? suppress<double> : suppress<float>)(dets, iou_threshold, order);
  const int64_t count = std::remove(order.begin(), order.end(), -1) - order.begin();
  TensorBase kept = allocate_tensor(TensorSpec::contiguous({count}, kLong), kCPU);
  std::copy_n(order.data(), count, kept.data_ptr<int64_t>());
  return kept;
}

}  // namespace

void register_nms_kernels() { kernels::torchvision_nms.set(kCPU, nms); }

}  // namespace rush::cpu
