#include <algorithm>
#include <limits>

#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "internal_ops/_ctc_forward.h"
#include "internal_ops/_integer_list.h"
#include "internal_ops/_integer_tensor.h"
#include "ops/loss/reduction.h"

namespace rush::composite {

Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, int64_t blank, int64_t reduction,
                bool zero_infinity) {
  const bool is_batch = log_probs.dim() != 2;
  // As in PyTorch, all but the probabilities may be on the CPU.
  const Device device = log_probs.device();
  const Tensor lengths = target_lengths.to(device);
  Tensor losses =
      std::get<0>(_ctc_forward(is_batch ? log_probs : log_probs.unsqueeze(1), targets.to(device),
                               input_lengths.to(device), lengths, blank, 0));
  if (zero_infinity) losses.masked_fill_(losses == std::numeric_limits<double>::infinity(), 0);
  if (loss_reduction(reduction) == LossReduction::Mean) {
    losses /= lengths.flatten().clamp_min(1);
  }
  return reduced(is_batch ? losses : losses.squeeze(0), reduction);
}

Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, IntArrayRef input_lengths,
                IntArrayRef target_lengths, int64_t blank, int64_t reduction, bool zero_infinity) {
  const Device device = log_probs.device();
  return ctc_loss(log_probs, targets, _integer_tensor(input_lengths, device),
                  _integer_tensor(target_lengths, device), blank, reduction, zero_infinity);
}

// Here `zero_infinity` matters only to the backward pass.
std::tuple<Tensor, Tensor> _ctc_loss(const Tensor& log_probs, const Tensor& targets,
                                     IntArrayRef input_lengths, IntArrayRef target_lengths,
                                     int64_t blank, bool zero_infinity) {
  // The kernel refuses a length beyond the targets.
  int64_t longest = 0;
  for (const int64_t length : target_lengths) longest = std::max(longest, length);
  const Device device = log_probs.device();
  const auto [losses, history] = _ctc_forward(
      log_probs, targets.to(device), _integer_tensor(input_lengths, device),
      _integer_tensor(target_lengths, device), blank, 2 * std::min(longest, targets.numel()) + 1);
  if (!zero_infinity || !losses.requires_grad()) return {losses, history};
  return {where(losses.isinf(), losses.detach(), losses), history};
}

std::tuple<Tensor, Tensor> _ctc_loss(const Tensor& log_probs, const Tensor& targets,
                                     const Tensor& input_lengths, const Tensor& target_lengths,
                                     int64_t blank, bool zero_infinity) {
  return _ctc_loss(log_probs, targets, _integer_list(input_lengths), _integer_list(target_lengths),
                   blank, zero_infinity);
}

}  // namespace rush::composite
