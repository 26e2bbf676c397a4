#include <rushlight/distributed/symmetric_memory.h>

#include <list>

#include <rushlight/ops/empty.h>

#include "core/check.h"
#include "core/current_device.h"
#include "core/make_tensor.h"
#include "core/shape.h"
#include "distributed/arguments.h"
#include "distributed/combine.h"
#include "distributed/world.h"

namespace rush::distributed {

using namespace detail;

Tensor SymmetricBlock::counterpart(const Tensor& tensor, int own, int rank,
                                   std::shared_ptr<const void> owner) const {
  const auto offset = static_cast<std::byte*>(tensor.data_ptr()) - address_of(own);
  const size_t bytes = span_of(tensor.sizes(), tensor.strides()) * tensor.itemsize();
  const TensorBase memory = borrow_bytes(address_of(rank) + offset, bytes, tensor.device(),
                                         [owner = std::move(owner)](void*) {});
  return Tensor(make_view(memory, {tensor.sizes(), tensor.strides(), 0, tensor.dtype()}));
}

namespace symmetric_memory {
namespace {

struct Allocation {
  ProcessGroup group;
  std::unique_ptr<SymmetricBlock> block;
  size_t bytes;

  std::byte* start() const { return block->address_of(group.rank()); }
};

// In the order of their making. Tensors hold an allocation too, so one that only this list holds
// is unused on this rank.
struct Allocations {
  std::mutex mutex;
  std::list<std::shared_ptr<Allocation>> all;
};

Allocations& allocations() {
  static Allocations& instance = *new Allocations;
  return instance;
}

std::shared_ptr<Allocation> allocation_of(const Tensor& tensor) {
  check_readable(tensor);
  const auto address = reinterpret_cast<uintptr_t>(tensor.impl().storage->data);
  const std::lock_guard lock(allocations().mutex);
  for (const std::shared_ptr<Allocation>& each : allocations().all) {
    if (address - reinterpret_cast<uintptr_t>(each->start()) <= each->bytes) return each;
  }
  fail<ValueError>(
      "the tensor is not in this rank's symmetric memory. Make it with "
      "symmetric_memory::empty.");
}

// Freeing is a collective, so the members first agree on what none of them uses.
void free_unused(const ProcessGroup& group, Group& members, Staging& staging) {
  const std::lock_guard lock(allocations().mutex);
  auto& all = allocations().all;
  std::vector<decltype(all.begin())> own;
  for (auto each = all.begin(); each != all.end(); ++each) {
    if ((*each)->group == group) own.push_back(each);
  }
  const Tensor is_used = staging.write(rush::empty({std::ssize(own)}, kBool));
  for (size_t i = 0; i < own.size(); ++i) is_used.data_ptr<bool>()[i] = own[i]->use_count() > 1;
  members.host().all_reduce(is_used, ReduceOp::MAX);
  for (size_t i = 0; i < own.size(); ++i) {
    if (!is_used.data_ptr<bool>()[i]) all.erase(own[i]);
  }
}

void reduce_into(const Tensor& input, ReduceOp op, const Tensor& out) {
  const std::shared_ptr<Allocation> allocation = allocation_of(input);
  collective("symmetric_memory::reduce", {allocation->group}, [&](const Group& group) {
    check_reducible(input.dtype(), op);
    check<NotImplementedError>(!input.is_conj() && !input.is_neg(),
                               "the input is a conjugated or negated view. Reduce its base.");
    if (out.defined()) {
      check_same_sizes(input, out);
      announce_write(out);
    }
    const auto signature = [&] {
      return format_message("{} with strides {} at byte {}, {}", outline(input), input.strides(),
                            static_cast<std::byte*>(input.data_ptr()) - allocation->start(),
                            name_of(op));
    };
    const auto run = [&](Transport&, Staging& staging) {
      if (!out.defined()) return allocation->block->reduce(input, op, out);
      // Others may still be reading the block.
      const auto place = reinterpret_cast<uintptr_t>(out.data_ptr());
      const bool is_in_block =
          place - reinterpret_cast<uintptr_t>(allocation->start()) < allocation->bytes;
      const Tensor room = is_in_block ? rush::empty(out.sizes(), out.options()) : out;
      allocation->block->reduce(input, op, staging.write(room));
      if (is_in_block) out.copy_(room);
    };
    const uint64_t bytes = out.defined() ? (group.size() - 1) * input.nbytes() : 0;
    return Call{input.device(), signature, 0, bytes, run};
  });
}

}  // namespace

Tensor empty(IntArrayRef sizes, TensorOptions options, const OptionalGroup& group) {
  const Device device = resolve_device(options.device());
  const Tensor model = rush::empty(sizes, options.device(kMeta));
  const auto allocation = std::make_shared<Allocation>(own_group(group), nullptr, model.nbytes());
  collective("symmetric_memory::empty", {allocation->group}, [&](Group& members) {
    check<NotImplementedError>(device.is_cpu() || (device.is_cuda() && !members.settings().is_fake),
                               "this group has no symmetric memory on {}. Use the CPU.", device);
    const int here = members.host().local_size();
    check<ValueError>(here == members.size(),
                      "all {} ranks must be on one host, but this one has {}. Make a group for "
                      "each host.",
                      members.size(), here);
    const auto run = [&](Transport& transport, Staging& staging) {
      free_unused(allocation->group, members, staging);
      // A byte more keeps the end of one block from being the start of another.
      allocation->block = transport.allocate_symmetric(allocation->bytes + 1);
    };
    return Call{.device = device, .signature = [&] { return outline(model); }, .run = run};
  });
  const TensorBase memory =
      borrow_bytes(allocation->start(), allocation->bytes, device, [allocation](void*) {});
  const std::lock_guard lock(allocations().mutex);
  allocations().all.push_back(allocation);
  return Tensor(make_view(memory, ViewSpec::of(model)));
}

ProcessGroup group_of(const Tensor& tensor) { return allocation_of(tensor)->group; }

Tensor get_buffer(const Tensor& tensor, int rank) {
  const std::shared_ptr<Allocation> allocation = allocation_of(tensor);
  const ProcessGroup& group = allocation->group;
  check<ValueError>(0 <= rank && rank < group.size(), "rank is {}, but the group has {} ranks",
                    rank, group.size());
  check<NotImplementedError>(allocation->block->address_of(rank) != nullptr,
                             "another rank's memory on {} cannot be viewed. Use a collective.",
                             tensor.device());
  return allocation->block->counterpart(tensor, group.rank(), rank, allocation);
}

void barrier(const Tensor& tensor) {
  const std::shared_ptr<Allocation> allocation = allocation_of(tensor);
  collective("symmetric_memory::barrier", {allocation->group}, [&](Group&) {
    return Call{.device = tensor.device(),
                .signature = [] { return ""; },
                .run = [&](Transport&, Staging&) { allocation->block->barrier(); }};
  });
}

void reduce(const Tensor& input, ReduceOp op, int root, const Tensor& out) {
  const ProcessGroup group = group_of(input);
  check<ValueError>(0 <= root && root < group.size(),
                    "symmetric_memory::reduce: root is {}, but the group has {} ranks", root,
                    group.size());
  const bool is_root = root == group.rank();
  check<ValueError>(!is_root || out.defined(), "symmetric_memory::reduce: the root needs an out");
  reduce_into(input, op, is_root ? out : Tensor());
}

Tensor one_shot_all_reduce(const Tensor& input, ReduceOp op) {
  const int own = group_of(input).rank();
  Tensor out = rush::empty(input.sizes(), input.options());
  reduce(input, op, own, out);
  return out;
}

}  // namespace symmetric_memory
}  // namespace rush::distributed
