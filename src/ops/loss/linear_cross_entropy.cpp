// The cross entropy of a linear layer's logits, a few rows at a time. Whatever `acc_policy` says,
// all sums are in `acc_dtype`, or in float32 if that is narrower.

#include <algorithm>

#include <rushlight/ops/cat.h>
#include <rushlight/ops/cross_entropy_loss.h>
#include <rushlight/ops/linear.h>
#include <rushlight/ops/where.h>
#include <rushlight/ops/zeros_like.h>
#include <rushlight/tensor_operators.h>

#include "ops/loss/reduction.h"

namespace rush::composite {
namespace {

// In the dtype of the arithmetic.
struct Classifier {
  Tensor matrix;
  Tensor bias;
  Tensor class_weights;
  int64_t ignore_index;

  Tensor losses(const Tensor& logits, const Tensor& target) const {
    const bool is_soft = target.is_floating_point();
    return cross_entropy_loss(logits, is_soft ? target.to(logits.dtype()) : target, class_weights,
                              static_cast<int64_t>(LossReduction::None),
                              is_soft ? -1 : ignore_index);
  }

  // For a target of classes.
  Tensor row_weights(const Tensor& target) const {
    const Tensor is_kept = target != ignore_index;
    return where(is_kept, class_weights.index_select(0, where(is_kept, target, 0)), 0);
  }

  // Of the sum of the losses, by the logits.
  Tensor gradient(const Tensor& logits, const Tensor& target) const {
    const Tensor wanted =
        target.is_floating_point()
            ? target * class_weights
            : zeros_like(logits).scatter(1, where(target != ignore_index, target, 0).unsqueeze(1),
                                         row_weights(target).unsqueeze(1));
    return logits.softmax(1) * wanted.sum({1}, true) - wanted;
  }
};

Classifier widened_classifier(const Tensor& matrix, const Tensor& bias, const Tensor& class_weights,
                              int64_t ignore_index, ScalarType acc_dtype) {
  check(matrix.dim() == 2 && matrix.is_floating_point(),
        "linear_weight must be a floating-point matrix, but is {} of sizes {}", matrix.dtype(),
        matrix.sizes());
  const Tensor wide = matrix.to(compute_dtype(promoteTypes(matrix.dtype(), acc_dtype)));
  return {wide, bias.defined() ? bias.type_as(wide) : Tensor(),
          class_weights.defined() ? class_weights.type_as(wide) : wide.new_ones(wide.size(0)),
          ignore_index};
}

// Calls `body(rows, logits, target)` for each chunk, and at least once.
template <class Body>
void for_each_chunk(const Classifier& classifier, const Tensor& input, const Tensor& target,
                    int64_t chunk_size, Body body) {
  check(input.dim() == 2 && target.size(0) == input.size(0),
        "expected an input of [batch, features] and a target for each row, but got sizes {} and {}",
        input.sizes(), target.sizes());
  const std::vector<Tensor> inputs = input.split(std::max<int64_t>(chunk_size, 1));
  const std::vector<Tensor> targets = target.split(std::max<int64_t>(chunk_size, 1));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor rows = inputs[i].type_as(classifier.matrix);
    body(rows, linear(rows, classifier.matrix, classifier.bias), targets[i]);
  }
}

}  // namespace

Tensor torch_nn__linear_cross_entropy_batch_chunked_no_reduction(
    const Tensor& input, const Tensor& linear_weight, const Tensor& target,
    const Tensor& linear_bias, const Tensor& weight, int64_t ignore_index, int64_t batch_chunk_size,
    std::string_view /*acc_policy*/, ScalarType acc_dtype) {
  const Classifier classifier =
      widened_classifier(linear_weight, linear_bias, weight, ignore_index, acc_dtype);
  std::vector<Tensor> losses;
  for_each_chunk(classifier, input, target, batch_chunk_size,
                 [&](const Tensor& /*rows*/, const Tensor& logits, const Tensor& wanted) {
                   losses.push_back(classifier.losses(logits, wanted));
                 });
  return cat(losses).type_as(input);
}

// The gradients that are not asked for are empty.
std::tuple<Tensor, Tensor, Tensor, Tensor> torch_nn__linear_cross_entropy_batch_chunked(
    const Tensor& input, const Tensor& linear_weight, const Tensor& target,
    const Tensor& linear_bias, const Tensor& weight, std::string_view reduction,
    int64_t ignore_index, double label_smoothing, int64_t batch_chunk_size,
    std::string_view /*acc_policy*/, ScalarType acc_dtype, bool /*allow_retain_graph*/,
    bool compute_input_grad, bool compute_linear_weight_grad, bool compute_linear_bias_grad) {
  check<NotImplementedError>(
      (reduction == "mean" || reduction == "sum") && label_smoothing == 0,
      "chunks need a reduction of \"mean\" or \"sum\", and no smoothing. Use cross_entropy_loss");
  const Classifier classifier =
      widened_classifier(linear_weight, linear_bias, weight, ignore_index, acc_dtype);
  const Tensor& matrix = classifier.matrix;
  Tensor loss = matrix.new_zeros({});
  std::vector<Tensor> by_input;
  Tensor by_matrix =
      matrix.new_zeros(compute_linear_weight_grad ? DimVector(matrix.sizes()) : DimVector{0, 0});
  Tensor by_bias = matrix.new_zeros(compute_linear_bias_grad ? matrix.size(0) : 0);
  for_each_chunk(
      classifier, input, target, batch_chunk_size,
      [&](const Tensor& rows, const Tensor& logits, const Tensor& wanted) {
        loss += classifier.losses(logits, wanted).sum();
        if (!compute_input_grad && !compute_linear_weight_grad && !compute_linear_bias_grad) return;
        const Tensor gradient = classifier.gradient(logits, wanted);
        if (compute_input_grad) by_input.push_back(gradient.mm(matrix));
        if (compute_linear_weight_grad) by_matrix.addmm_(gradient.t(), rows);
        if (compute_linear_bias_grad) by_bias += gradient.sum({0});
      });

  const bool is_mean = reduction == "mean";
  const Tensor divisor = is_mean && !target.is_floating_point()
                             ? classifier.row_weights(target).sum()
                             : matrix.new_full({}, is_mean ? input.size(0) : 1);
  const auto finished = [&](const Tensor& sum) { return (sum / divisor).type_as(input); };
  return {finished(loss), finished(compute_input_grad ? cat(by_input) : matrix.new_zeros({0, 0})),
          finished(by_matrix), finished(by_bias)};
}

}  // namespace rush::composite
