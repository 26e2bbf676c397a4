#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "dispatch/loop_fuser.h"
#include "runtime/plan_passes/walk.h"

namespace rush {

/// Steps that can share one pass over their elements.
class LoopGroup {
 public:
  struct Member {
    size_t step;
    std::unique_ptr<const Loop> loop;
    std::vector<Walk> reads;
    Walk write;
    bool is_per_row;
  };

  /// The group of this step alone, if the step can be in one.
  static std::optional<LoopGroup> of(size_t step, const Launch& launch, const LoopFuser& fuser);

  /// Takes the members of `earlier`, whose results the last member reads, or returns false. No
  /// member of either group may write what the other group used before.
  bool absorb(LoopGroup& earlier, const LoopFuser& fuser);

  /// In the order of their steps.
  const std::vector<Member>& members() const { return members_; }

  /// `is_stored` says for each member whether its result must reach memory. The outputs come in the
  /// reverse order of the members.
  LoopRun describe(const std::vector<bool>& is_stored) const;

 private:
  LoopGroup(CommonLoops loops, int64_t row_length)
      : loops_(std::move(loops)), row_length_(row_length) {}

  std::vector<Member> members_;
  CommonLoops loops_;
  /// What its reductions take, or 0.
  int64_t row_length_;
};

}  // namespace rush
