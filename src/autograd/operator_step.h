#pragma once

#include "autograd/derivative.h"
#include "autograd/saved_tensor.h"

namespace rush::autograd {

/// The backward pass of one call of an operator, by the formulas of its `Derivative`.
class OperatorStep final : public Step {
 public:
  /// Before the call. `derivative` is null for an operator that has none, which is an error only
  /// if a backward pass gets here.
  static std::shared_ptr<OperatorStep> begin(const Operator& op, const Derivative* derivative,
                                             const Stack& arguments);
  /// After the call, once its results have their history. It takes the arguments.
  void finish(Stack& arguments, const Stack& results);

  OperatorStep(std::vector<Edge> edges, const Operator& op, const Derivative* derivative)
      : Step(std::move(edges)), op_(op), derivative_(derivative) {}

  const Operator& op() const { return op_; }
  std::string name() const override;
  Gradients apply(Gradients gradients, const Wanted& wanted) override;
  void release_saved() override;

 private:
  friend class BackwardCall;

  struct Kept {
    size_t slot;
    SavedTensor value;
    Tensor outline;
  };

  ArrayRef<Formula> formulas() const;
  void keep_argument(size_t slot, const IValue& argument, bool is_overwritten);
  Tensor unpack(const Kept& kept, bool as_outline);

  const Operator& op_;
  const Derivative* derivative_;
  Stack arguments_;
  /// The edges of argument `i` are those from `first_edges_[i]` up to `first_edges_[i + 1]`.
  std::vector<uint32_t> first_edges_;
  Slots values_ = 0;
  Slots outlines_ = 0;
  std::vector<Kept> kept_;
  bool is_released_ = false;
};

/// Whether the call writes to its first argument and returns that, as `add_` and `copy_` do.
bool writes_self(const Schema& schema);

}  // namespace rush::autograd
