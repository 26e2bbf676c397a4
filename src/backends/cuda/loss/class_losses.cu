#include <algorithm>

#include "backends/cuda/device/block.cuh"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/loss/targets.cuh"
#include "backends/cuda/primitives/elements.cuh"
#include "backends/cuda/primitives/staging.h"
#include "backends/cuda/primitives/whole_numbers.h"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/scratch.h"
#include "backends/cuda/runtime/transfer.h"
#include "kernels/_multilabel_margin_slopes.h"
#include "kernels/_multilabel_margins.h"
#include "kernels/_nll_terms.h"
#include "kernels/_nll_terms_backward.h"

namespace rush::cuda_backend {
namespace {

// Targets of [batch, places], for scores of [batch, classes, places].
struct PlacedTargets : ClassTargets {
  int64_t count;
  int64_t places;

  __device__ int64_t score_of(int64_t index, int64_t label) const {
    const int64_t row = index / places;
    return (row * classes + label) * places + (index - row * places);
  }
};

__global__ void pick_scores(const PlacedTargets targets, const Elements scores,
                            const Elements class_weights, const Elements losses,
                            const Elements weights) {
  for (const int64_t i : ThreadItems(targets.count)) {
    const int64_t label = targets.at(i);
    double weight = 0;
    double loss = 0;
    if (label != ClassTargets::kIgnored) {
      weight = read_element(class_weights, label, 1.0);
      loss = -read_element<double>(scores, targets.score_of(i, label)) * weight;
    }
    write_element(losses, i, loss);
    write_element(weights, i, weight);
  }
}

// The result is zeros already.
__global__ void place_gradients(const PlacedTargets targets, const Elements grads,
                                const Elements weights, const Elements result) {
  for (const int64_t i : ThreadItems(targets.count)) {
    const int64_t label = targets.at(i);
    if (label == ClassTargets::kIgnored) continue;
    write_element(result, targets.score_of(i, label),
                  -read_element<double>(grads, i) * read_element<double>(weights, i));
  }
}

void nll_terms(const TensorBase& self, const TensorBase& target, const TensorBase& weight,
               int64_t ignore_index, const TensorBase& losses, const TensorBase& weights) {
  if (target.numel() == 0) return;
  const StagedInput scores(self), labels(target, kLong), class_weights(weight);
  launch(pick_scores, grid_stride_geometry(target.numel()),
         PlacedTargets{{labels.data<int64_t>(), self.size(1), ignore_index},
                       target.numel(),
                       target.numel() / target.size(0)},
         scores.elements(), class_weights.elements(), elements_of(losses), elements_of(weights));
}

void nll_terms_backward(const TensorBase& grad, const TensorBase& target, const TensorBase& weights,
                        int64_t classes, int64_t ignore_index, const TensorBase& result) {
  if (result.numel() == 0) return;
  fill_bytes(result.data_ptr(), 0, result.nbytes());
  const StagedInput grads(grad), labels(target, kLong), used(weights);
  launch(place_gradients, grid_stride_geometry(target.numel()),
         PlacedTargets{{labels.data<int64_t>(), classes, ignore_index},
                       target.numel(),
                       target.numel() / target.size(0)},
         grads.elements(), used.elements(), elements_of(result));
}

// Each row's labels end at its first -1, and each should beat every other class by 1.
struct Multilabel {
  const double* scores;
  const int64_t* labels;
  int64_t rows;
  int64_t classes;
  FaultSink fault;
  // How often each class is listed. It starts as zeros.
  unsigned* listings;
  // Either the first two or the last are null.
  Elements losses;
  Elements is_target;
  Elements slopes;
};

// How many labels the row lists: none, if any is out of range.
__device__ int64_t count_labels(const Multilabel& call, const int64_t* labels) {
  int64_t end = call.classes;
  for (int64_t i = threadIdx.x; i < call.classes; i += blockDim.x) {
    if (labels[i] == -1) end = std::min(end, i);
    if (labels[i] >= -1 && labels[i] < call.classes) continue;
    report_fault(call.fault, labels[i], call.classes);
    end = 0;
  }
  return block_reduce(end, [](int64_t a, int64_t b) { return std::min(a, b); });
}

// A block takes each row, and a thread each class.
__global__ void measure_margins(const Multilabel call) {
  const auto classes = static_cast<double>(call.classes);
  for (int64_t row = blockIdx.x; row < call.rows; row += gridDim.x) {
    const int64_t start = row * call.classes;
    const double* const scores = call.scores + start;
    const int64_t* const labels = call.labels + start;
    unsigned* const listings = call.listings + start;
    const int64_t listed = count_labels(call, labels);
    for (int64_t i = threadIdx.x; i < listed; i += blockDim.x) atomicAdd(listings + labels[i], 1U);
    __syncthreads();

    double loss = 0;
    for (int64_t own = threadIdx.x; own < call.classes; own += blockDim.x) {
      double slope = 0;
      if (listings[own] == 0) {
#pragma unroll 1
        for (int64_t i = 0; i < listed; ++i) {
          const double shortfall = 1 - scores[labels[i]] + scores[own];
          loss += shortfall > 0 ? shortfall : 0;
          slope += shortfall > 0 ? 1 : 0;
        }
      } else if (call.slopes.data != nullptr) {
#pragma unroll 1
        for (int64_t other = 0; other < call.classes; ++other) {
          if (listings[other] == 0 && 1 - scores[own] + scores[other] > 0) slope -= listings[own];
        }
      }
      write_element(call.is_target, start + own, listings[own] != 0 ? 1.0 : 0.0);
      write_element(call.slopes, start + own, slope / classes);
    }
    loss = block_sum(loss);
    if (threadIdx.x == 0) write_element(call.losses, row, loss / classes);
  }
}

// `call` comes with its results.
void run_multilabel(Multilabel call, const TensorBase& self, const TensorBase& target) {
  const StagedInput scores(self, kDouble), labels(target);
  const Scratch listings(self.numel() * sizeof(unsigned));
  fill_bytes(listings.data(), 0, listings.bytes());
  call.scores = scores.data<double>();
  call.labels = labels.data<int64_t>();
  call.classes = self.dim() == 0 ? 1 : self.size(-1);
  call.rows = self.numel() / call.classes;
  call.fault = label_fault(FaultKind::Error);
  call.listings = listings.as<unsigned>();
  const int threads = std::max(power_of_two_for(call.classes, kBlockThreads), kWarpSize);
  launch(measure_margins, block_stride_geometry(call.rows, threads), call);
}

void multilabel_margins(const TensorBase& self, const TensorBase& target, const TensorBase& losses,
                        const TensorBase& is_target) {
  run_multilabel({.losses = elements_of(losses), .is_target = elements_of(is_target)}, self,
                 target);
}

void multilabel_margin_slopes(const TensorBase& self, const TensorBase& target,
                              const TensorBase& result) {
  run_multilabel({.slopes = elements_of(result)}, self, target);
}

}  // namespace

void register_class_loss_kernels() {
  kernels::_nll_terms.set(kCUDA, nll_terms);
  kernels::_nll_terms_backward.set(kCUDA, nll_terms_backward);
  kernels::_multilabel_margins.set(kCUDA, multilabel_margins);
  kernels::_multilabel_margin_slopes.set(kCUDA, multilabel_margin_slopes);
}

}  // namespace rush::cuda_backend
