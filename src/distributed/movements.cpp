// The collectives that only move tensors between the ranks.

#include <algorithm>
#include <numeric>

#include "core/check.h"
#include "distributed/arguments.h"
#include "distributed/world.h"

namespace rush::distributed {

using namespace detail;

namespace {

// A tensor for each member, or an undefined one if nothing goes that way.
using ByRank = std::vector<Tensor>;

ByRank only_for(int rank, const Tensor& tensor, const Group& group) {
  ByRank tensors(group.size());
  tensors[rank] = tensor;
  return tensors;
}

uint64_t bytes_of_others(const ByRank& tensors, int own) {
  uint64_t bytes = 0;
  for (int rank = 0; rank < std::ssize(tensors); ++rank) {
    if (rank != own && tensors[rank].defined()) bytes += tensors[rank].nbytes();
  }
  return bytes;
}

void exchange(const ByRank& inputs, const ByRank& outputs, int own, Transport& transport,
              Staging& staging) {
  std::vector<Message> sends;
  std::vector<Message> receives;
  Tensor own_room;
  for (int rank = 0; rank < std::ssize(outputs); ++rank) {
    if (!outputs[rank].defined()) continue;
    const Tensor room = staging.write(outputs[rank]);
    if (rank == own) own_room = room;
    if (rank != own) receives.push_back({rank, room});
  }
  Tensor staged;
  Tensor own_part;
  for (int rank = 0; rank < std::ssize(inputs); ++rank) {
    if (!inputs[rank].defined()) continue;
    // One that goes to all is copied once at most.
    if (rank == 0 || !inputs[rank].is_same(inputs[rank - 1])) staged = staging.read(inputs[rank]);
    if (rank == own) own_part = staged;
    if (rank != own) sends.push_back({rank, staged});
  }
  transport.exchange(sends, receives);
  if (own_room.defined()) own_room.copy_(own_part.view(own_room.sizes()));
}

Call exchange_call(const Group& group, Device device, ByRank inputs, ByRank outputs,
                   std::function<std::string()> signature) {
  const int own = group.rank();
  if (outputs[own].defined()) {
    check<ValueError>(inputs[own].numel() == outputs[own].numel(),
                      "this rank's own part has sizes {}, but its place has sizes {}",
                      inputs[own].sizes(), outputs[own].sizes());
  }
  for (const Tensor& output : outputs) {
    if (output.defined()) announce_write(output);
  }
  return {device, std::move(signature), bytes_of_others(inputs, own), bytes_of_others(outputs, own),
          [own, inputs, outputs](Transport& transport, Staging& staging) {
            exchange(inputs, outputs, own, transport, staging);
          }};
}

// The list of a `gather` or a `scatter`.
ByRank list_of_root(const char* name, TensorList list, const Tensor& tensor, const Group& group,
                    int root) {
  check_readable(tensor);
  if (root != group.rank()) {
    check<ValueError>(list.empty(), "only the root has {}, but rank {} gave {} of them", name,
                      group.ranks()[group.rank()], list.size());
    return ByRank(group.size());
  }
  check_list(name, list, group, tensor);
  for (const Tensor& each : list) check_same_sizes(each, tensor);
  return list.vec();
}

ByRank split_rows(const Tensor& tensor, IntArrayRef lengths, const Group& group) {
  check<ValueError>(tensor.dim() > 0, "a 0-d tensor has no rows to divide");
  const int64_t rows = tensor.size(0);
  const DimVector parts =
      lengths.empty() ? DimVector(group.size(), rows / group.size()) : DimVector(lengths);
  const auto fits = [&](int64_t length) { return 0 <= length && length <= rows; };
  check<ValueError>(std::ssize(parts) == group.size() &&
                        std::all_of(parts.begin(), parts.end(), fits) &&
                        std::accumulate(parts.begin(), parts.end(), int64_t{0}) == rows,
                    "cannot divide {} rows among {} ranks as {}. Give split sizes that add up.",
                    rows, group.size(), IntArrayRef(parts));
  return tensor.detach().split_with_sizes(parts);
}

}  // namespace

Work broadcast(const Tensor& tensor, int src, const CallOptions& options) {
  return collective("broadcast", options, [&](const Group& group) {
    const int root = group.place_of(src, "src");
    const bool is_root = root == group.rank();
    is_root ? check_readable(tensor) : announce_write(tensor);
    const uint64_t bytes = group.size() > 1 ? tensor.nbytes() : 0;
    // The fake group leaves the values as they were, so those are staged too.
    const bool keeps_values = group.settings().is_fake;
    return Call{tensor.device(), [=] { return format_message("{}, src={}", outline(tensor), src); },
                is_root ? bytes : 0, is_root ? 0 : bytes,
                [=](Transport& transport, Staging& staging) {
                  if (is_root) return transport.broadcast(staging.read(tensor), root);
                  transport.broadcast(keeps_values ? staging.update(tensor) : staging.write(tensor),
                                      root);
                }};
  });
}

Work barrier(const CallOptions& options) {
  return collective("barrier", options, [](Group& group) {
    return Call{.signature = [] { return ""; },
                .run = [&group](Transport&, Staging&) { group.host().barrier(); }};
  });
}

Work all_gather_into_tensor(const Tensor& output, const Tensor& input, const CallOptions& options) {
  return collective("all_gather_into_tensor", options, [&](const Group& group) {
    check_multiple(output, input, group);
    announce_write(output);
    const uint64_t bytes = output.nbytes() - input.nbytes();
    return Call{input.device(), [=] { return outline(input); }, bytes, bytes,
                [=](Transport& transport, Staging& staging) {
                  const Tensor room = staging.write(output);
                  transport.all_gather(room, staging.read(input));
                }};
  });
}

Work all_gather(TensorList outputs, const Tensor& input, const CallOptions& options) {
  return collective("all_gather", options, [&](const Group& group) {
    check_list("outputs", outputs, group, input);
    return exchange_call(group, input.device(), ByRank(group.size(), input), outputs.vec(),
                         [outputs = outputs.vec()] { return outline(outputs); });
  });
}

Work gather(const Tensor& input, TensorList outputs, int dst, const CallOptions& options) {
  return collective("gather", options, [&](const Group& group) {
    const int root = group.place_of(dst, "dst");
    ByRank rooms = list_of_root("outputs", outputs, input, group, root);
    return exchange_call(group, input.device(), only_for(root, input, group), std::move(rooms),
                         [=] { return format_message("{}, dst={}", outline(input), dst); });
  });
}

Work scatter(const Tensor& output, TensorList inputs, int src, const CallOptions& options) {
  return collective("scatter", options, [&](const Group& group) {
    const int root = group.place_of(src, "src");
    ByRank parts = list_of_root("inputs", inputs, output, group, root);
    return exchange_call(group, output.device(), std::move(parts), only_for(root, output, group),
                         [=] { return format_message("{}, src={}", outline(output), src); });
  });
}

Work all_to_all(TensorList outputs, TensorList inputs, const CallOptions& options) {
  return collective("all_to_all", options, [&](const Group& group) {
    const Tensor model = inputs.empty() ? Tensor() : inputs[0];
    check_list("inputs", inputs, group, model);
    check_list("outputs", outputs, group, model);
    return exchange_call(group, model.device(), inputs.vec(), outputs.vec(),
                         [model] { return describe(model.dtype()); });
  });
}

Work all_to_all_single(const Tensor& output, const Tensor& input, IntArrayRef output_split_sizes,
                       IntArrayRef input_split_sizes, const CallOptions& options) {
  return collective("all_to_all_single", options, [&](const Group& group) {
    check_alike(output, input);
    const auto signature = [input] {
      return format_message("{} rows of sizes {}", input.dtype(), input.sizes().slice(1));
    };
    return exchange_call(group, input.device(), split_rows(input, input_split_sizes, group),
                         split_rows(output, output_split_sizes, group), signature);
  });
}

}  // namespace rush::distributed
