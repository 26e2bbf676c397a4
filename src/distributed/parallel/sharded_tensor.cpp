#include <rushlight/distributed/sharded_tensor.h>

#include <algorithm>
#include <cmath>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/ops/full.h>

#include "core/check.h"
#include "core/shape.h"
#include "distributed/parallel/replication.h"
#include "distributed/parallel/splits.h"
#include "distributed/world.h"
#include "optim/gradients.h"

namespace rush::distributed {

int64_t Split::start(int rank) const {
  const int64_t longest = size / group.size() + (size % group.size() != 0 ? 1 : 0);
  return std::min(size, rank * longest);
}

ShardedTensor::ShardedTensor(Tensor local, std::vector<Split> splits)
    : local_(std::move(local)), splits_(std::move(splits)) {
  std::vector<int64_t> sizes = local_.sizes().vec();
  for (auto split = splits_.rbegin(); split != splits_.rend(); ++split) {
    const int rank = split->group.rank();
    check<ValueError>(0 <= rank && rank < split->group.size() && split->size >= 0 &&
                          0 <= split->dim && split->dim < local_.dim() &&
                          sizes[split->dim] == split->length(rank),
                      "sizes {} are not what rank {} of {} gets of the {} along dimension {}",
                      IntArrayRef(sizes), rank, split->group.size(), split->size, split->dim);
    sizes[split->dim] = split->size;
  }
}

std::vector<int64_t> ShardedTensor::sizes() const {
  std::vector<int64_t> sizes = local_.sizes().vec();
  for (auto split = splits_.rbegin(); split != splits_.rend(); ++split) {
    sizes[split->dim] = split->size;
  }
  return sizes;
}

std::vector<int64_t> ShardedTensor::offsets() const {
  std::vector<int64_t> offsets(local_.dim());
  for (const Split& split : splits_) offsets[split.dim] += split.start(split.group.rank());
  return offsets;
}

Tensor ShardedTensor::full_tensor() const {
  Tensor whole = local_.detach();
  for (auto split = splits_.rbegin(); split != splits_.rend(); ++split) {
    whole = detail::join_parts(whole, *split);
  }
  return whole;
}

ShardedTensor shard_tensor(const Tensor& tensor, int64_t dim, const OptionalGroup& group) {
  const Split split{detail::own_group(group), wrap_dim(dim, tensor.dim()), tensor.size(dim)};
  const Tensor whole = tensor.detach().clone();
  detail::check_same_tensors(whole, split.group);
  broadcast(whole, get_global_rank(split.group, 0), {split.group});
  return {detail::own_part(whole, split).clone(MemoryFormat::Contiguous), {split}};
}

ShardedTensors sharded_state_dict(const nn::Module& module) {
  ShardedTensors all;
  for (const auto& [name, tensor] : module.state_dict()) all.emplace_back(name, as_sharded(tensor));
  return all;
}

double clip_grad_norm_(TensorList parameters, double max_norm, double norm_type) {
  check<ValueError>(norm_type > 0, "clip_grad_norm_: the norm's order must be positive, but is {}",
                    norm_type);
  // Parameters that the same groups split share their collectives.
  using Kind = std::pair<std::vector<ProcessGroup>, std::vector<Tensor>>;
  std::vector<Kind> kinds;
  for (const Tensor& parameter : parameters) {
    const ShardedTensor sharded = as_sharded(parameter);
    std::vector<ProcessGroup> groups;
    for (const Split& split : sharded.splits()) groups.push_back(split.group);
    auto kind = std::ranges::find(kinds, groups, &Kind::first);
    if (kind == kinds.end()) kind = kinds.insert(kind, {groups, {}});
    kind->second.push_back(parameter);
  }

  const NoGradGuard no_grad;
  const bool takes_largest = std::isinf(norm_type);
  const double power = takes_largest ? 1 : norm_type;
  Tensor total = full({}, 0, kDouble);
  for (const auto& [groups, members] : kinds) {
    const double own = optim::total_norm(optim::distinct_gradients(members), norm_type);
    const Tensor term = full({}, std::pow(own, power), kDouble);
    for (const ProcessGroup& group : groups) {
      all_reduce(term, takes_largest ? ReduceOp::MAX : ReduceOp::SUM, {group});
    }
    total = takes_largest ? total.maximum(term) : total.add(term);
  }
  const double norm = std::pow(total.item<double>(), 1 / power);
  optim::scale_to_norm(optim::distinct_gradients(parameters), norm, max_norm);
  return norm;
}

}  // namespace rush::distributed
