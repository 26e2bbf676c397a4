#pragma once

#include <rushlight/detail/function_ref.h>
#include <rushlight/distributed/process_group.h>
#include <rushlight/distributed/wrapper.h>

namespace rush::distributed {

struct DataParallelOptions {
  OptionalGroup group;
  /// Gradients travel in buckets of about this many MiB.
  double bucket_cap_mb = 4;
  /// Whether each `forward` in training starts by copying the first rank's buffers to the others.
  bool broadcast_buffers = true;
};

/// While it lives, backward passes add to this rank's gradients alone. The first pass after it
/// averages the totals.
class [[nodiscard]] NoSyncGuard {
 public:
  explicit NoSyncGuard(bool& syncs) : syncs_(syncs), synced_before_(std::exchange(syncs, false)) {}
  NoSyncGuard(const NoSyncGuard&) = delete;
  NoSyncGuard& operator=(const NoSyncGuard&) = delete;
  ~NoSyncGuard() { syncs_ = synced_before_; }

 private:
  bool& syncs_;
  bool synced_before_;
};

namespace detail {

class Reducer;

class DataParallel : public Wrapper {
 public:
  NoSyncGuard no_sync();

 protected:
  DataParallel(std::shared_ptr<nn::Module> module, const DataParallelOptions& options);
  void around_forward(rush::detail::FunctionRef<void()> forward);

 private:
  std::shared_ptr<Reducer> reducer_;
  bool broadcasts_buffers_;
};

}  // namespace detail

template <class Impl>
using DistributedDataParallel = nn::ModuleHolder<detail::Wrapping<Impl, detail::DataParallel>>;

/// Gives every rank the first one's parameters and buffers. While the result lives, each backward
/// pass leaves the mean of all ranks' gradients in the parameters.
template <class Impl>
DistributedDataParallel<Impl> data_parallel(std::shared_ptr<Impl> module,
                                            const DataParallelOptions& options = {}) {
  return DistributedDataParallel<Impl>(std::move(module), options);
}
template <class Impl>
DistributedDataParallel<Impl> data_parallel(const nn::ModuleHolder<Impl>& module,
                                            const DataParallelOptions& options = {}) {
  return data_parallel(module.ptr(), options);
}

}  // namespace rush::distributed
