#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include <rushlight/detail/function_ref.h>

#include "runtime/prepared_weights.h"

namespace rush {

/// A model's active and inactive weights. Runs never wait for a change to be prepared. A change
/// that drops a set waits for the runs that use it, and frees it on its own thread.
class WeightSets {
 public:
  using Set = std::unique_ptr<const PreparedWeights>;

  /// Keeps one set alive.
  class Lease {
   public:
    /// Throws if there is no such set.
    Lease(const WeightSets& sets, WeightSet which);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    const PreparedWeights& operator*() const { return *set_; }
    const PreparedWeights* operator->() const { return set_.get(); }

   private:
    friend WeightSets;

    const WeightSets& sets_;
    std::shared_ptr<const PreparedWeights> set_;
    /// The lease that this thread took before.
    const Lease* outer_;
  };

  explicit WeightSets(Set first) : active_(std::move(first)) {}

  /// Replaces a set with what `make` makes of it. The inactive one starts from the active one,
  /// unless it has been updated since the last swap.
  void update(WeightSet which, detail::FunctionRef<Set(const PreparedWeights&)> make);
  void swap();
  void free_inactive();

 private:
  using Shared = std::shared_ptr<const PreparedWeights>;

  std::unique_lock<std::mutex> begin_change();
  void replace(Shared& place, Shared set);

  /// Changes take turns.
  std::mutex change_mutex_;
  bool inactive_is_new_ = false;

  /// Guards every copy and release of a set's pointer, so that its count of users is exact.
  mutable std::mutex mutex_;
  mutable std::condition_variable lease_ended_;
  Shared active_;
  Shared inactive_;
};

}  // namespace rush
