#include "backends/vulkan/runtime/arguments.h"

#include <algorithm>

#include "core/shape.h"

namespace rush::vulkan_backend {
namespace {

struct SiteDim {
  int64_t size;
  std::array<int64_t, kMostOperands> strides;
};

IntArrayRef site_sizes(const Dispatch::Operand& operand) {
  if (operand.view.is_absent()) return {};
  return IntArrayRef(operand.view.sizes).slice(0, operand.view.rank() - operand.own);
}

std::vector<SiteDim> site_dims(ArrayRef<Dispatch::Operand> operands, IntArrayRef sizes) {
  std::vector<SiteDim> dims;
  for (size_t back = 1; back <= sizes.size(); ++back) {
    SiteDim dim{.size = sizes[sizes.size() - back]};
    for (size_t i = 0; i < operands.size(); ++i) {
      const IntArrayRef own = site_sizes(operands[i]);
      if (back > own.size() || own[own.size() - back] == 1) continue;
      dim.strides[i] = operands[i].view.strides[own.size() - back];
    }
    if (dim.size != 1) dims.push_back(dim);
  }
  return dims;
}

bool continues(const SiteDim& inner, const SiteDim& outer) {
  return std::equal(inner.strides.begin(), inner.strides.end(), outer.strides.begin(),
                    [&](int64_t step, int64_t next) { return step * inner.size == next; });
}

}  // namespace

bool describe_sites(ArrayRef<Dispatch::Operand> operands, int64_t parts, Arguments& arguments) {
  DimVector sizes;
  size_t leader = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const auto& [view, own, quad_dim, is_written] = operands[i];
    sizes = broadcast_sizes(sizes, site_sizes(operands[i]));
    if (is_written && !site_sizes(operands[i]).empty()) leader = i;
    Arguments::Operand& described = arguments.operands[i] = {.sizes = {1, 1, 1, 1}};
    for (int dim = 0; dim < own && !view.is_absent(); ++dim) {
      described.sizes.values[dim] = to_int(view.size(dim - own));
      if (view.size(dim - own) > 1) described.steps.values[dim] = to_int(view.stride(dim - own));
    }
  }
  const int64_t invocations = checked_numel({checked_numel(sizes), parts});
  if (invocations == 0) return false;
  // The last workgroups count past the end.
  to_int(invocations + invocations / 1024 + kGroupSize);
  arguments.invocations = to_int(invocations);
  arguments.parts = to_int(parts);

  std::vector<SiteDim> dims = site_dims(operands, sizes);
  std::stable_sort(dims.begin(), dims.end(), [&](const SiteDim& a, const SiteDim& b) {
    return std::abs(a.strides[leader]) < std::abs(b.strides[leader]);
  });
  arguments.rank = 0;
  for (size_t i = 0; i < dims.size();) {
    SiteDim dim = dims[i];
    while (++i < dims.size() && continues(dim, dims[i])) dim.size *= dims[i].size;
    Arguments::Dim& described = arguments.dims[arguments.rank++];
    described.size = to_int(dim.size);
    std::transform(dim.strides.begin(), dim.strides.end(), described.strides, to_int);
  }
  return true;
}

}  // namespace rush::vulkan_backend
