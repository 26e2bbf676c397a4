// The collectives that combine the ranks' tensors.

#include <algorithm>

#include <rushlight/ops/stack.h>

#include "core/check.h"
#include "distributed/arguments.h"
#include "distributed/combine.h"
#include "distributed/world.h"

namespace rush::distributed {

using namespace detail;

Work all_reduce(const Tensor& tensor, ReduceOp op, const CallOptions& options) {
  return collective("all_reduce", options, [&](const Group& group) {
    announce_write(tensor);
    check_reducible(tensor.dtype(), op);
    const uint64_t bytes = 2 * (tensor.nbytes() - tensor.nbytes() / group.size());
    return Call{tensor.device(),
                [=] { return format_message("{}, {}", outline(tensor), name_of(op)); }, bytes,
                bytes,
                [=](Transport& transport, Staging& staging) {
                  transport.all_reduce(staging.update(tensor), op);
                }};
  });
}

Work reduce(const Tensor& tensor, int dst, ReduceOp op, const CallOptions& options) {
  return collective("reduce", options, [&](const Group& group) {
    const int root = group.place_of(dst, "dst");
    const bool is_root = root == group.rank();
    is_root ? announce_write(tensor) : check_readable(tensor);
    check_reducible(tensor.dtype(), op);
    const uint64_t bytes = group.size() > 1 ? tensor.nbytes() : 0;
    return Call{tensor.device(),
                [=] { return format_message("{}, {}, dst={}", outline(tensor), name_of(op), dst); },
                is_root ? 0 : bytes, is_root ? bytes : 0,
                [=](Transport& transport, Staging& staging) {
                  transport.reduce(is_root ? staging.update(tensor) : staging.read(tensor), op,
                                   root);
                }};
  });
}

Work reduce_scatter_tensor(const Tensor& output, const Tensor& input, ReduceOp op,
                           const CallOptions& options) {
  return collective("reduce_scatter_tensor", options, [&](const Group& group) {
    check_multiple(input, output, group);
    check_reducible(input.dtype(), op);
    announce_write(output);
    const uint64_t bytes = input.nbytes() - output.nbytes();
    return Call{input.device(),
                [=] { return format_message("{}, {}", outline(input), name_of(op)); }, bytes, bytes,
                [=](Transport& transport, Staging& staging) {
                  const Tensor room = staging.write(output);
                  transport.reduce_scatter(room, staging.read(input), op);
                }};
  });
}

Work reduce_scatter(const Tensor& output, TensorList inputs, ReduceOp op,
                    const CallOptions& options) {
  return collective("reduce_scatter", options, [&](const Group& group) {
    check_list("inputs", inputs, group, output);
    check_same_sizes(inputs[group.rank()], output);
    check_reducible(output.dtype(), op);
    announce_write(output);
    uint64_t bytes = 0;
    for (const Tensor& input : inputs) bytes += input.nbytes();
    const auto run = [=, inputs = inputs.vec(), own = group.rank()](Transport& transport,
                                                                    Staging& staging) {
      const auto is_like_output = [&](const Tensor& x) { return x.sizes() == output.sizes(); };
      if (std::all_of(inputs.begin(), inputs.end(), is_like_output)) {
        const Tensor room = staging.write(output);
        return transport.reduce_scatter(room, staging.read(stack(inputs)), op);
      }
      const Tensor total = staging.update(inputs[own].clone(MemoryFormat::Contiguous));
      for (int rank = 0; rank < std::ssize(inputs); ++rank) {
        transport.reduce(rank == own ? total : staging.read(inputs[rank]), op, rank);
      }
      output.copy_(total);
    };
    return Call{output.device(),
                [op, inputs = inputs.vec()] {
                  return format_message("{}, {}", outline(inputs), name_of(op));
                },
                bytes - output.nbytes(), (group.size() - 1) * output.nbytes(), run};
  });
}

}  // namespace rush::distributed
