#include "dlpack.h"

#include <nanobind/ndarray.h>

#include <algorithm>

#include <rushlight/cuda.h>

#include "core/check.h"
#include "core/current_device.h"
#include "core/dtype_set.h"
#include "core/make_tensor.h"
#include "ops/kinds/tensor_kind.h"

namespace rush::python {
namespace {

using Code = nb::dlpack::dtype_code;
using Description = nb::dlpack::dltensor;

// The two structs that a capsule may hold. The protocol fixes their layout.
struct LegacyLoan {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";
  Description description;
  void* context = nullptr;
  void (*give_back)(LegacyLoan*) = nullptr;
};

struct VersionedLoan {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";
  uint32_t major_version = 1;
  uint32_t minor_version = 0;
  void* context = nullptr;
  void (*give_back)(VersionedLoan*) = nullptr;
  uint64_t flags = 0;
  Description description;
};

constexpr uint64_t kReadOnlyFlag = 1;
constexpr uint64_t kCopiedFlag = 2;

[[noreturn]] void refuse(const std::string& reason) { throw nb::buffer_error(reason.c_str()); }

// DLPack's codes for them follow each other from 10.
constexpr ScalarType kFloat8Dtypes[] = {kFloat8_e4m3fn, kFloat8_e4m3fnuz, kFloat8_e5m2,
                                        kFloat8_e5m2fnuz, kFloat8_e8m0fnu};

nb::dlpack::dtype encode(ScalarType dtype) {
  Code code = isSignedType(dtype) ? Code::Int : Code::UInt;
  if (dtype == kBool) code = Code::Bool;
  if (isComplexType(dtype)) code = Code::Complex;
  if (isFloatingType(dtype)) code = dtype == kBFloat16 ? Code::Bfloat : Code::Float;
  auto number = static_cast<uint8_t>(code);
  if (isFloat8Type(dtype)) number = 10 + (std::ranges::find(kFloat8Dtypes, dtype) - kFloat8Dtypes);
  return {number, static_cast<uint8_t>(8 * elementSize(dtype)), 1};
}

ScalarType decode(nb::dlpack::dtype encoded) {
  for (const ScalarType dtype : kAllDtypes) {
    if (!isQIntType(dtype) && encode(dtype) == encoded) return dtype;
  }
  refuse(format_message(
      "no dtype has the DLPack code {} and {} bits. Convert to float32 or int64 first.",
      encoded.code, encoded.bits * encoded.lanes));
}

std::byte* first_element(const Description& description) {
  return static_cast<std::byte*>(description.data) + description.byte_offset;
}

Device device_of(const Description& description) {
  const auto [type, index] = description.device;
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return kCPU;
  if (type != nb::device::cuda::value || index < 0 || index > INT8_MAX) {
    refuse("only CPU and CUDA memory can be shared. Move the data to the CPU first.");
  }
  return resolve_device({kCUDA, static_cast<DeviceIndex>(index)});
}

nb::dlpack::device encode(Device device) {
  if (device.is_cpu()) return {nb::device::cpu::value, 0};
  if (!device.is_cuda()) refuse(format_message("a {} tensor cannot be shared", device));
  return {nb::device::cuda::value, device.index()};
}

ViewSpec view_of(const Description& description) {
  const IntArrayRef sizes(description.shape, description.ndim);
  ViewSpec view{sizes, contiguous_strides(sizes), 0, decode(description.dtype)};
  if (description.strides == nullptr) return view;
  const bool is_empty = checked_numel(sizes) == 0;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    const bool is_unused = is_empty || sizes[dim] == 1;
    if (description.strides[dim] >= 0 || !is_unused) view.strides[dim] = description.strides[dim];
  }
  return view;
}

/// A tensor, or else what stands in its way.
struct Borrowed {
  TensorBase tensor;
  const char* obstacle = nullptr;
};

template <class Loan>
Borrowed take_loan(nb::handle capsule, Loan* loan) {
  const Device device = device_of(loan->description);
  ViewSpec view = view_of(loan->description);
  std::byte* data = first_element(loan->description);
  if (checked_numel(view.sizes) == 0) {
    return {allocate_tensor({view.sizes, view.strides, view.dtype}, device)};
  }
  if (data == nullptr) refuse("the source has elements, but no memory");
  if (std::any_of(view.strides.begin(), view.strides.end(), [](int64_t s) { return s < 0; })) {
    return {.obstacle = "has negative strides"};
  }
  const size_t element_size = elementSize(view.dtype);
  if (reinterpret_cast<uintptr_t>(data) % element_size != 0) return {.obstacle = "is misaligned"};

  if (device.is_cuda()) {
    // The producer was asked to order its work before the default stream's.
    const DeviceIndex index = device.index();
    cuda::getCurrentCUDAStream(index).wait_stream(cuda::getDefaultCUDAStream(index));
  }
  const size_t bytes = span_of(view.sizes, view.strides) * element_size;
  const TensorBase storage = borrow_bytes(data, bytes, device, [loan](void*) {
    if (loan->give_back != nullptr) loan->give_back(loan);
  });
  PyCapsule_SetName(capsule.ptr(), Loan::kUsedName);
  return {make_view(storage, std::move(view))};
}

template <class Loan>
Loan* loan_in(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Loan::kName) == 0) return nullptr;
  return static_cast<Loan*>(PyCapsule_GetPointer(capsule, Loan::kName));
}

