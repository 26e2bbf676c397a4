#pragma once

#include <functional>
#include <mutex>

#include <rushlight/distributed/usage.h>

#include "distributed/job_queue.h"
#include "distributed/staging.h"
#include "distributed/transport.h"

namespace rush::distributed::detail {

struct GroupSettings {
  Timeout timeout;
  bool checks_collectives;
  bool is_fake;
};

/// A collective whose arguments have been checked.
struct Call {
  Device device = kCPU;
  /// What the members must agree on, besides the name. Only checking mode asks.
  std::function<std::string()> signature;
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;
  std::function<void(Transport&, Staging&)> run;
};

/// What a `ProcessGroup` refers to.
class Group {
 public:
  /// `ranks` are those of the world. `host` is null if this process is none of them.
  Group(std::vector<int> ranks, std::unique_ptr<HostTransport> host, GroupSettings settings);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  bool is_member() const { return rank_ >= 0; }
  int rank() const { return rank_; }
  int size() const { return static_cast<int>(ranks_.size()); }
  const std::vector<int>& ranks() const { return ranks_; }
  /// From a rank of the world to one of the group. `role` names the argument, for the error.
  int place_of(int global_rank, const char* role) const;
  const GroupSettings& settings() const { return settings_; }
  HostTransport& host() const { return *host_; }

  /// `name` is a literal.
  Work submit(const char* name, Call call, bool is_async);
  /// Keeps a send or a receive alive until it is done, whatever becomes of the caller's handle.
  void watch(Work message);

  /// Finishes what is under way, and lets go of the transports.
  void close() noexcept;
  bool is_closed() const { return is_closed_; }

 private:
  void run(const char* name, const Call& call);
  Transport& transport_for(Device device);

  std::vector<int> ranks_;
  int rank_;
  GroupSettings settings_;
  std::unique_ptr<HostTransport> host_;
  /// Made by the first collective on a GPU.
  std::unique_ptr<Transport> on_gpu_;
  Device gpu_ = kCPU;
  std::optional<JobQueue> queue_{std::in_place};
  std::mutex messages_mutex_;
  std::vector<Work> messages_;
  bool is_closed_ = false;
};

struct GroupAccess {
  static const std::shared_ptr<Group>& group_of(const ProcessGroup& handle) {
    return handle.group_;
  }
  static ProcessGroup handle_of(std::shared_ptr<Group> group);
};

}  // namespace rush::distributed::detail
