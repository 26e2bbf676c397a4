#pragma once

#include <rushlight/detail/function_ref.h>
#include <rushlight/distributed/process_group.h>
#include <rushlight/distributed/wrapper.h>

namespace rush::distributed {

struct FullyShardOptions {
  OptionalGroup group;
  /// Whether the whole parameters are freed after `forward`, and gathered again for the backward
  /// pass. Keeping them takes memory, and saves a third of the traffic.
  bool reshard_after_forward = true;
};

namespace detail {

class ShardedUnit;

class FullySharded : public Wrapper {
 protected:
  FullySharded(std::shared_ptr<nn::Module> module, const FullyShardOptions& options);
  void around_forward(rush::detail::FunctionRef<void()> forward);

 private:
  std::shared_ptr<ShardedUnit> unit_;
};

}  // namespace detail

template <class Impl>
using FullyShardedModule = nn::ModuleHolder<detail::Wrapping<Impl, detail::FullySharded>>;

/// Leaves each rank some rows of each of the first rank's parameters, apart from those of sharded
/// modules inside this one. They are whole only within the result's `forward`. A backward pass
/// leaves a rank its rows of the mean gradient, so an optimizer's state is sharded too.
template <class Impl>
FullyShardedModule<Impl> fully_shard(std::shared_ptr<Impl> module,
                                     const FullyShardOptions& options = {}) {
  return FullyShardedModule<Impl>(std::move(module), options);
}
template <class Impl>
FullyShardedModule<Impl> fully_shard(const nn::ModuleHolder<Impl>& module,
                                     const FullyShardOptions& options = {}) {
  return fully_shard(module.ptr(), options);
}

}  // namespace rush::distributed