Borrowed take_loan(nb::handle capsule) {
  if (auto* loan = loan_in<LegacyLoan>(capsule.ptr())) return take_loan(capsule, loan);
  auto* loan = loan_in<VersionedLoan>(capsule.ptr());
  if (loan == nullptr) refuse("expected a DLPack capsule that has not been used yet");
  if (loan->major_version != 1) refuse("only version 1 of DLPack is understood");
  if ((loan->flags & kReadOnlyFlag) != 0) return {.obstacle = "is read-only"};
  return take_loan(capsule, loan);
}

nb::object ask_for_capsule(nb::handle source, std::optional<bool> copy) {
  check<TypeError>(nb::hasattr(source, "__dlpack__"),
                   "expected a tensor or an array with a __dlpack__ method, but got {}",
                   Py_TYPE(source.ptr())->tp_name);
  const nb::object method = source.attr("__dlpack__");
  try {
    return method(nb::arg("stream") = nb::none(), nb::arg("max_version") = nb::make_tuple(1, 0),
                  nb::arg("copy") = copy ? nb::object(nb::bool_(*copy)) : nb::none());
  } catch (const nb::python_error& error) {
    // A producer from before DLPack 1 does not know these keywords, and never copies.
    if (!error.matches(PyExc_TypeError) || copy == true) throw;
    return method();
  }
}

template <class Loan>
nb::object lend(const TensorBase& tensor, Loan terms) {
  nb::dlpack::dtype dtype = encode(tensor.dtype());
  // A view of its own, whose sizes and strides no later operator changes.
  auto* view = new TensorBase(make_view(tensor, ViewSpec::of(tensor)));
  auto* loan = new Loan(terms);
  loan->context = view;
  loan->description = {.data = view->data_ptr(),
                       .device = encode(view->device()),
                       .ndim = static_cast<int32_t>(view->dim()),
                       .dtype = dtype,
                       .shape = view->impl().sizes.data(),
                       .strides = view->impl().strides.data()};
  loan->give_back = [](Loan* returned) {
    delete static_cast<TensorBase*>(returned->context);
    delete returned;
  };
  return nb::steal(PyCapsule_New(loan, Loan::kName, [](PyObject* capsule) {
    const nb::error_scope keep_pending_error;
    if (Loan* unused = loan_in<Loan>(capsule)) unused->give_back(unused);
  }));
}

// In the protocol, None and 1 are CUDA's default stream, and -1 asks for no ordering.
void order_before(const TensorBase& tensor, nb::handle stream) {
  intptr_t handle = 1;
  check<TypeError>(stream.is_none() || nb::try_cast(stream, handle),
                   "a stream is an int or None, but got this {}", type_name_of(stream));
  if (handle == -1) return;
  check<ValueError>(tensor.is_cuda() || stream.is_none(), "the CPU has no streams");
  check<ValueError>(handle > 0, "{} is no CUDA stream. The default one is 1.", handle);
  if (!tensor.is_cuda()) return;
  auto* consumer = handle == 1 ? nullptr : reinterpret_cast<CUstream_st*>(handle);
  cuda::getStreamFromExternal(consumer, tensor.get_device())
      .wait_stream(cuda::getCurrentCUDAStream(tensor.get_device()));
}

}  // namespace

TensorBase import_dlpack(nb::handle source, std::optional<bool> copy) {
  const bool is_capsule = PyCapsule_CheckExact(source.ptr());
  if (is_capsule && copy == true) refuse("a capsule cannot be copied. Pass the array itself.");
  Borrowed borrowed = is_capsule ? take_loan(source) : take_loan(ask_for_capsule(source, copy));
  if (borrowed.obstacle != nullptr && !is_capsule && !copy.has_value()) {
    borrowed = take_loan(ask_for_capsule(source, true));
  }
  if (borrowed.obstacle != nullptr) {
    refuse(format_message("the source {}, so it cannot be shared. Copy it.", borrowed.obstacle));
  }
  // PyTorch hands over the elements of a negated view as they are stored.
  const bool is_negated = type_name_of(source) != "numpy.ndarray" &&
                          nb::hasattr(source, "is_neg") && nb::cast<bool>(source.attr("is_neg")());
  if (is_negated && copy != true) return view_with_signs(borrowed.tensor, {.negated = true});
  return std::move(borrowed.tensor);
}

nb::object export_dlpack(const TensorBase& tensor, nb::handle stream, bool versioned,
                         bool is_copy) {
  encode(tensor.device());
  if (tensor.is_nested() || tensor.is_quantized()) {
    refuse("a nested or quantized tensor cannot be shared. Pad or dequantize it first.");
  }
  if (tensor.requires_grad()) {
    refuse("a tensor that requires gradients cannot be shared. Call detach() first.");
  }
  if (is_lazy(tensor)) {
    refuse("a conjugated, negated or zero tensor does not hold its values. Clone it first.");
  }
  order_before(tensor, stream);
  // Growing would move the data from under the consumer.
  detail::StorageImpl& storage = *tensor.impl().storage;
  if (storage.nbytes != 0) storage.resizable = false;
  return versioned ? lend(tensor, VersionedLoan{.flags = is_copy ? kCopiedFlag : 0})
                   : lend(tensor, LegacyLoan{});
}

nb::tuple dlpack_device(const TensorBase& tensor) {
  const auto [type, index] = encode(tensor.device());
  return nb::make_tuple(type, index);
}

}  // namespace rush::python
