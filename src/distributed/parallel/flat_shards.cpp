#include "distributed/parallel/flat_shards.h"

#include <map>

#include <rushlight/distributed/collectives.h>
#include <rushlight/ops/constant_pad_nd.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/zeros.h>

#include "core/shape.h"

namespace rush::distributed::detail {
namespace {

// Where one parameter lies in a rank's row of a bundle.
struct Slot {
  size_t index;
  int64_t offset;
  int64_t length;

  Tensor in(const Tensor& rows) const { return rows.narrow(-1, offset, length); }
};

struct Bundle {
  TensorOptions options;
  std::vector<Slot> slots;
  int64_t length = 0;
};

class Bundles {
 public:
  explicit Bundles(ProcessGroup group) : group_(std::move(group)) {}

  void add(size_t index, const RowShard& shard, ScalarType dtype) {
    const IntArrayRef sizes = shard.sizes;
    const int64_t length =
        sizes.empty() ? 1 : Split{group_, 0, sizes[0]}.length(0) * checked_numel(sizes.slice(1));
    Bundle& bundle = by_type_[{dtype, shard.parameter.device().type()}];
    bundle.options = shard.parameter.options().dtype(dtype);
    bundle.slots.push_back({index, bundle.length, length});
    bundle.length += length;
  }

  auto begin() const { return by_type_.begin(); }
  auto end() const { return by_type_.end(); }

 private:
  ProcessGroup group_;
  std::map<std::pair<ScalarType, DeviceType>, Bundle> by_type_;
};

Tensor start_of(const Tensor& flat, IntArrayRef sizes) {
  return flat.narrow(0, 0, checked_numel(sizes)).view(sizes);
}

// `rooms` has a row for each rank.
void deal_out(const Tensor& gradient, const Tensor& rooms) {
  const int64_t padding = rooms.numel() - gradient.numel();
  if (gradient.dim() == 0) {
    rooms.copy_(gradient);
  } else if (padding == 0) {
    rooms.copy_(gradient.reshape(rooms.sizes()));
  } else {
    rooms.copy_(constant_pad_nd(gradient.flatten(), {0, padding}).view(rooms.sizes()));
  }
}

}  // namespace

std::vector<Tensor> gather_rows(ArrayRef<RowShard> shards, const ProcessGroup& group) {
  Bundles bundles(group);
  for (size_t i = 0; i < shards.size(); ++i) bundles.add(i, shards[i], shards[i].parameter.dtype());
  std::vector<Tensor> wholes(shards.size());
  for (const auto& [type, bundle] : bundles) {
    const Tensor own = zeros({bundle.length}, bundle.options);
    for (const Slot& slot : bundle.slots) {
      const Tensor& rows = shards[slot.index].parameter;
      start_of(slot.in(own), rows.sizes()).copy_(rows);
    }
    const Tensor all = empty({group.size(), bundle.length}, bundle.options);
    all_gather_into_tensor(all, own, {group});
    for (const Slot& slot : bundle.slots) {
      wholes[slot.index] =
          start_of(slot.in(all).clone(MemoryFormat::Contiguous).view(-1), shards[slot.index].sizes);
    }
  }
  return wholes;
}

std::vector<Tensor> average_rows(ArrayRef<RowShard> shards, TensorList gradients,
                                 const ProcessGroup& group) {
  Bundles bundles(group);
  for (size_t i = 0; i < shards.size(); ++i) {
    const Tensor& parameter = shards[i].parameter;
    if (!parameter.requires_grad()) continue;
    bundles.add(i, shards[i], parameter.grad_dtype().value_or(parameter.dtype()));
  }
  std::vector<Tensor> means(shards.size());
  for (const auto& [type, bundle] : bundles) {
    // Each row ends in a flag for each slot, which says whether it has a gradient.
    const int64_t count = std::ssize(bundle.slots);
    const Tensor all = empty({group.size(), bundle.length + count}, bundle.options);
    const Tensor flags = all.narrow(1, bundle.length, count).fill_(1);
    for (int64_t i = 0; const Slot& slot : bundle.slots) {
      if (gradients[slot.index].defined()) {
        deal_out(gradients[slot.index], slot.in(all));
      } else {
        slot.in(all).zero_();
        flags.select(1, i).zero_();
      }
      ++i;
    }
    const Tensor own = empty({bundle.length + count}, bundle.options);
    reduce_scatter_tensor(own, all, ReduceOp::AVG, {group});
    for (int64_t flag = bundle.length; const Slot& slot : bundle.slots) {
      if (gradients[slot.index].defined() || (!own.is_meta() && own[flag].is_nonzero())) {
        // A view would keep the whole bundle alive.
        means[slot.index] = start_of(slot.in(own), shards[slot.index].parameter.sizes()).clone();
      }
      ++flag;
    }
  }
  return means;
}

}  // namespace rush::distributed::detail
