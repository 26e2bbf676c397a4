#include <algorithm>
#include <map>

#include "core/make_tensor.h"
#include "runtime/plan_passes/buffer_mover.h"
#include "runtime/plan_passes/passes.h"

namespace rush {
namespace {

// A `cat` step, without its empty parts.
struct Concatenation {
  std::vector<Access> parts;
  Access result;
  int64_t dim;
};

std::optional<Concatenation> concatenation_of(const Launch& launch, ArrayRef<Access> accesses) {
  if (accesses.size() != launch.arguments[0].tensors().size() + 1) return std::nullopt;
  const Access& result = accesses.back();
  if (result.tensor->numel() == 0) return std::nullopt;
  Concatenation cat{{}, result, wrap_dim(launch.arguments[1].to_int(), result.tensor->dim())};
  for (const Access& access : accesses) {
    if (!access.is_write && access.tensor->numel() != 0) cat.parts.push_back(access);
  }
  return cat;
}

// Some parts that follow each other in one storage, and the view that they make up.
struct Neighbours {
  ArrayRef<Access> parts;
  ViewSpec view;
};

// As many as there are from the first on.
Neighbours leading_neighbours(ArrayRef<Access> parts, int64_t dim) {
  const TensorBase& first = *parts[0].tensor;
  ViewSpec view = ViewSpec::of(first);
  size_t count = 1;
  for (; count < parts.size(); ++count) {
    const TensorBase& part = *parts[count].tensor;
    const int64_t end = view.offset + view.sizes[dim] * view.strides[dim];
    if (!part.is_alias_of(first) || part.dtype() != view.dtype || view.strides != part.strides() ||
        part.storage_offset() != end) {
      break;
    }
    view.sizes[dim] += part.size(dim);
  }
  return {parts.slice(0, count), std::move(view)};
}

// The copies that are left of the step, or nothing if it stays as it is.
std::optional<std::vector<Launch>> place_parts(const Concatenation& cat, BufferMover& mover) {
  static const Operator& copy = get_operator("aten::copy_");
  std::vector<Launch> copies;
  ViewSpec slice = ViewSpec::of(*cat.result.tensor);
  const auto advance = [&] { slice.offset += slice.sizes[cat.dim] * slice.strides[cat.dim]; };
  for (ArrayRef<Access> rest = cat.parts; !rest.empty();) {
    // The chunks of one tensor move together.
    const auto [parts, view] = leading_neighbours(rest, cat.dim);
    rest = rest.slice(parts.size());
    if (parts.size() == cat.parts.size() && mover.read_in_place(cat.result, parts, view)) break;
    const TensorBase joined = make_view(*parts[0].tensor, view);
    slice.sizes = view.sizes;
    if (mover.compute_in_place({&joined, parts[0].step, parts[0].buffer, false}, cat.result,
                               slice)) {
      advance();
      continue;
    }
    // These tensors are known to the mover, which may yet take them elsewhere.
    for (const Access& part : parts) {
      slice.sizes = part.tensor->sizes();
      copies.push_back({&copy, {make_view(*cat.result.tensor, slice), *part.tensor, false}, {}});
      advance();
    }
  }
  if (copies.size() == cat.parts.size()) return std::nullopt;
  return copies;
}

}  // namespace

void concatenate_in_place(Plan& plan, DeviceType device) {
  static const Operator& cat_op = get_operator("aten::cat");
  const auto is_cat = [&](const Step& step) { return step.launch.op == &cat_op; };
  if (std::none_of(plan.steps.begin(), plan.steps.end(), is_cat)) return;

  BufferMover mover(plan, device);
  std::map<size_t, std::vector<Launch>> copies_at;
  for (size_t step = plan.steps.size(); step-- > plan.setup_steps;) {
    if (!is_cat(plan.steps[step])) continue;
    const auto cat = concatenation_of(plan.steps[step].launch, mover.accesses().of_step(step));
    if (!cat) continue;
    if (auto copies = place_parts(*cat, mover)) copies_at[step] = *std::move(copies);
  }

  std::vector<Step> steps;
  steps.reserve(plan.steps.size());
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    const auto replaced = copies_at.find(step);
    if (replaced == copies_at.end()) {
      steps.push_back(std::move(plan.steps[step]));
      continue;
    }
    for (Launch& copy : replaced->second) {
      const AnyKernelSlot::Function kernel = copy.op->kernels->require(device);
      steps.push_back({std::move(copy), kernel, plan.steps[step].node_name});
    }
  }
  plan.steps = std::move(steps);
}

}  // namespace rush
