// Products of several matrices, grouped so that they take the fewest multiplications.

#include <limits>
#include <utility>
#include <vector>

#include <rushlight/tensor.h>

#include "core/check.h"
#include "ops/linalg/matrices.h"

namespace rush::composite {
namespace {

class Chain {
 public:
  explicit Chain(std::vector<Tensor> matrices)
      : matrices_(std::move(matrices)), runs_(matrices_.size() * matrices_.size()) {
    for (size_t extra = 1; extra < matrices_.size(); ++extra) {
      for (size_t first = 0; first + extra < matrices_.size(); ++first) plan(first, first + extra);
    }
  }

  Tensor product() { return product(0, matrices_.size() - 1); }

 private:
  // The best way to multiply some neighbours: those up to `split`, times the rest.
  struct Run {
    double cost = 0;
    size_t split = 0;
  };

  Run& run(size_t first, size_t last) { return runs_[first * matrices_.size() + last]; }

  void plan(size_t first, size_t last) {
    const auto rows = static_cast<double>(matrices_[first].size(0));
    const auto columns = static_cast<double>(matrices_[last].size(1));
    Run best{std::numeric_limits<double>::infinity(), first};
    for (size_t split = first; split < last; ++split) {
      const auto depth = static_cast<double>(matrices_[split].size(1));
      const double cost =
          run(first, split).cost + run(split + 1, last).cost + rows * depth * columns;
      // Rounding shows the grouping, so ties go as in PyTorch: to the left only among three.
      if (cost < best.cost || (cost == best.cost && matrices_.size() == 3)) best = {cost, split};
    }
    run(first, last) = best;
  }

  Tensor product(size_t first, size_t last) {
    if (first == last) return matrices_[first];
    const size_t split = run(first, last).split;
    return product(first, split).mm(product(split + 1, last));
  }

  std::vector<Tensor> matrices_;
  std::vector<Run> runs_;
};

}  // namespace

Tensor chain_matmul(TensorList matrices) {
  check(!matrices.empty(), "expected at least one matrix");
  for (const Tensor& matrix : matrices) check_rank("each factor", matrix, 2);
  return matrices.size() == 1 ? matrices[0].clone() : Chain(matrices.vec()).product();
}

Tensor linalg_multi_dot(TensorList tensors) {
  check(tensors.size() >= 2, "expected at least two tensors, but got {}", tensors.size());
  std::vector<Tensor> matrices = tensors.vec();
  if (tensors.front().dim() == 1) matrices.front() = tensors.front().unsqueeze(0);
  if (tensors.back().dim() == 1) matrices.back() = tensors.back().unsqueeze(1);
  Tensor product = chain_matmul(matrices);
  if (tensors.back().dim() == 1) product = product.squeeze(1);
  return tensors.front().dim() == 1 ? product.squeeze(0) : product;
}

}  // namespace rush::composite
