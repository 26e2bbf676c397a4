#include "dispatch/kernel_freedoms.h"

#include <array>
#include <unordered_map>

namespace rush {
namespace {

using Table = std::unordered_map<const AnyKernelSlot*, KernelFreedoms>;

// Never destroyed, so that models run in static destructors.
Table& table_of(DeviceType device) {
  static auto& tables = *new std::array<Table, kDeviceTypeCount>;
  return tables[static_cast<size_t>(device)];
}

}  // namespace

const IValue& argument_of(const Launch& launch, std::string_view name) {
  return launch.arguments[launch.op->schema().find_argument(name).value()];
}

void declare_freedoms(const AnyKernelSlot& slot, DeviceType device,
                      const KernelFreedoms& freedoms) {
  table_of(device)[&slot] = freedoms;
}

KernelFreedoms freedoms_of(const Operator& op, DeviceType device) {
  if (op.traits.pointwise) return {.takes_strides = any_strides};
  const Table& table = table_of(device);
  const auto found = table.find(op.kernels);
  return found != table.end() ? found->second : KernelFreedoms();
}

}  // namespace rush
