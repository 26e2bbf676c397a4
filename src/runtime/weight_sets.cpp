#include "runtime/weight_sets.h"

#include <utility>

#include "core/check.h"

namespace rush {
namespace {

constinit thread_local const WeightSets::Lease* innermost_lease = nullptr;

[[noreturn]] void fail_no_inactive_set() {
  fail<ValueError>("there is no inactive set of weights. Update that set first.");
}

}  // namespace

WeightSets::Lease::Lease(const WeightSets& sets, WeightSet which)
    : sets_(sets), outer_(innermost_lease) {
  const std::lock_guard lock(sets.mutex_);
  set_ = which == WeightSet::Active ? sets.active_ : sets.inactive_;
  if (!set_) fail_no_inactive_set();
  innermost_lease = this;
}

WeightSets::Lease::~Lease() {
  innermost_lease = outer_;
  const std::lock_guard lock(sets_.mutex_);
  set_.reset();
  sets_.lease_ended_.notify_all();
}

void WeightSets::update(WeightSet which, detail::FunctionRef<Set(const PreparedWeights&)> make) {
  const std::unique_lock turn = begin_change();
  const bool is_active = which == WeightSet::Active;
  Set set = make(!is_active && inactive_is_new_ ? *inactive_ : *active_);
  replace(is_active ? active_ : inactive_, std::move(set));
  if (!is_active) inactive_is_new_ = true;
}

void WeightSets::swap() {
  const std::unique_lock turn = begin_change();
  if (!inactive_) fail_no_inactive_set();
  inactive_is_new_ = false;
  const std::lock_guard lock(mutex_);
  active_.swap(inactive_);
}

void WeightSets::free_inactive() {
  const std::unique_lock turn = begin_change();
  inactive_is_new_ = false;
  replace(inactive_, nullptr);
}

std::unique_lock<std::mutex> WeightSets::begin_change() {
  // It would wait for itself.
  for (const Lease* lease = innermost_lease; lease != nullptr; lease = lease->outer_) {
    check(&lease->sets_ != this,
          "a model's weights cannot be changed from inside its run. Change them afterwards.");
  }
  return std::unique_lock(change_mutex_);
}

void WeightSets::replace(Shared& place, Shared set) {
  std::unique_lock lock(mutex_);
  const Shared old = std::exchange(place, std::move(set));
  lease_ended_.wait(lock, [&] { return old.use_count() <= 1; });
  // Freeing takes a while, and may call the owner of borrowed memory.
  lock.unlock();
}

}  // namespace rush
