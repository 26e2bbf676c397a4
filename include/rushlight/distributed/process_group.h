#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <rushlight/detail/durations.h>
#include <rushlight/error.h>

namespace rush::distributed {
namespace detail {
class Group;
struct GroupAccess;
}  // namespace detail

/// Another rank is dead or stuck, or disagrees with this one.
class DistError : public Error {
 public:
  using Error::Error;
};

struct InitOptions {
  /// The fake group needs these two. A real one takes them from the launcher, and checks them.
  std::optional<int> rank;
  std::optional<int> world_size;
  /// How long a rank waits for the others.
  std::chrono::milliseconds timeout = std::chrono::minutes(10);
  /// Whether the ranks compare each collective's name, dtype and sizes before they run it.
  /// `TORCH_DISTRIBUTED_DEBUG=DETAIL` turns this on too.
  bool check_collectives = false;
};

/// Joins the job that `mpirun` or `srun` started. With "mpi", or "nccl", which means the same, CPU
/// tensors travel by MPI and CUDA tensors by NCCL. With "fake" this process stands for one rank of
/// any number, and nothing travels.
void init_process_group(const std::string& backend = "mpi", const InitOptions& options = {});
/// Waits for the collectives under way, and ends all groups. The process's exit does so too.
void destroy_process_group();
bool is_initialized();
/// Whether the back end's library is installed.
bool is_mpi_available();
bool is_nccl_available();
std::string get_backend();

/// A handle to some of the job's ranks. Only `world` and `new_group` give one that works.
class ProcessGroup {
 public:
  explicit ProcessGroup(int rank = 0, int size = 1) : rank_(rank), size_(size) {}

  /// Both are -1 if this process is no member.
  int rank() const { return rank_; }
  int size() const { return size_; }
  bool operator==(const ProcessGroup&) const = default;

 private:
  friend struct detail::GroupAccess;
  std::shared_ptr<detail::Group> group_;
  int rank_;
  int size_;
};

/// None stands for the world.
using OptionalGroup = std::optional<ProcessGroup>;

ProcessGroup world();
/// Every rank of the world calls it with the same ranks, member or not. They are sorted.
ProcessGroup new_group(std::vector<int> ranks);

int get_rank(const OptionalGroup& group = {});
int get_world_size(const OptionalGroup& group = {});
/// This rank's place among those of its host, and so the index of its GPU.
int get_local_rank();
std::vector<int> get_process_group_ranks(const OptionalGroup& group);
int get_group_rank(const ProcessGroup& group, int global_rank);
int get_global_rank(const ProcessGroup& group, int group_rank);

}  // namespace rush::distributed
