#pragma once

#include <map>

#include "backends/vulkan/primitives/term.h"

namespace rush::vulkan_backend {

/// Where the results of steps are, for those that have been computed.
using StoredSteps = std::map<const Term::Node*, View>;

/// The steps of one pointwise dispatch, which all have the same arithmetic.
class StepProgram {
 public:
  StepProgram(Arithmetic arithmetic, const StoredSteps& stored)
      : arithmetic_(arithmetic), stored_(stored) {}

  /// Adds `step` as a result, with what it needs.
  void add_result(const Term::Node& step);

  /// Whether the shader can hold all that.
  bool fits() const;
  size_t step_count() const { return steps_.size(); }
  /// Those that its inputs broadcast to.
  DimVector sizes() const;

  /// `targets` have equal sizes, and one is for each result.
  void run(ArrayRef<View> targets) const;

 private:
  // An input or a step by its index, or a constant.
  struct Source {
    enum class Kind { Input, Step, Constant } kind;
    size_t index = 0;
  };
  struct Step {
    const Term::Node* node;
    std::vector<Source> sources;
  };

  Source source_of(const Term::Node& node);
  Source input_for(const View& view);
  void run_lines(const std::vector<View>& operands) const;
  int32_t encoded(const Step& step) const;

  Arithmetic arithmetic_;
  const StoredSteps& stored_;
  std::vector<View> inputs_;
  std::vector<Step> steps_;
  std::vector<size_t> results_;
};

}  // namespace rush::vulkan_backend
