// Gathering a unit's parameters is one recorded step, whose derivative averages their gradients and
// deals them out. So autograd itself knows when those are complete, and the shards are plain
// leaves.

#include <rushlight/distributed/fully_sharded.h>

#include <list>
#include <unordered_set>

#include <rushlight/autograd/function.h>
#include <rushlight/autograd/grad_mode.h>

#include "autograd/history.h"
#include "autograd/saved_tensor.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "core/set_storage.h"
#include "core/text.h"
#include "distributed/parallel/flat_shards.h"
#include "distributed/parallel/replication.h"
#include "distributed/parallel/splits.h"
#include "distributed/world.h"

namespace rush::distributed::detail {

class ShardedUnit {
 public:
  ProcessGroup group;
  std::vector<RowShard> shards;
  bool reshards_after_forward = true;
};

namespace {

// A module's members are handles of its parameters. While this lives, one of those stands for the
// whole tensor, with its history.
class StandIn {
 public:
  StandIn(const Tensor& parameter, const Tensor& whole)
      : parameter_(parameter),
        shard_(make_view(parameter, ViewSpec::of(parameter))),
        is_trained_(parameter.requires_grad()),
        state_(std::exchange(parameter.impl().autograd, whole.impl().autograd)) {
    set_storage(parameter, whole);
    autograd::set_requires_grad_bit(parameter, whole.requires_grad());
  }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn() {
    set_storage(parameter_, shard_);
    parameter_.impl().autograd = std::move(state_);
    autograd::set_requires_grad_bit(parameter_, is_trained_);
  }

 private:
  Tensor parameter_;
  TensorBase shard_;
  bool is_trained_;
  std::shared_ptr<autograd::TensorState> state_;
};

// What the backward pass needs of one forward call.
class Visit {
 public:
  explicit Visit(std::shared_ptr<const ShardedUnit> unit) : unit_(std::move(unit)) {
    for (const RowShard& shard : unit_->shards) versions_.push_back(shard.parameter._version());
  }

  const Tensor& whole(size_t index) {
    check(unit_->shards[index].parameter._version() == versions_[index],
          "a sharded parameter is needed, but has been written to since the forward pass. Call "
          "backward before the optimizer's step.");
    const NoGradGuard no_grad;
    if (wholes_.empty()) wholes_ = gather_rows(unit_->shards, unit_->group);
    return wholes_[index];
  }

  std::vector<Tensor> finish(TensorList gradients) {
    check<NotImplementedError>(
        !GradMode::is_enabled(),
        "fully_shard cannot record its backward pass. Leave out create_graph.");
    wholes_.clear();
    return average_rows(unit_->shards, gradients, unit_->group);
  }

 private:
  std::shared_ptr<const ShardedUnit> unit_;
  std::vector<int64_t> versions_;
  std::vector<Tensor> wholes_;
};

std::vector<Tensor> gather_with_history(const ShardedUnit& unit,
                                        const std::shared_ptr<Visit>& visit) {
  const auto backward = [visit](autograd::AutogradContext*, const std::vector<Tensor>& gradients) {
    return visit->finish(gradients);
  };
  rush::detail::FunctionCall call{"FullyShardedBackward", {}, backward};
  for (const RowShard& shard : unit.shards) call.add(shard.parameter);
  return std::move(call).run([&](autograd::AutogradContext* context) {
    std::vector<Tensor> wholes = gather_rows(unit.shards, unit.group);
    std::vector<Tensor> frozen;
    for (size_t i = 0; i < wholes.size(); ++i) {
      if (!unit.shards[i].parameter.requires_grad()) frozen.push_back(wholes[i]);
    }
    context->mark_non_differentiable(frozen);
    context->set_materialize_grads(false);
    return wholes;
  });
}

// Those that no unit inside `module` has taken.
void list_own_parameters(const nn::Module& module, const std::string& path,
                         OrderedDict<std::string, Tensor>& found) {
  if (dynamic_cast<const FullySharded*>(&module) != nullptr) return;
  for (const auto& parameter : module.named_parameters(/*recurse=*/false)) {
    if (parameter.value().defined()) found.insert(path + parameter.key(), parameter.value());
  }
  for (const auto& child : module.named_children()) {
    list_own_parameters(*child.value(), path + child.key() + '.', found);
  }
}

std::vector<Tensor> parameters_to_shard(const nn::Module& module) {
  OrderedDict<std::string, Tensor> named;
  list_own_parameters(module, "", named);
  std::vector<Tensor> distinct;
  std::unordered_set<const void*> seen;
  for (const auto& parameter : named) {
    check<ValueError>(!is_fully_sharded(parameter.value()),
                      "{} belongs to another sharded module too. Shard all that share a parameter "
                      "as one module.",
                      rush::quoted(parameter.key()));
    if (seen.insert(parameter->unsafeGetTensorImpl()).second) distinct.push_back(parameter.value());
  }
  return distinct;
}

}  // namespace

FullySharded::FullySharded(std::shared_ptr<nn::Module> module, const FullyShardOptions& options) try
    : Wrapper(std::move(module)), unit_(std::make_shared<ShardedUnit>()) {
  unit_->group = own_group(options.group);
  unit_->reshards_after_forward = options.reshard_after_forward;
  const std::vector<Tensor> own = parameters_to_shard(*wrapped());
  for (const std::vector<Tensor>& tensors : {own, buffers()}) {
    check_same_tensors(tensors, unit_->group);
    copy_from_first_rank(tensors, unit_->group);
  }
  for (const Tensor& parameter : own) {
    unit_->shards.push_back({parameter, parameter.sizes()});
    if (parameter.dim() == 0) continue;
    shard_parameter(parameter, {unit_->group, 0, parameter.size(0)}, Sharder::FullySharded);
  }
} catch (Error& error) {
  error.add_context("fully_shard");
}

void FullySharded::around_forward(rush::detail::FunctionRef<void()> forward) {
  const auto visit = std::make_shared<Visit>(unit_);
  const std::vector<Tensor> wholes = gather_with_history(*unit_, visit);
  std::list<StandIn> stand_ins;
  for (size_t i = 0; i < wholes.size(); ++i) {
    stand_ins.emplace_back(unit_->shards[i].parameter, wholes[i]);
  }
  const autograd::RebuiltStorages rebuilt(
      unit_->reshards_after_forward ? TensorList(wholes) : TensorList(),
      [visit](size_t index) { return visit->whole(index); });
  forward();
}

}  // namespace rush::distributed::detail
