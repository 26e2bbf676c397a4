// One kernel finds, for every pair of boxes, whether the better suppresses the other. One block
// then goes through them from the best score down, 64 at a time.

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/ordered_bits.cuh"
#include "backends/cuda/primitives/pair_buffers.h"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/transfer.h"
#include "core/make_tensor.h"
#include "kernels/torchvision_nms.h"
#include "ops/vision/box_geometry.h"

namespace rush::cuda_backend {
namespace {

constexpr int kWordBits = 64;

// Boxes are numbered by rank here.
struct Suppression {
  const int64_t* order;
  int64_t count;
  int64_t words;
  // A row of `words` for each box, with a bit for each later box that it overlaps too much. Words
  // before the box's own are not written.
  uint64_t* overlaps;
  // A bit for each box.
  uint64_t* dropped;
  // The boxes that stay, and after `count` places their number.
  int64_t* kept;

  __device__ int boxes_in(int64_t word) const {
    return word + 1 < words ? kWordBits : static_cast<int>(count - word * kWordBits);
  }
};

__global__ void list_scores(const double* scores, int64_t count, uint64_t* keys, int64_t* boxes) {
  for (const int64_t i : ThreadItems(count)) {
    keys[i] = ~ordered_bits(scores[i]);
    boxes[i] = i;
  }
}

// Neighbouring threads have neighbouring boxes, and compare them with the same others.
template <class T>
__global__ void compare_boxes(Suppression job, const Box<T>* boxes, double threshold) {
  for (const int64_t item : ThreadItems(job.words * job.count)) {
    const int64_t word = item / job.count;
    const int64_t rank = item - word * job.count;
    if (word < rank / kWordBits) continue;
    const Box<T> box = boxes[job.order[rank]];
    uint64_t bits = 0;
#pragma unroll 1
    for (int bit = 0; bit < job.boxes_in(word); ++bit) {
      if (word * kWordBits + bit <= rank) continue;
      const Box<T> other = boxes[job.order[word * kWordBits + bit]];
      if (box.overlap(other, box.area() + other.area()) > threshold) bits |= uint64_t{1} << bit;
    }
    job.overlaps[rank * job.words + word] = bits;
  }
}

__global__ void sweep(Suppression job) {
  __shared__ uint64_t among_group[kWordBits];
  __shared__ uint64_t dropped_in_group;
  const int thread = static_cast<int>(threadIdx.x);
  int64_t total = 0;
  for (int64_t word = 0; word < job.words; ++word) {
    const int boxes = job.boxes_in(word);
    const uint64_t* const rows = job.overlaps + word * kWordBits * job.words;
    if (thread < boxes) among_group[thread] = rows[thread * job.words + word];
    __syncthreads();
    if (thread == 0) {
      uint64_t dropped = job.dropped[word];
      for (int bit = 0; bit < boxes; ++bit) {
        if ((dropped >> bit & 1) == 0) dropped |= among_group[bit];
      }
      dropped_in_group = dropped;
    }
    __syncthreads();
    const uint64_t stays = ~dropped_in_group & UINT64_MAX >> (kWordBits - boxes);
    if (thread < boxes && (stays >> thread & 1) != 0) {
      job.kept[total + __popcll(stays & ((uint64_t{1} << thread) - 1))] =
          job.order[word * kWordBits + thread];
    }
    total += __popcll(stays);
    for (int64_t later = word + 1 + thread; later < job.words; later += blockDim.x) {
      uint64_t dropped = job.dropped[later];
#pragma unroll 8
      for (int bit = 0; bit < kWordBits; ++bit) {
        if ((stays >> bit & 1) != 0) dropped |= rows[bit * job.words + later];
      }
      job.dropped[later] = dropped;
    }
  }
  if (thread == 0) job.kept[job.count] = total;
}

TensorBase nms(const TensorBase& dets, const TensorBase& scores, double iou_threshold) {
  const int64_t count = scores.numel();
  if (count == 0) return allocate_tensor(TensorSpec::contiguous({0}, kLong), dets.device());
  const TensorBase wide_scores = contiguous_as(scores, kDouble);
  const PairBuffers ranking(count);
  launch(list_scores, grid_stride_geometry(count), wide_scores.data_ptr<double>(), count,
         ranking.keys(), ranking.values());
  ranking.sort();

  const int64_t words = (count + kWordBits - 1) / kWordBits;
  const Scratch overlaps(checked_numel({count, words, int64_t{sizeof(uint64_t)}}));
  const Scratch dropped(words * sizeof(uint64_t));
  const Scratch kept((count + 1) * sizeof(int64_t));
  fill_bytes(dropped.data(), 0, dropped.bytes());
  const Suppression job{
      ranking.sorted_values(), count, words, overlaps.as<uint64_t>(), dropped.as<uint64_t>(),
      kept.as<int64_t>()};
  const auto compare = [&]<class T>() {
    const TensorBase boxes = contiguous_as(dets, dtype_of<T>());
    launch(compare_boxes<T>, grid_stride_geometry(count * words), job,
           static_cast<const Box<T>*>(boxes.data_ptr()), iou_threshold);
  };
  dets.dtype() == kDouble ? compare.operator()<double>() : compare.operator()<float>();
  launch(sweep, block_stride_geometry(1), job);

  TensorBase result =
      allocate_tensor(TensorSpec::contiguous({read_value(job.kept + count)}, kLong), dets.device());
  copy_bytes(result.data_ptr(), job.kept, result.nbytes());
  return result;
}

}  // namespace

void register_nms_kernels() { kernels::torchvision_nms.set(kCUDA, nms); }

}  // namespace rush::cuda_backend
