#include <rushlight/distributed/tensor_parallel.h>

#include <rushlight/autograd/function.h>
#include <rushlight/ops/linear.h>

#include "core/check.h"
#include "distributed/parallel/replication.h"
#include "distributed/parallel/splits.h"
#include "distributed/world.h"

namespace rush::distributed {

using namespace detail;

namespace {

using LinearMap = std::function<Tensor(const Tensor&)>;

// Each map is the other's derivative, which gives derivatives of any order.
Tensor differentiable(const Tensor& input, const LinearMap& map, const LinearMap& adjoint) {
  const auto backward = [=](autograd::AutogradContext*, const std::vector<Tensor>& gradients) {
    return std::vector{differentiable(gradients[0], adjoint, map)};
  };
  rush::detail::FunctionCall call{"TensorParallelBackward", {input}, backward};
  return std::move(call).run([&](auto*) { return std::vector{map(input)}; })[0];
}

Tensor unchanged(const Tensor& tensor) { return tensor; }

LinearMap summing(const ProcessGroup& group) {
  return [group](const Tensor& term) {
    Tensor sum = term.clone(MemoryFormat::Contiguous);
    all_reduce(sum, ReduceOp::SUM, {group});
    return sum;
  };
}

Split along_features(Split split, const Tensor& tensor) {
  split.dim = tensor.dim() - 1;
  return split;
}

LinearMap joining(const Split& split) {
  return [split](const Tensor& part) { return join_parts(part, along_features(split, part)); };
}

LinearMap selecting(const Split& split) {
  return [split](const Tensor& whole) {
    return own_part(whole, along_features(split, whole)).clone();
  };
}

// The first rank's values, or this rank's part of those.
Tensor adopt(nn::Module& module, const char* name, const Tensor& whole, const ProcessGroup& group,
             const Split* split) {
  if (!whole.defined()) return module.register_parameter(name, {}, /*requires_grad=*/false);
  const Tensor parameter = whole.detach().clone();
  check_same_tensors(parameter, group);
  broadcast(parameter, get_global_rank(group, 0), {group});
  if (split != nullptr) shard_parameter(parameter, *split, Sharder::TensorParallel);
  return module.register_parameter(name, parameter, whole.requires_grad());
}

}  // namespace

ColumnParallelLinearImpl::ColumnParallelLinearImpl(const nn::Linear& whole,
                                                   const ColumnParallelOptions& options)
    : outputs_{own_group(options.group), 0, whole->weight.size(0)},
      gathers_output_(options.gather_output) {
  weight = adopt(*this, "weight", whole->weight, outputs_.group, &outputs_);
  bias = adopt(*this, "bias", whole->bias, outputs_.group, &outputs_);
}

Tensor ColumnParallelLinearImpl::forward(const Tensor& input) {
  const Tensor own =
      linear(differentiable(input, unchanged, summing(outputs_.group)), weight, bias);
  return gathers_output_ ? differentiable(own, joining(outputs_), selecting(outputs_)) : own;
}

RowParallelLinearImpl::RowParallelLinearImpl(const nn::Linear& whole,
                                             const RowParallelOptions& options)
    : inputs_{own_group(options.group), 1, whole->weight.size(1)},
      input_is_parallel_(options.input_is_parallel) {
  weight = adopt(*this, "weight", whole->weight, inputs_.group, &inputs_);
  bias = adopt(*this, "bias", whole->bias, inputs_.group, nullptr);
}

Tensor RowParallelLinearImpl::forward(const Tensor& input) {
  const int64_t features = input_is_parallel_ ? inputs_.length(inputs_.group.rank()) : inputs_.size;
  check<ValueError>(input.dim() > 0 && input.size(-1) == features,
                    "RowParallelLinear: expected {} features, but the input has sizes {}. Is "
                    "input_is_parallel right?",
                    features, input.sizes());
  const Tensor own =
      input_is_parallel_ ? input : differentiable(input, selecting(inputs_), joining(inputs_));
  const Tensor sum = differentiable(linear(own, weight), summing(inputs_.group), unchanged);
  return bias.defined() ? sum.add(bias.to(sum.dtype())) : sum;
}

}  // namespace rush::distributed
