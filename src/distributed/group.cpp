#include "distributed/group.h"

#include <algorithm>
#include <chrono>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/cuda.h>

#include "core/check.h"
#include "distributed/agreement.h"
#include "distributed/fake_transport.h"
#include "distributed/progress.h"
#include "distributed/traffic.h"
#include "distributed/transport_libraries.h"
#include "distributed/waiting.h"

namespace rush::distributed {

bool Work::is_completed() const { return progress_ == nullptr || progress_->is_completed(); }

void Work::wait() const {
  if (progress_ != nullptr) progress_->wait();
}

int Work::source_rank() const {
  wait();
  return progress_ != nullptr ? progress_->source_rank() : -1;
}

namespace detail {
namespace {

class QueuedCall final : public Progress {
 public:
  explicit QueuedCall(std::shared_future<void> result) : result_(std::move(result)) {}

  bool is_completed() override {
    return result_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }
  void wait() override { result_.get(); }

 private:
  const std::shared_future<void> result_;
};

// Has `job` run beside the caller's stream, after what that has been given so far.
std::function<void()> on_side_stream(Device device, std::function<void()> job) {
  const auto ready = std::make_shared<cuda::CUDAEvent>();
  ready->record(cuda::getCurrentCUDAStream(device.index()));
  return [device, ready, job = std::move(job)] {
    // Each stream has its own cache of memory, so a queue's thread keeps to one.
    thread_local const auto stream =
        cuda::getStreamFromPool(/*is_high_priority=*/true, device.index());
    const cuda::CUDAStreamGuard guard(stream);
    ready->block(stream);
    job();
    stream.synchronize();
  };
}

}  // namespace

Group::Group(std::vector<int> ranks, std::unique_ptr<HostTransport> host, GroupSettings settings)
    : ranks_(std::move(ranks)),
      rank_(host != nullptr ? host->rank() : -1),
      settings_(settings),
      host_(std::move(host)) {}

Group::~Group() { close(); }

int Group::place_of(int global_rank, const char* role) const {
  const auto found = std::lower_bound(ranks_.begin(), ranks_.end(), global_rank);
  if (found == ranks_.end() || *found != global_rank) {
    fail<ValueError>("{} is {}, but the group has the ranks {}", role, global_rank,
                     list_ranks(ranks_));
  }
  return static_cast<int>(found - ranks_.begin());
}

Work Group::submit(const char* name, Call call, bool is_async) {
  count_traffic(call.bytes_sent, call.bytes_received);
  if (!is_async || settings_.is_fake) {
    queue_->run_now([&] { run(name, call); });
    return {};
  }
  const Device device = call.device;
  std::function<void()> job = [this, name, call = std::move(call)] { run(name, call); };
  if (device.is_cuda()) job = on_side_stream(device, std::move(job));
  return Work(std::make_shared<QueuedCall>(queue_->run_later(std::move(job))));
}

void Group::run(const char* name, const Call& call) try {
  check_job_is_sound();
  const InferenceMode writes_anything;
  if (settings_.checks_collectives && !settings_.is_fake) {
    check_same_call(*this, name + ('(' + call.signature() + ')'));
  }
  Staging staging(call.device);
  if (call.device.is_meta()) {
    FakeTransport nothing_travels(rank_, size());
    call.run(nothing_travels, staging);
  } else {
    call.run(transport_for(call.device), staging);
  }
  staging.finish();
} catch (Error& error) {
  error.set_operator(name);
  throw;
}

Transport& Group::transport_for(Device device) {
  if (device.is_cpu() || settings_.is_fake) return *host_;
  check<NotImplementedError>(device.is_cuda(), "tensors on {} cannot travel. Move them to the CPU.",
                             device);
  if (on_gpu_ == nullptr) {
    on_gpu_ = open_nccl(*host_, device.index(), settings_.timeout);
    gpu_ = device;
  }
  check<ValueError>(device == gpu_, "a rank keeps to one GPU, which is {}, but a tensor is on {}",
                    gpu_, device);
  return *on_gpu_;
}

void Group::watch(Work message) {
  const std::lock_guard lock(messages_mutex_);
  // Asking all of them each time would make many messages take quadratic time.
  if (messages_.size() == messages_.capacity()) {
    std::erase_if(messages_, [](const Work& each) { return each.is_completed(); });
  }
  messages_.push_back(std::move(message));
}

void Group::close() noexcept {
  if (std::exchange(is_closed_, true)) return;
  queue_.reset();
  for (const Work& message : std::exchange(messages_, {})) {
    try {
      message.wait();
    } catch (const Error& error) {
      mark_job_failed(error.msg());
    }
  }
  on_gpu_.reset();
  // A late message may yet arrive in its memory.
  if (has_job_failed()) static_cast<void>(host_.release());
  host_.reset();
}

ProcessGroup GroupAccess::handle_of(std::shared_ptr<Group> group) {
  ProcessGroup handle(group->rank(), group->is_member() ? group->size() : -1);
  handle.group_ = std::move(group);
  return handle;
}

}  // namespace detail
}  // namespace rush::distributed
