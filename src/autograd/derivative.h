#pragma once

// What the generator makes of the `*.derivatives` tables.

#include "autograd/step.h"
#include "dispatch/operator.h"

namespace rush::autograd {

class OperatorStep;

/// One bit for each argument of an operator, in the schema's order, and then one for each result.
using Slots = uint64_t;

constexpr bool contains(Slots slots, size_t slot) { return ((slots >> slot) & 1U) != 0; }

/// What a formula reads, and where it puts its gradients.
class BackwardCall {
 public:
  BackwardCall(OperatorStep& step, const Gradients& incoming, const Wanted& wanted)
      : step_(step), incoming_(incoming), wanted_(wanted), found_(wanted.size()) {}

  /// The arguments, of which only those that hold no tensor are still there.
  const IValue& operator[](size_t argument) const;
  /// A saved tensor, or its outline if that is all that the formula asked for.
  Tensor tensor(size_t slot, bool as_outline) const;
  std::vector<Tensor> tensors(size_t slot, bool as_outline) const;

  const Tensor& gradient(size_t result) const { return incoming_[result]; }
  /// Those of a list of results, with zeros for the unused ones.
  std::vector<Tensor> gradients() const;

  bool wants(size_t argument) const;
  void give(size_t argument, Tensor gradient);
  void give(size_t argument, std::vector<Tensor> gradients);

  Gradients finish() && { return std::move(found_); }

 private:
  void give_to_edge(size_t edge, Tensor gradient);

  OperatorStep& step_;
  const Gradients& incoming_;
  const Wanted& wanted_;
  Gradients found_;
};

struct Formula {
  /// The arguments whose gradients it gives.
  Slots targets;
  /// The tensors that it reads, and those that it only measures.
  Slots values;
  Slots outlines;
  void (*apply)(BackwardCall&);
};

struct Derivative {
  const Operator* op;
  /// None if the operator is not differentiable.
  ArrayRef<Formula> formulas;
  /// One bit for each result that has a gradient.
  uint32_t differentiable_results;
};

/// Those of each table. The generator defines it.
std::vector<ArrayRef<Derivative>> all_derivatives();

}  // namespace rush::autograd
