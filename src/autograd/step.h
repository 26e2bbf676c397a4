#pragma once

#include <atomic>
#include <mutex>

#include <rushlight/autograd/node.h>
#include <rushlight/tensor.h>

namespace rush::autograd {

class Hooks;

/// An undefined gradient is one that nothing has contributed to.
using Gradients = std::vector<Tensor>;
/// For each edge of a step, whether this backward pass has a use for its gradient.
using Wanted = std::vector<bool>;

/// What the gradient of a tensor must look like.
struct GradientSpec {
  DimVector sizes;
  /// None takes any.
  std::optional<ScalarType> dtype;
  Device device;

  static GradientSpec of(const TensorBase& tensor) {
    return {tensor.sizes(), tensor.dtype(), tensor.device()};
  }
};

/// Sums `gradient` over the dimensions that were broadcast, and casts and moves it to fit `spec`.
Tensor fit_gradient(Tensor gradient, const GradientSpec& spec);

/// A `Node` with all that the engine needs. Every node is one.
class Step : public Node, public std::enable_shared_from_this<Step> {
 public:
  explicit Step(std::vector<Edge> edges);
  ~Step() override;

  /// From a gradient for each forward result to one for each edge. The caller holds `mutex()`.
  virtual Gradients apply(Gradients gradients, const Wanted& wanted) = 0;
  /// Frees the tensors that `apply` needs.
  virtual void release_saved() {}

  /// Declares the next forward result, and returns the edge that its gradient comes along.
  Edge add_result(const TensorBase& result);
  virtual size_t result_count() const { return results_.size(); }
  virtual GradientSpec expected(uint32_t result) const { return results_[result]; }

  /// Null unless a tensor that this step made has a hook or retains its gradient.
  virtual Hooks* hooks() const { return hooks_.load(std::memory_order_acquire); }
  Hooks& ensure_hooks();

  /// Among the steps that are ready, the highest runs first: the one that was recorded last.
  virtual uint64_t priority() const { return sequence_number_; }
  std::recursive_mutex& mutex() const { return mutex_; }
  /// Where the forward call was made. Empty unless anomaly detection was on.
  std::string_view call_site() const { return call_site_ ? *call_site_ : std::string_view(); }

 private:
  uint64_t sequence_number_;
  std::vector<GradientSpec> results_;
  /// Owned.
  std::atomic<Hooks*> hooks_{nullptr};
  std::unique_ptr<const std::string> call_site_;
  mutable std::recursive_mutex mutex_;
};

inline Step& step_of(const Edge& edge) { return static_cast<Step&>(*edge.function); }

/// Drops a reference. If that frees a chain of steps, they go one by one, not by recursion.
void release(std::shared_ptr<Node>& node);

}  // namespace rush::autograd
