#include "capi/dlpack.h"

#include <algorithm>

#include "core/check.h"
#include "core/current_device.h"
#include "core/dtype_set.h"

namespace rush::dlpack {
namespace {

constexpr int32_t kPinnedMemory = 3;
constexpr uint8_t kFirstFloat8Code = 10;
// In the order of their codes.
constexpr ScalarType kFloat8Dtypes[] = {kFloat8_e4m3fn, kFloat8_e4m3fnuz, kFloat8_e5m2,
                                        kFloat8_e5m2fnuz, kFloat8_e8m0fnu};

ScalarType decode(RushDataType encoded) {
  for (const ScalarType dtype : kAllDtypes) {
    if (isQIntType(dtype)) continue;
    const RushDataType own = encode(dtype);
    if (own.code == encoded.code && own.bits == encoded.bits && encoded.lanes == 1) return dtype;
  }
  fail<SharingError>(
      "no dtype has the DLPack code {} and {} bits in {} lanes. Convert to float32 or int64 first.",
      encoded.code, encoded.bits, encoded.lanes);
}

Device decode(RushDevice encoded) {
  const auto [type, index] = encoded;
  if (type == RUSH_CPU || type == kPinnedMemory) return kCPU;
  check<SharingError>(type == RUSH_CUDA && index >= 0 && index <= INT8_MAX,
                      "only CPU and CUDA memory can be shared, but got DLPack's device {}:{}. Move "
                      "the data to the CPU, which is 1:0.",
                      type, index);
  return resolve_device({kCUDA, static_cast<DeviceIndex>(index)});
}

ViewSpec view_of(const RushTensor& description) {
  check<SharingError>(description.ndim >= 0 && description.ndim <= kMaxRank,
                      "expected 0 to {} dimensions, but got {}", kMaxRank, description.ndim);
  check<SharingError>(description.ndim == 0 || description.shape != nullptr, "the shape is null");
  const IntArrayRef sizes(description.shape, description.ndim);
  const bool is_empty = checked_numel(sizes) == 0;
  ViewSpec view{sizes, contiguous_strides(sizes), 0, decode(description.dtype)};
  if (description.strides == nullptr) return view;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    const bool is_unused = is_empty || sizes[dim] == 1;
    if (description.strides[dim] >= 0 || !is_unused) view.strides[dim] = description.strides[dim];
  }
  return view;
}

}  // namespace

RushDataType encode(ScalarType dtype) {
  uint8_t code = isSignedType(dtype) ? RUSH_INT : RUSH_UINT;
  if (dtype == kBool) code = RUSH_BOOL;
  if (isComplexType(dtype)) code = RUSH_COMPLEX;
  if (isFloatingType(dtype)) code = dtype == kBFloat16 ? RUSH_BFLOAT : RUSH_FLOAT;
  if (isFloat8Type(dtype)) {
    code = kFirstFloat8Code + (std::ranges::find(kFloat8Dtypes, dtype) - kFloat8Dtypes);
  }
  return {code, static_cast<uint8_t>(8 * elementSize(dtype)), 1};
}

RushDevice encode(Device device) {
  if (device.is_cpu()) return {RUSH_CPU, 0};
  check<SharingError>(device.is_cuda(), "a {} tensor cannot be shared", device);
  return {RUSH_CUDA, device.index()};
}

RushTensor describe_tensor(const TensorBase& tensor) {
  return {.data = tensor.data_ptr(),
          .device = encode(tensor.device()),
          .ndim = static_cast<int32_t>(tensor.dim()),
          .dtype = encode(tensor.dtype()),
          .shape = tensor.impl().sizes.data(),
          .strides = tensor.impl().strides.data()};
}

Foreign::Foreign(const RushTensor& description)
    : device(decode(description.device)),
      view(view_of(description)),
      data(static_cast<std::byte*>(description.data)),
      is_empty(checked_numel(view.sizes) == 0) {
  if (is_empty) return;
  check<SharingError>(data != nullptr, "the tensor has elements, but no memory");
  data += description.byte_offset;
}

const char* Foreign::obstacle() const {
  if (is_empty) return nullptr;
  if (std::ranges::any_of(view.strides, [](int64_t stride) { return stride < 0; })) {
    return "has negative strides";
  }
  return reinterpret_cast<uintptr_t>(data) % elementSize(view.dtype) != 0 ? "is misaligned"
                                                                          : nullptr;
}

TensorBase Foreign::borrow(std::function<void(void*)> on_release) const {
  if (is_empty) return allocate_tensor({view.sizes, view.strides, view.dtype}, device);
  const auto element_size = static_cast<int64_t>(elementSize(view.dtype));
  const int64_t bytes = checked_numel({span_of(view.sizes, view.strides), element_size});
  return make_view(borrow_bytes(data, bytes, device, std::move(on_release)), view);
}

}  // namespace rush::dlpack
