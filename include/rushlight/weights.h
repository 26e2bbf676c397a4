#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <rushlight/scalar_type.h>

namespace rush {

/// A tensor that an archive brings with its model.
struct WeightInfo {
  enum class Role : int8_t { Parameter, Buffer, Constant };

  /// As in the state dict: "encoder.layer.0.output.dense.weight".
  std::string name;
  Role role = Role::Parameter;
  ScalarType dtype = ScalarType::Undefined;
  std::vector<int64_t> sizes;
  /// True for parameters and persistent buffers.
  bool in_state_dict = false;
};

/// Runs use a model's active set of weights. The inactive one is for preparing the next.
enum class WeightSet : int8_t { Active, Inactive };

struct UpdateOptions {
  WeightSet set = WeightSet::Active;
  /// Lets the model use the tensors where they are, in place of copies. It never writes to them.
  /// Do not write to them either while a set holds them: a weight that is used as it is would
  /// follow, and one that was folded or packed would not.
  bool borrow = false;
  /// Refuses an update that leaves out part of the state dict.
  bool require_all = false;
};

}  // namespace rush
