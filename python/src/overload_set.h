#pragma once

#include <string>
#include <vector>

#include "call_arguments.h"
#include "dispatch/operator.h"

namespace rush::python {

/// How a call's arguments are matched to a schema. Each stands for something in PyTorch.
enum class Convention {
  /// `torch.ops.aten.add.Tensor`.
  Overload,
  /// `torch.ops.aten.add`, which picks an overload.
  Packet,
  /// `torch.add`: also `out=`, `input=`, sizes as separate arguments, and named results.
  Function,
  /// `x.add`: the first argument is the schema's `self`.
  Method,
  /// `x + y`: gives `NotImplemented` if no overload fits.
  Operator,
  /// `y + x`, called on `x`.
  Reflected,
};

/// Those of "aten::add", built in or not. Internal operators have none.
std::vector<const Operator*> overloads_of(std::string_view name);

/// The overloads of one operator, called from Python.
class OverloadSet {
 public:
  /// `name` is "aten::add", or "aten::add.Tensor" for `Convention::Overload`.
  OverloadSet(std::string_view name, Convention convention);

  bool is_operator() const { return convention_ >= Convention::Operator; }
  nb::object call(const CallArguments& arguments);

 private:
  std::vector<const Operator*> find_overloads() const;
  nb::object call_best(const std::vector<const Operator*>& overloads,
                       const CallArguments& arguments) const;

  std::string name_;
  Convention convention_;
  /// Found on the first call. It stays empty for a custom operator, which may be defined again.
  std::vector<const Operator*> built_in_;
  bool takes_numbers_as_tensors_;
};

}  // namespace rush::python
