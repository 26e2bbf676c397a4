// Sends and receives. They go through the host, even from a GPU, since NCCL has no tags and would
// make them wait for each other.

#include <rushlight/autograd/grad_mode.h>

#include "core/check.h"
#include "distributed/progress.h"
#include "distributed/traffic.h"
#include "distributed/waiting.h"
#include "distributed/world.h"

namespace rush::distributed {

using namespace detail;

namespace {

// The least that MPI promises.
constexpr int kLargestTag = 32767;

struct Envelope {
  const char* name;
  bool is_receive;
  /// Of the world.
  std::optional<int> peer;
};

class MessageInFlight final : public Progress {
 public:
  MessageInFlight(const Envelope& envelope, const Tensor& tensor, int tag, const Group& group)
      : envelope_(envelope), ranks_(group.ranks()), timeout_(group.settings().timeout) {
    std::optional<int> place;
    if (envelope.peer) place = group.place_of(*envelope.peer, envelope.is_receive ? "src" : "dst");
    if (tensor.is_meta()) return;
    const InferenceMode writes_anything;
    transfer_ = envelope.is_receive
                    ? group.host().start_receive(staging_.write(tensor), place, tag)
                    : group.host().start_send(staging_.read(tensor), place.value_or(0), tag);
  }

  bool is_completed() override try {
    const std::lock_guard lock(mutex_);
    if (transfer_ == nullptr) return true;
    check_job_is_sound();
    if (!transfer_->is_done()) return false;
    if (envelope_.is_receive) envelope_.peer = ranks_[transfer_->sender()];
    transfer_.reset();
    const InferenceMode writes_anything;
    staging_.finish();
    return true;
  } catch (Error& error) {
    error.set_operator(envelope_.name);
    throw;
  }

  void wait() override try {
    wait_until([this] { return is_completed(); }, timeout_,
               [this] {
                 return envelope_.peer ? format_message("rank {}", *envelope_.peer) : "any rank";
               });
  } catch (Error& error) {
    error.set_operator(envelope_.name);
    throw;
  }

  int source_rank() const override {
    return envelope_.is_receive ? envelope_.peer.value_or(-1) : -1;
  }

 private:
  Envelope envelope_;
  const std::vector<int> ranks_;
  const Timeout timeout_;
  std::mutex mutex_;
  Staging staging_{kCPU};
  /// Null once it is done.
  std::unique_ptr<Transfer> transfer_;
};

Work start(const Envelope& envelope, const Tensor& tensor, const MessageOptions& options) try {
  const std::shared_ptr<Group> group = usable_group(own_group(options.group));
  check_job_is_sound();
  envelope.is_receive ? announce_write(tensor) : check_readable(tensor);
  check<ValueError>(0 <= options.tag && options.tag <= kLargestTag,
                    "the tag must be from 0 to {}, but is {}", kLargestTag, options.tag);
  Work work(std::make_shared<MessageInFlight>(envelope, tensor, options.tag, *group));
  count_traffic(envelope.is_receive ? 0 : tensor.nbytes(),
                envelope.is_receive ? tensor.nbytes() : 0);
  group->watch(work);
  return work;
} catch (Error& error) {
  error.set_operator(envelope.name);
  throw;
}

}  // namespace

void send(const Tensor& tensor, int dst, const MessageOptions& options) {
  start({"send", false, dst}, tensor, options).wait();
}

Work isend(const Tensor& tensor, int dst, const MessageOptions& options) {
  return start({"isend", false, dst}, tensor, options);
}

int recv(const Tensor& tensor, std::optional<int> src, const MessageOptions& options) {
  return start({"recv", true, src}, tensor, options).source_rank();
}

Work irecv(const Tensor& tensor, std::optional<int> src, const MessageOptions& options) {
  return start({"irecv", true, src}, tensor, options);
}

}  // namespace rush::distributed
