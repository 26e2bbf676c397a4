// Finds a launch's loop by calling its kernel with a listener. So every pointwise operator can be
// fused as it is written, with the choices that its kernel makes.

#include "backends/cpu/fusion/block_loop.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/call_listener.h"
#include "core/dtype_set.h"
#include "core/make_tensor.h"
#include "kernels/all.h"
#include "kernels/amax.h"
#include "kernels/amin.h"
#include "kernels/any.h"
#include "kernels/copy.h"
#include "kernels/div.h"
#include "kernels/fmod.h"
#include "kernels/linalg_vector_norm.h"
#include "kernels/mean.h"
#include "kernels/remainder.h"
#include "kernels/std.h"
#include "kernels/sum.h"
#include "kernels/var.h"

namespace rush::cpu {
namespace {

bool is_one_of(const Launch& launch, std::initializer_list<const AnyKernelSlot*> slots) {
  return std::find(slots.begin(), slots.end(), launch.op->kernels) != slots.end();
}

// These kernels do nothing but call the driver, so they can be given tensors with no data.
bool is_reduction(const Launch& launch) {
  return is_one_of(launch,
                   {&kernels::sum_dim_IntList, &kernels::mean_dim, &kernels::amax, &kernels::amin,
                    &kernels::any_dims, &kernels::all_dims, &kernels::var_correction,
                    &kernels::std_correction, &kernels::linalg_vector_norm});
}

bool may_divide_by_zero(const Launch& launch) {
  return !launch.outputs[0].is_floating_point() &&
         is_one_of(launch,
                   {&kernels::div_Tensor_mode, &kernels::fmod_Tensor, &kernels::remainder_Tensor});
}

bool has_ordinary_dtypes(const Launch& launch) {
  const auto is_usual = [](ArrayRef<TensorBase> tensors) {
    return std::all_of(tensors.begin(), tensors.end(), [](const TensorBase& tensor) {
      return !tensor.defined() || is_ordinary(tensor.dtype());
    });
  };
  return is_usual(launch.outputs) &&
         std::all_of(launch.arguments.begin(), launch.arguments.end(),
                     [&](const IValue& argument) { return is_usual(argument.tensors()); });
}

// A tensor for which a pointwise kernel chooses as for `traced`, with one element or none. It is a
// real one, since the kernel need not go through the driver.
TensorBase stand_in_for(const TensorBase& traced) {
  const DimVector sizes(traced.dim(), traced.numel() == 1 ? 1 : 0);
  TensorBase tensor = allocate_tensor(TensorSpec::contiguous(sizes, traced.dtype()), kCPU);
  if (tensor.numel() == 1) std::memset(tensor.data_ptr(), 0, tensor.nbytes());
  return tensor;
}

class LoopFinder final : CallListener {
 public:
  explicit LoopFinder(const Launch& launch) : launch_(launch) { call_listener = this; }
  LoopFinder(const LoopFinder&) = delete;
  LoopFinder& operator=(const LoopFinder&) = delete;
  ~LoopFinder() { call_listener = nullptr; }

  // The kernel gets these in place of the launch's own.
  std::unique_ptr<BlockLoop> find(const Stack& arguments, const TensorBase& output) {
    arguments_ = &arguments;
    launch_.op->run_kernel(launch_.op->kernels->require(kCPU), arguments.data(), &output);
    if (calls_ != 1 || !is_usable_) return nullptr;
    loop_->output = launch_.outputs.data();
    return std::move(loop_);
  }

 private:
  void add_input(const TensorBase& heard, InputDtypes dtypes) {
    for (size_t i = 0; i < arguments_->size(); ++i) {
      if (!(*arguments_)[i].is_tensor() || !(*arguments_)[i].to_tensor().is_same(heard)) continue;
      loop_->input_dtypes[loop_->inputs.size()] = dtypes;
      loop_->inputs.push_back(&launch_.arguments[i].to_tensor());
      return;
    }
    is_usable_ = false;
  }

  void hear(const PointwiseFunction& function, const PointwiseCall& call) override {
    if (++calls_ > 1) return;
    const TypedLoop typed = loop_for(function, call.dtype);
    is_usable_ = typed.loop != nullptr && is_ordinary(call.dtype);
    loop_->function = {.loop = typed.loop, .constants = call.constants};
    loop_->result_dtype = result_of(function, typed);
    loop_->grain = grain_of(function.traits);
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      add_input(*call.inputs.begin()[i], input_dtypes(function.traits, call, typed, i));
    }
  }

  void hear(const Reducer& reducer, const ReductionCall& call) override {
    if (++calls_ > 1) return;
    is_usable_ = is_reduction(launch_) && reducer.state_size <= kLargestRowState;
    loop_->function = {.reducer = &reducer, .divisor = call.divisor};
    loop_->result_dtype = reducer.result_dtypes[0];
    loop_->reduced = call.dims;
    const bool casts = call.dtype != ScalarType::Undefined;
    add_input(call.input, {casts ? call.dtype : reducer.dtype, reducer.dtype});
  }

  const Launch& launch_;
  const Stack* arguments_ = nullptr;
  std::unique_ptr<BlockLoop> loop_ = std::make_unique<BlockLoop>();
  int calls_ = 0;
  bool is_usable_ = false;
};

std::unique_ptr<BlockLoop> loop_of_copy(const Launch& launch) {
  auto loop = std::make_unique<BlockLoop>();
  loop->output = &launch.arguments[0].to_tensor();
  loop->inputs = {&launch.arguments[1].to_tensor()};
  // A source may have more dimensions than its target, of size 1.
  return loop->inputs[0]->dim() <= loop->output->dim() ? std::move(loop) : nullptr;
}

std::unique_ptr<BlockLoop> loop_of_pointwise(const Launch& launch) {
  Stack arguments = launch.arguments;
  for (IValue& argument : arguments) {
    if (argument.kind() == IValue::Kind::TensorList) return nullptr;
    if (argument.is_tensor() && argument.to_tensor().is_meta()) {
      argument = stand_in_for(argument.to_tensor());
    }
  }
  try {
    return LoopFinder(launch).find(arguments, stand_in_for(launch.outputs[0]));
  } catch (const Error&) {
    // It looked at the elements itself, or refuses its arguments, as it will again in the run.
    return nullptr;
  }
}

}  // namespace

std::unique_ptr<BlockLoop> block_loop_of(const Launch& launch) {
  const bool copies = launch.op->kernels == &kernels::copy_;
  const bool maps = launch.op->traits.pointwise && !launch.op->traits.random &&
                    launch.outputs.size() == 1 && !may_divide_by_zero(launch);
  if (!(copies || maps || is_reduction(launch)) || !has_ordinary_dtypes(launch)) return nullptr;
  if (copies) return loop_of_copy(launch);
  if (maps) return loop_of_pointwise(launch);
  return LoopFinder(launch).find(launch.arguments, launch.outputs[0]);
}

}  // namespace rush::cpu
