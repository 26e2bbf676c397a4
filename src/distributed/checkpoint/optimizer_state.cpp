#include "distributed/checkpoint/optimizer_state.h"

#include <rushlight/from_data.h>
#include <rushlight/ops/empty.h>

#include "core/check.h"
#include "core/set_storage.h"
#include "core/text.h"
#include "serialize/archive_access.h"

namespace rush::distributed::detail {
namespace {

using rush::detail::ArchiveAccess;
using rush::detail::ArchiveEntries;

constexpr const char* kStatesKey = "state";

// An optimizer's archive names each by its place in this list.
std::vector<Tensor> parameters_of(const optim::Optimizer& optimizer) {
  std::vector<Tensor> all;
  for (const optim::OptimizerParamGroup& group : optimizer.param_groups()) {
    all.insert(all.end(), group.params().begin(), group.params().end());
  }
  return all;
}

// A copy of the archive under `key`, which takes that one's place and may be changed.
ArchiveEntries* edit_nested(ArchiveEntries& outer, const std::string& key) {
  const auto position = outer.positions.find(key);
  if (position == outer.positions.end()) return nullptr;
  auto& nested = outer.in_order[position->second].nested;
  if (nested == nullptr) return nullptr;
  const auto copy = std::make_shared<ArchiveEntries>(*nested);
  nested = copy;
  return copy.get();
}

void take_out_tensors(ArchiveEntries& state, const ShardedTensor& parameter, size_t place,
                      ShardedTensors& taken) {
  for (auto& [key, value, nested] : state.in_order) {
    const Tensor tensor = value.plain.is_tensor() ? Tensor(value.plain.to_tensor()) : Tensor();
    if (tensor.defined() && tensor.sizes() == parameter.to_local().sizes()) {
      taken.emplace_back(format_message("{}/{}", place, key),
                         ShardedTensor(tensor, parameter.splits()));
      value.plain = empty({0});
      continue;
    }
    const bool is_number =
        !value.is_container() && !nested && (!tensor.defined() || tensor.dim() == 0);
    check<NotImplementedError>(
        is_number || parameter.splits().empty(),
        "the optimizer's state {} does not have the sizes of its sharded "
        "parameter, so other ranks could not load it. Use another optimizer.",
        rush::quoted(key));
  }
}

}  // namespace

ShardedTensors tensors_of(const optim::Optimizer& optimizer) {
  serialize::OutputArchive archive;
  optimizer.save(archive);
  ShardedTensors tensors;
  ArchiveEntries* const states = edit_nested(ArchiveAccess::entries(archive), kStatesKey);
  check<NotImplementedError>(states != nullptr, "the optimizer's save must call optim::serialize");
  const std::vector<Tensor> parameters = parameters_of(optimizer);
  for (size_t place = 0; place < parameters.size(); ++place) {
    if (ArchiveEntries* state = edit_nested(*states, std::to_string(place))) {
      take_out_tensors(*state, as_sharded(parameters[place]), place, tensors);
    }
  }
  std::string bytes;
  archive.save_to([&](const void* data, size_t size) {
    bytes.append(static_cast<const char*>(data), size);
    return size;
  });
  tensors.emplace_back(kOutlineName, from_blob(bytes.data(), {std::ssize(bytes)}, kByte).clone());
  return tensors;
}

serialize::InputArchive archive_for(
    const optim::Optimizer& optimizer, const Tensor& outline,
    rush::detail::FunctionRef<Tensor(const std::string&, const ShardedTensor&)> read) {
  serialize::InputArchive archive;
  archive.load_from(static_cast<const char*>(outline.data_ptr()), outline.nbytes());
  serialize::InputArchive states;
  archive.read(kStatesKey, states);
  const std::vector<Tensor> parameters = parameters_of(optimizer);
  for (size_t place = 0; place < parameters.size(); ++place) {
    serialize::InputArchive state;
    if (!states.try_read(std::to_string(place), state)) continue;
    for (const std::string& key : state.keys()) {
      const IValue& gap = ArchiveAccess::view(state).find(key)->plain;
      if (!gap.is_tensor()) continue;
      const Tensor part = read(format_message("{}/{}", place, key), as_sharded(parameters[place]));
      if (part.defined()) set_storage(gap.to_tensor(), part);
    }
  }
  return archive;
}

}  // namespace rush::distributed::detail
