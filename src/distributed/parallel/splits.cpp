#include "distributed/parallel/splits.h"

#include <map>
#include <mutex>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/distributed/collectives.h>
#include <rushlight/ops/empty.h>

#include "autograd/history.h"

namespace rush::distributed {
namespace {

struct Placement {
  std::vector<Split> splits;
  bool is_fully_sharded = false;
};

// A tensor's autograd state stands for the tensor here: it lives just as long, and can be watched.
struct Placements {
  std::mutex mutex;
  std::map<std::weak_ptr<autograd::TensorState>, Placement, std::owner_less<>> by_tensor;
  size_t next_sweep = 0;
};

Placements& placements() {
  static Placements& instance = *new Placements;
  return instance;
}

Placement placement_of(const Tensor& parameter) {
  const std::lock_guard lock(placements().mutex);
  const auto found = placements().by_tensor.find(parameter.impl().autograd);
  return found != placements().by_tensor.end() ? found->second : Placement();
}

}  // namespace

ShardedTensor as_sharded(const Tensor& parameter) {
  return {parameter, placement_of(parameter).splits};
}

namespace detail {

Tensor own_part(const Tensor& whole, const Split& split) {
  const int rank = split.group.rank();
  return whole.narrow(split.dim, split.start(rank), split.length(rank));
}

Tensor join_parts(const Tensor& part, const Split& split) {
  std::vector<int64_t> sizes = part.sizes().vec();
  sizes[split.dim] = split.size;
  Tensor whole = empty(sizes, part.options());
  std::vector<Tensor> rooms;
  for (int rank = 0; rank < split.group.size(); ++rank) {
    rooms.push_back(whole.narrow(split.dim, split.start(rank), split.length(rank)));
  }
  all_gather(rooms, part, {split.group});
  return whole;
}

void shard_parameter(const Tensor& parameter, const Split& split, Sharder sharder) {
  const NoGradGuard no_grad;
  // This also gives a frozen one its autograd state.
  parameter.mutable_grad() = Tensor();
  // The whole is freed only if no view of it is left by then.
  const Tensor part = own_part(parameter, split).clone(MemoryFormat::Contiguous);
  parameter.set_data(part);

  auto& [mutex, by_tensor, next_sweep] = placements();
  const std::lock_guard lock(mutex);
  if (by_tensor.size() >= next_sweep) {
    std::erase_if(by_tensor, [](const auto& entry) { return entry.first.expired(); });
    next_sweep = 2 * by_tensor.size();
  }
  Placement& placement = by_tensor[parameter.impl().autograd];
  placement.splits.push_back(split);
  placement.is_fully_sharded = sharder == Sharder::FullySharded;
}

bool is_fully_sharded(const Tensor& parameter) { return placement_of(parameter).is_fully_sharded; }

}  // namespace detail
}  // namespace rush::distributed
