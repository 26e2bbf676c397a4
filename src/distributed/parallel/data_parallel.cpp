#include <rushlight/distributed/data_parallel.h>

#include <algorithm>
#include <map>
#include <numeric>

#include <rushlight/autograd/backward.h>
#include <rushlight/autograd/grad_mode.h>
#include <rushlight/from_data.h>

#include "autograd/engine.h"
#include "core/check.h"
#include "distributed/parallel/gradient_buckets.h"
#include "distributed/parallel/replication.h"
#include "distributed/world.h"

namespace rush::distributed::detail {

/// Watches the parameters' gradients.
class Reducer {
 public:
  Reducer(std::vector<Tensor> parameters, const DataParallelOptions& options)
      : group(own_group(options.group)),
        parameters_(std::move(parameters)),
        order_(parameters_.size()) {
    check<ValueError>(options.bucket_cap_mb > 0, "bucket_cap_mb must be positive, but is {}",
                      options.bucket_cap_mb);
    bucket_bytes_ = static_cast<size_t>(std::min(options.bucket_cap_mb, 1e6) * (1 << 20));
    // Buckets leave at moments that differ between ranks, among the model's own collectives.
    buckets_group_ = duplicate_group(group);
    std::iota(order_.rbegin(), order_.rend(), 0);
  }
  Reducer(const Reducer&) = delete;
  Reducer& operator=(const Reducer&) = delete;
  ~Reducer() {
    for (const auto& [place, number] : hooks_) parameters_[place].remove_hook(number);
  }

  /// Those that were frozen before may not be now.
  void watch_trained_parameters() {
    for (int64_t place = 0; place < std::ssize(parameters_); ++place) {
      if (!parameters_[place].requires_grad() || hooks_.contains(place)) continue;
      hooks_[place] = autograd::register_post_accumulate_grad_hook(
          parameters_[place], [this, place](const Tensor&) { on_gradient(place); });
    }
  }

  const ProcessGroup group;
  bool syncs = true;

 private:
  void on_gradient(int64_t place) {
    if (!syncs) return;
    std::shared_ptr<GradientBuckets> buckets = buckets_.lock();
    if (buckets == nullptr) {
      buckets_ = buckets =
          std::make_shared<GradientBuckets>(parameters_, order_, bucket_bytes_, buckets_group_);
      autograd::call_after_backward([this, buckets] {
        buckets->finish();
        if (!std::exchange(has_learnt_order_, true)) learn_order(buckets->arrivals());
      });
    }
    buckets->add(place);
  }

  // Until the first pass, the order was a guess. That of the first rank counts.
  void learn_order(const std::vector<int64_t>& arrivals) {
    std::vector<int64_t> turns(order_.size(), std::ssize(arrivals));
    for (int64_t turn = 0; turn < std::ssize(arrivals); ++turn) turns[arrivals[turn]] = turn;
    const Tensor shared = tensor(turns, kLong);
    broadcast(shared, get_global_rank(group, 0), {buckets_group_});
    const int64_t* const turn_of = shared.data_ptr<int64_t>();
    std::stable_sort(order_.begin(), order_.end(),
                     [&](int64_t a, int64_t b) { return turn_of[a] < turn_of[b]; });
  }

  std::vector<Tensor> parameters_;
  std::map<int64_t, unsigned> hooks_;
  size_t bucket_bytes_ = 0;
  ProcessGroup buckets_group_;
  std::vector<int64_t> order_;
  bool has_learnt_order_ = false;
  /// The backward pass owns them, so they go with it even if it throws.
  std::weak_ptr<GradientBuckets> buckets_;
};

DataParallel::DataParallel(std::shared_ptr<nn::Module> module,
                           const DataParallelOptions& options) try
    : Wrapper(std::move(module)),
      reducer_(std::make_shared<Reducer>(parameters(), options)),
      broadcasts_buffers_(options.broadcast_buffers) {
  for (const std::vector<Tensor>& tensors : {parameters(), buffers()}) {
    check_same_tensors(tensors, reducer_->group);
    copy_from_first_rank(tensors, reducer_->group);
  }
  reducer_->watch_trained_parameters();
} catch (Error& error) {
  error.add_context("data_parallel");
}

NoSyncGuard DataParallel::no_sync() { return NoSyncGuard(reducer_->syncs); }

void DataParallel::around_forward(rush::detail::FunctionRef<void()> forward) {
  // One rank may evaluate by itself, and ranks may accumulate different numbers of batches.
  if (GradMode::is_enabled()) {
    reducer_->watch_trained_parameters();
    if (broadcasts_buffers_ && is_training() && reducer_->syncs) {
      copy_from_first_rank(buffers(), reducer_->group);
    }
  }
  forward();
}

}  // namespace rush::distributed::detail
