#pragma once

#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/plan.h"

namespace rush {

/// All that `specialise` sees of its inputs.
using PlanKey = std::vector<int64_t>;
PlanKey plan_key(const Stack& inputs, const std::vector<bool>& is_anchored = {});

/// The plans that no run is using. A run takes one out and puts it back, so concurrent runs of one
/// shape each have their own. Past the limit, those unused for longest are dropped.
class PlanCache {
 public:
  explicit PlanCache(size_t byte_limit) : byte_limit_(byte_limit) {}

  std::optional<Plan> take(const PlanKey& key);
  void put(PlanKey key, Plan plan);

 private:
  struct Entry;
  using Index = std::multimap<PlanKey, std::list<Entry>::iterator>;
  struct Entry {
    Plan plan;
    size_t bytes;
    Index::iterator in_index;
  };

  Plan remove(std::list<Entry>::iterator entry);

  std::mutex mutex_;
  // The most recently used is first.
  std::list<Entry> entries_;
  Index index_;
  size_t bytes_ = 0;
  size_t byte_limit_;
};

}  // namespace rush
