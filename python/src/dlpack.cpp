#include "dlpack.h"

#include <type_traits>

#include <rushlight/cuda.h>

#include "capi/dlpack.h"
#include "core/check.h"
#include "ops/kinds/tensor_kind.h"

namespace rush::python {
namespace {

// What a capsule held before DLPack 1. The protocol fixes its layout.
struct LegacyLoan {
  RushTensor dl_tensor;
  void* manager_ctx;
  void (*deleter)(LegacyLoan*);
};
using VersionedLoan = RushManagedTensor;

template <class Loan>
constexpr bool kIsLegacy = std::is_same_v<Loan, LegacyLoan>;
template <class Loan>
constexpr const char* kName = kIsLegacy<Loan> ? "dltensor" : "dltensor_versioned";
template <class Loan>
constexpr const char* kUsedName = kIsLegacy<Loan> ? "used_dltensor" : "used_dltensor_versioned";

constexpr uint64_t kReadOnlyFlag = 1;
constexpr uint64_t kCopiedFlag = 2;

[[noreturn]] void refuse(const std::string& reason) { throw dlpack::SharingError(reason); }

/// A tensor, or else what stands in its way.
struct Borrowed {
  TensorBase tensor;
  const char* obstacle = nullptr;
};

template <class Loan>
Borrowed take_loan(nb::handle capsule, Loan* loan) {
  const dlpack::Foreign foreign(loan->dl_tensor);
  if (foreign.is_empty) return {foreign.borrow()};
  if (const char* obstacle = foreign.obstacle()) return {.obstacle = obstacle};
  if (foreign.device.is_cuda()) {
    // The producer was asked to order its work before the default stream's.
    const DeviceIndex index = foreign.device.index();
    cuda::getCurrentCUDAStream(index).wait_stream(cuda::getDefaultCUDAStream(index));
  }
  Borrowed borrowed{foreign.borrow([loan](void*) {
    if (loan->deleter != nullptr) loan->deleter(loan);
  })};
  PyCapsule_SetName(capsule.ptr(), kUsedName<Loan>);
  return borrowed;
}

template <class Loan>
Loan* loan_in(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kName<Loan>) == 0) return nullptr;
  return static_cast<Loan*>(PyCapsule_GetPointer(capsule, kName<Loan>));
}

Borrowed take_loan(nb::handle capsule) {
  if (auto* loan = loan_in<LegacyLoan>(capsule.ptr())) return take_loan(capsule, loan);
  auto* loan = loan_in<VersionedLoan>(capsule.ptr());
  if (loan == nullptr) refuse("expected a DLPack capsule that has not been used yet");
  if (loan->version.major != 1) refuse("only version 1 of DLPack is understood");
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
nb::object in_capsule(const TensorBase& tensor, Loan terms) {
  return nb::steal(PyCapsule_New(dlpack::lend(tensor, terms), kName<Loan>, [](PyObject* capsule) {
    const nb::error_scope keep_pending_error;
    if (Loan* unused = loan_in<Loan>(capsule)) unused->deleter(unused);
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
  dlpack::encode(tensor.device());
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
  return versioned ? in_capsule(tensor, dlpack::versioned_terms(is_copy ? kCopiedFlag : 0))
                   : in_capsule(tensor, LegacyLoan{});
}

nb::tuple dlpack_device(const TensorBase& tensor) {
  const auto [type, index] = dlpack::encode(tensor.device());
  return nb::make_tuple(type, index);
}

}  // namespace rush::python
