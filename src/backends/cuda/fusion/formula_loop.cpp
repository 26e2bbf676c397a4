#include "backends/cuda/fusion/formula_loop.h"

#include <algorithm>

#include "backends/cuda/pointwise/driver.h"
#include "core/dtype_set.h"
#include "core/make_tensor.h"
#include "ops/pointwise/cast_number.h"

namespace rush::cuda_backend {
namespace {

bool has_ordinary_dtypes(const Launch& launch) {
  const auto are_ordinary = [](ArrayRef<TensorBase> tensors) {
    return std::all_of(tensors.begin(), tensors.end(), [](const TensorBase& tensor) {
      return !tensor.defined() || is_ordinary(tensor.dtype());
    });
  };
  return are_ordinary(launch.outputs) &&
         std::all_of(launch.arguments.begin(), launch.arguments.end(),
                     [&](const IValue& argument) { return are_ordinary(argument.tensors()); });
}

std::unique_ptr<const FormulaLoop> loop_of_copy(const Launch& launch) {
  const TensorBase& target = launch.arguments[0].to_tensor();
  const TensorBase& source = launch.arguments[1].to_tensor();
  const bool truncates =
      source.is_floating_point() && isIntegralType(target.dtype(), /*include_bool=*/false);
  // A source may have more dimensions than its target, of size 1.
  if (truncates || !source.is_meta() || source.dim() > target.dim()) return nullptr;
  auto loop = std::make_unique<FormulaLoop>();
  loop->output = &target;
  loop->inputs = {&source};
  return loop;
}

// Calls a launch's kernel on its meta tensors, and keeps the formula that it chose.
class FormulaFinder final : PointwiseListener {
 public:
  explicit FormulaFinder(const Launch& launch) : launch_(launch) { pointwise_listener = this; }
  FormulaFinder(const FormulaFinder&) = delete;
  FormulaFinder& operator=(const FormulaFinder&) = delete;
  ~FormulaFinder() { pointwise_listener = nullptr; }

  std::unique_ptr<const FormulaLoop> find() try {
    const Operator& op = *launch_.op;
    op.run_kernel(op.kernels->require(kCUDA), launch_.arguments.data(), launch_.outputs.data());
    return calls_ == 1 ? std::move(loop_) : nullptr;
  } catch (const Error&) {
    // It refuses its arguments, as it will again in the run.
    return nullptr;
  }

 private:
  void hear(const PointwiseFunction& function, const PointwiseCall& call) override {
    ++calls_;
    if (!function.is_fusable || !is_ordinary(call.dtype) || function.may_refuse(call.dtype) ||
        !call.out.is_same(launch_.outputs[0])) {
      return;
    }
    auto loop = std::make_unique<FormulaLoop>();
    loop->output = &launch_.outputs[0];
    loop->formula = function.name;
    loop->computed = compute_dtype_of(function, call.dtype);
    for (const TensorBase* input : call.inputs) {
      const ScalarType promoted = promoted_dtype_of(function, call, loop->arguments.size());
      if (input->is_cpu()) {
        loop->arguments.push_back({.number = cast_number(read_scalar(*input), promoted)});
        continue;
      }
      const TensorBase* own = own_tensor(*input);
      if (own == nullptr) return;
      loop->arguments.push_back({loop->inputs.size(), promoted});
      loop->inputs.push_back(own);
    }
    for (size_t i = 0; i < call.constants.size(); ++i) {
      loop->arguments.push_back({.number = cast_constant(call.constants.begin()[i], call.dtype)});
    }
    loop_ = std::move(loop);
  }

  const TensorBase* own_tensor(const TensorBase& tensor) const {
    for (const IValue& argument : launch_.arguments) {
      if (argument.is_tensor() && argument.to_tensor().is_same(tensor))
        return &argument.to_tensor();
    }
    return nullptr;
  }

  const Launch& launch_;
  int calls_ = 0;
  std::unique_ptr<const FormulaLoop> loop_;
};

}  // namespace

std::unique_ptr<const FormulaLoop> formula_loop_of(const Launch& launch) {
  static const Operator& copy = get_operator("aten::copy_");
  const Operator::Traits& traits = launch.op->traits;
  const bool maps = traits.pointwise && !traits.random && launch.outputs.size() == 1;
  if (!(maps || launch.op == &copy) || !has_ordinary_dtypes(launch)) return nullptr;
  return maps ? FormulaFinder(launch).find() : loop_of_copy(launch);
}

}  // namespace rush::cuda_backend
