#include "gpu/missing_kernels.h"

#include <dlfcn.h>

#include <algorithm>

#include "dispatch/operator.h"
#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

// The record of an operator whose kernel allocates the result does not lead to its slot, which is
// the variable `rush::kernels::<name>_<overload>`.
const AnyKernelSlot* slot_of(const Operator& op) {
  if (op.kernels != nullptr) return op.kernels;
  std::string name(op.full_name().substr(op.full_name().find("::") + 2));
  if (op.full_name().starts_with("torchvision::")) name.insert(0, "torchvision_");
  std::ranges::replace(name, '.', '_');
  const std::string symbol = "_ZN4rush7kernels" + std::to_string(name.size()) + name + "E";
  return static_cast<const AnyKernelSlot*>(dlsym(RTLD_DEFAULT, symbol.c_str()));
}

}  // namespace

std::set<std::string> operators_without_a_kernel() {
  EXPECT_NE(slot_of(get_operator("aten::nonzero")), nullptr);
  EXPECT_NE(slot_of(get_operator("torchvision::nms")), nullptr);
  std::set<std::string> missing;
  for (const Operator* op : all_operators()) {
    const AnyKernelSlot* slot = slot_of(*op);
    if (slot == nullptr || op->run_composite != nullptr || op->functional != nullptr) continue;
    if (slot->find(kCPU) != nullptr && slot->find(kGpu) == nullptr)
      missing.emplace(op->full_name());
  }
  return missing;
}

}  // namespace rush::testing
