#include "distributed/world.h"

#include <algorithm>
#include <numeric>

#include "core/check.h"
#include "core/meta_memory.h"
#include "core/os/process.h"
#include "core/os/process_end.h"
#include "core/text.h"
#include "dispatch/layers.h"
#include "distributed/agreement.h"
#include "distributed/fake_transport.h"
#include "distributed/transport_libraries.h"
#include "distributed/waiting.h"

namespace rush::distributed {
namespace {

using detail::Group;
using detail::GroupAccess;
using detail::HostTransport;

// The list of a group's ranks takes memory, even in the fake one.
constexpr int kLargestFakeWorld = 1 << 24;

struct Groups {
  std::mutex mutex;
  std::string backend;
  std::shared_ptr<Group> world;
  /// In the order of their making, which is the same on all ranks.
  std::vector<std::weak_ptr<Group>> others;
};

// A global module may hold a group after static objects are destroyed.
Groups& groups() {
  static Groups& instance = *new Groups;
  return instance;
}

std::vector<int> first_ranks(int count) {
  std::vector<int> ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

void close_groups() {
  const std::lock_guard lock(groups().mutex);
  for (const std::weak_ptr<Group>& other : std::exchange(groups().others, {})) {
    if (const std::shared_ptr<Group> group = other.lock()) group->close();
  }
  if (const std::shared_ptr<Group> all = std::exchange(groups().world, nullptr)) all->close();
  meta_memory::set_counting(false);
}

// A rank that fails leaves MPI open, which makes the launcher end the others at once.
void leave_job(int status) {
  if (status != 0) detail::mark_job_failed("this process is exiting");
  close_groups();
  if (!detail::has_job_failed()) detail::close_mpi();
}

std::unique_ptr<HostTransport> join_job(const InitOptions& options) {
  detail::check_job_is_sound();
  std::unique_ptr<HostTransport> host = detail::open_mpi(options.timeout);
  static std::once_flag once;
  std::call_once(once, [] {
    os::call_at_exit(leave_job);
    os::DeferredTermination::allow();
  });
  // Under another launcher each process would train alone, and nobody would notice.
  const std::string_view announced = os::environment("WORLD_SIZE");
  check<ValueError>(host->size() > 1 || announced.empty() || announced == "1",
                    "WORLD_SIZE is {}, but MPI knows only this process. Start the job with mpirun "
                    "or srun.",
                    quoted(announced));
  const int rank = options.rank.value_or(host->rank());
  const int size = options.world_size.value_or(host->size());
  check<ValueError>(
      rank == host->rank() && size == host->size(),
      "this is to be rank {} of {}, but the launcher made it rank {} of {}. Start the "
      "job with mpirun or srun, and leave these options out.",
      rank, size, host->rank(), host->size());
  return host;
}

std::unique_ptr<HostTransport> pretend_job(const InitOptions& options) {
  check<ValueError>(options.world_size.has_value(), "the fake group needs a world_size");
  const int rank = options.rank.value_or(0);
  const int size = options.world_size.value_or(0);
  check<ValueError>(0 <= rank && rank < size && size <= kLargestFakeWorld,
                    "expected 0 <= rank < world_size <= {}, but got rank {} of {}",
                    kLargestFakeWorld, rank, size);
  return std::make_unique<detail::FakeTransport>(rank, size);
}

// `places` are ranks of `parent`, all of whose members call this.
ProcessGroup make_subgroup(const char* name, const ProcessGroup& parent,
                           const std::vector<int>& places) {
  Group& outer = *GroupAccess::group_of(parent);
  std::unique_ptr<HostTransport> host;
  detail::collective(name, {parent}, [&](Group&) {
    const auto run = [&](detail::Transport&, detail::Staging&) {
      outer.host().barrier();
      if (std::binary_search(places.begin(), places.end(), outer.rank())) {
        host = outer.host().subgroup(places);
      }
    };
    const auto signature = [&] {
      return rush::describe(IntArrayRef(std::vector<int64_t>(places.begin(), places.end())));
    };
    return detail::Call{.signature = signature, .run = run};
  });
  std::vector<int> ranks;
  for (const int place : places) ranks.push_back(outer.ranks()[place]);
  const auto group = std::make_shared<Group>(std::move(ranks), std::move(host), outer.settings());
  const std::lock_guard lock(groups().mutex);
  std::erase_if(groups().others, [](const auto& other) { return other.expired(); });
  groups().others.push_back(group);
  return GroupAccess::handle_of(group);
}

}  // namespace

void init_process_group(const std::string& backend, const InitOptions& options) try {
  const std::lock_guard lock(groups().mutex);
  check<ValueError>(groups().world == nullptr,
                    "it has been called already. Call destroy_process_group first.");
  const bool is_fake = backend == "fake";
  check<ValueError>(is_fake || backend == "mpi" || backend == "nccl",
                    R"(there is no back end {}. Use "mpi", "nccl" or "fake".)",
                    rush::quoted(backend));
  check<ValueError>(options.timeout.count() > 0, "the timeout must be positive, but is {} ms",
                    options.timeout.count());
  std::unique_ptr<HostTransport> host = is_fake ? pretend_job(options) : join_job(options);
  const bool checks =
      options.check_collectives || os::environment("TORCH_DISTRIBUTED_DEBUG") == "DETAIL";
  std::vector<int> ranks = first_ranks(host->size());
  groups().world = std::make_shared<Group>(std::move(ranks), std::move(host),
                                           detail::GroupSettings{options.timeout, checks, is_fake});
  groups().backend = backend;
  meta_memory::set_counting(is_fake);
  reset_traffic();
} catch (Error& error) {
  error.set_operator("init_process_group");
  throw;
}

void destroy_process_group() {
  detail::usable_group({});
  const bool had_failed = detail::has_job_failed();
  close_groups();
  // Nobody else would hear of a call that failed only now.
  if (!had_failed) detail::check_job_is_sound();
}

bool is_initialized() {
  const std::lock_guard lock(groups().mutex);
  return groups().world != nullptr;
}

std::string get_backend() {
  detail::usable_group({});
  const std::lock_guard lock(groups().mutex);
  return groups().backend;
}

ProcessGroup world() { return GroupAccess::handle_of(detail::usable_group({})); }

ProcessGroup new_group(std::vector<int> ranks) {
  const ProcessGroup all = world();
  std::sort(ranks.begin(), ranks.end());
  check<ValueError>(!ranks.empty() && ranks.front() >= 0 && ranks.back() < all.size() &&
                        std::adjacent_find(ranks.begin(), ranks.end()) == ranks.end(),
                    "new_group: expected some different ranks from 0 to {}, but got [{}]",
                    all.size() - 1, detail::list_ranks(ranks));
  return make_subgroup("new_group", all, ranks);
}

int get_rank(const OptionalGroup& group) { return detail::usable_group(group)->rank(); }

int get_world_size(const OptionalGroup& group) {
  return GroupAccess::handle_of(detail::usable_group(group)).size();
}

int get_local_rank() { return detail::usable_group({})->host().local_rank(); }

std::vector<int> get_process_group_ranks(const OptionalGroup& group) {
  return detail::usable_group(group)->ranks();
}

int get_group_rank(const ProcessGroup& group, int global_rank) {
  return detail::usable_group(group)->place_of(global_rank, "global_rank");
}

int get_global_rank(const ProcessGroup& group, int group_rank) {
  const std::shared_ptr<Group> found = detail::usable_group(group);
  check<ValueError>(0 <= group_rank && group_rank < found->size(),
                    "group_rank is {}, but the group has {} ranks", group_rank, found->size());
  return found->ranks()[group_rank];
}

namespace detail {

std::shared_ptr<Group> usable_group(const OptionalGroup& group) {
  if (!group) {
    const std::lock_guard lock(groups().mutex);
    check<ValueError>(groups().world != nullptr,
                      "there is no process group. Call init_process_group first.");
    return groups().world;
  }
  std::shared_ptr<Group> found = GroupAccess::group_of(*group);
  check(found != nullptr,
        "this group was constructed directly, and belongs to no job. Call init_process_group, and "
        "then use the world or new_group.");
  check<ValueError>(!found->is_closed(),
                    "this group has been destroyed. Call init_process_group, and make it again.");
  return found;
}

ProcessGroup own_group(const OptionalGroup& group) {
  std::shared_ptr<Group> found = usable_group(group);
  check<ValueError>(found->is_member(), "this is rank {}, but the group has only the ranks {}",
                    get_rank(), list_ranks(found->ranks()));
  return GroupAccess::handle_of(std::move(found));
}

ProcessGroup duplicate_group(const ProcessGroup& group) {
  return make_subgroup("new_group", group, first_ranks(group.size()));
}

Work collective(const char* name, const CallOptions& options,
                rush::detail::FunctionRef<Call(Group&)> prepare) try {
  const std::shared_ptr<Group> group = usable_group(options.group);
  check<NotImplementedError>((active_layers(0) & bit_of(Layer::Recorder)) == 0,
                             "a trace cannot hold a collective. Call it outside the traced code.");
  if (group->is_member()) return group->submit(name, prepare(*group), options.async_op);
  warn(format_message("{} does nothing on rank {}, which is not in the group", name, get_rank()));
  return {};
} catch (Error& error) {
  error.set_operator(name);
  throw;
}

}  // namespace detail
}  // namespace rush::distributed
