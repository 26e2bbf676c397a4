#include "distributed/parallel/gradient_buckets.h"

#include <map>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/ops/empty.h>

#include "core/check.h"

namespace rush::distributed::detail {

GradientBuckets::GradientBuckets(TensorList parameters, IntArrayRef order, size_t bucket_bytes,
                                 ProcessGroup group)
    : group_(std::move(group)), members_(parameters.size()) {
  std::map<std::pair<ScalarType, DeviceType>, size_t> open;
  for (const int64_t place : order) {
    const Tensor& parameter = parameters[place];
    if (!parameter.requires_grad()) continue;
    const ScalarType dtype = parameter.grad_dtype().value_or(parameter.dtype());
    const auto [slot, is_new] =
        open.try_emplace({dtype, parameter.device().type()}, buckets_.size());
    if (is_new) buckets_.push_back({parameter.options().dtype(dtype)});
    Bucket& bucket = buckets_[slot->second];
    members_[place] = {parameter, slot->second, bucket.elements, bucket.members};
    bucket.elements += parameter.numel();
    bucket.missing = ++bucket.members;
    if (bucket.elements * elementSize(dtype) >= bucket_bytes) open.erase(slot);
  }
}

// Each pass has new memory, since gradients stay in it for as long as anyone holds them.
const Tensor& GradientBuckets::Bucket::allocated() {
  if (memory.defined()) return memory;
  memory = empty({elements + members}, options);
  memory.narrow(0, elements, members).fill_(1);
  return memory;
}

Tensor GradientBuckets::room_of(const Member& member) {
  const Tensor& parameter = member.parameter;
  const Tensor flat =
      buckets_[member.bucket].allocated().narrow(0, member.offset, parameter.numel());
  // Optimizers are fastest when a gradient lies in memory as its parameter does.
  if (!parameter.is_non_overlapping_and_dense()) return flat.view(parameter.sizes());
  return flat.as_strided(parameter.sizes(), parameter.strides());
}

Tensor GradientBuckets::flag_of(const Member& member) {
  Bucket& bucket = buckets_[member.bucket];
  return bucket.allocated()[bucket.elements + member.number];
}

void GradientBuckets::take_gradient(Member& member) {
  const NoGradGuard no_grad;
  const Tensor room = room_of(member);
  if (const Tensor& gradient = member.parameter.grad(); gradient.defined()) {
    gradient.set_data(room.copy_(gradient));
  } else {
    room.zero_();
    flag_of(member).zero_();
  }
  member.has_arrived = true;
  --buckets_[member.bucket].missing;
}

void GradientBuckets::send_full_buckets() {
  for (; sent_ < buckets_.size() && buckets_[sent_].missing == 0; ++sent_) {
    Bucket& bucket = buckets_[sent_];
    bucket.work = all_reduce(bucket.memory, ReduceOp::AVG, {.group = group_, .async_op = true});
  }
}

void GradientBuckets::add(int64_t place) {
  Member& member = members_[place];
  check<NotImplementedError>(!GradMode::is_enabled(),
                             "data_parallel cannot record its backward pass. Leave out "
                             "create_graph, or use autograd::grad.");
  check(member.parameter.defined() && !member.has_arrived,
        "data_parallel: parameter {} got a gradient twice in one backward pass, or was frozen when "
        "that began. In place of a backward pass within another, use autograd::checkpoint.",
        place);
  arrivals_.push_back(place);
  take_gradient(member);
  send_full_buckets();
}

void GradientBuckets::finish() {
  // One that this pass did not reach may hold a gradient from earlier ones.
  for (Member& member : members_) {
    if (member.parameter.defined() && !member.has_arrived) take_gradient(member);
  }
  send_full_buckets();
  for (const Bucket& bucket : buckets_) bucket.work.wait();
  for (const Member& member : members_) {
    const Tensor& parameter = member.parameter;
    if (!parameter.defined() || parameter.grad().defined() || parameter.is_meta()) continue;
    if (flag_of(member).is_nonzero()) parameter.mutable_grad() = room_of(member).detach();
  }
}

}  // namespace rush::distributed::detail
