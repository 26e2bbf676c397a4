// A tensor's elements to and from Python's lists and bytes.

#include "elements.h"

#include <cstring>
#include <vector>

#include "core/check.h"
#include "core/make_tensor.h"
#include "core/visit_dtype.h"
#include "operator_call.h"
#include "values.h"

namespace rush::python {
namespace {

// Elements pass through the widest dtype of their kind, so that few types need code here.
ScalarType widest_like(ScalarType dtype) {
  if (isComplexType(dtype)) return kComplexDouble;
  if (isFloatingType(dtype)) return kDouble;
  return dtype == kBool || dtype == kUInt64 ? dtype : kLong;
}

template <class Body>
auto visit_widest(ScalarType dtype, const Body& body) {
  if (dtype == kComplexDouble) return body.template operator()<Complex<double>>();
  if (dtype == kDouble) return body.template operator()<double>();
  if (dtype == kUInt64) return body.template operator()<uint64_t>();
  return dtype == kBool ? body.template operator()<bool>() : body.template operator()<int64_t>();
}

// Contiguous, on the CPU, and with the values themselves in memory.
TensorBase plain_copy(const TensorBase& tensor, ScalarType dtype) {
  check(!tensor.is_nested(),
        "a nested tensor has no rectangle of elements. Unbind or pad it first.");
  check(!tensor.is_quantized(), "a quantized tensor's elements are codes. Dequantize it first.");
  check<NotImplementedError>(!tensor.is_meta(), "a meta tensor has no data");
  const TensorBase copy = allocate_tensor(TensorSpec::contiguous(tensor.sizes(), dtype), kCPU);
  return compute("aten::copy_", {copy, tensor});
}

template <class T>
nb::object nested_lists(const T*& next, IntArrayRef sizes) {
  if (sizes.empty()) return to_python(Scalar(*next++));
  nb::object list = nb::steal(PyList_New(sizes[0]));
  if (!list.is_valid()) throw nb::python_error();
  for (int64_t i = 0; i < sizes[0]; ++i) {
    PyList_SET_ITEM(list.ptr(), i, nested_lists(next, sizes.slice(1)).release().ptr());
  }
  return list;
}

nb::object to_lists(const TensorBase& tensor) {
  const TensorBase wide = plain_copy(tensor, widest_like(tensor.dtype()));
  return visit_widest(wide.dtype(), [&]<class T>() {
    const T* next = wide.data_ptr<T>();
    return nested_lists(next, wide.sizes());
  });
}

class SequenceReader {
 public:
  explicit SequenceReader(nb::handle data) { read(data, 0, true); }

  TensorBase to_tensor(std::optional<ScalarType> asked) const {
    const ScalarType dtype = asked.value_or(inferred_.value_or(kFloat));
    const TensorBase wide =
        allocate_tensor(TensorSpec::contiguous(sizes_, widest_like(dtype)), kCPU);
    visit_widest(wide.dtype(), [&]<class T>() {
      T* next = wide.data_ptr<T>();
      for (const Scalar& number : numbers_) {
        if (isIntegralType(dtype, false)) number.check_fits(dtype);
        *next++ = number.to<T>();
      }
    });
    return wide.dtype() == dtype ? wide : plain_copy(wide, dtype);
  }

 private:
  void read(nb::handle object, size_t depth, bool sets_dtype) {
    if (const std::optional<Scalar> number = to_number(object)) {
      if (sets_dtype) promote(dtype_of_number(object, *number));
      check_size(depth, kNumber);
      numbers_.push_back(*number);
    } else if (is_tensor(object)) {
      const TensorBase tensor = python::to_tensor(object);
      promote(tensor.dtype());
      read(to_lists(tensor), depth, false);
    } else {
      check<ValueError>(!PyUnicode_Check(object.ptr()), "tensor: a tensor cannot hold text");
      check<TypeError>(PySequence_Check(object.ptr()),
                       "tensor: expected numbers or sequences of them, but got this {}",
                       type_name_of(object));
      check<ValueError>(depth < kMaxRank, "tensor: a tensor has at most {} dimensions", kMaxRank);
      // A copy, since reading an item may run Python code that changes the sequence.
      const nb::tuple items(object);
      check_size(depth, static_cast<int64_t>(items.size()));
      for (const nb::handle item : items) read(item, depth + 1, sets_dtype);
    }
  }

  // The first item at each depth sets the size that all others must have.
  void check_size(size_t depth, int64_t size) {
    if (depth == sizes_.size() && numbers_.empty() && size != kNumber)
      return sizes_.push_back(size);
    const int64_t expected = depth < sizes_.size() ? sizes_[depth] : kNumber;
    if (size == expected) return;
    const auto name = [](int64_t length) {
      return length == kNumber ? "a number" : format_message("a sequence of {}", length);
    };
    const std::string message = format_message("tensor: expected {} at depth {}, but got {}",
                                               name(expected), depth, name(size));
    if (size == kNumber || expected == kNumber) throw TypeError(message);
    throw ValueError(message);
  }

  static ScalarType dtype_of_number(nb::handle object, const Scalar& number) {
    if (type_name_of(object).starts_with("numpy.")) {
      if (const std::optional<ScalarType> dtype = to_dtype(object.attr("dtype"))) return *dtype;
    }
    if (number.isComplex()) return kComplexFloat;
    return number.isFloatingPoint() ? kFloat : number.isBoolean() ? kBool : kLong;
  }

  void promote(ScalarType dtype) {
    if (inferred_ != dtype) inferred_ = inferred_ ? promoteTypes(*inferred_, dtype) : dtype;
  }

  static constexpr int64_t kNumber = -1;
  DimVector sizes_;
  std::vector<Scalar> numbers_;
  std::optional<ScalarType> inferred_;
};

nb::object from_sequences(nb::handle data, nb::handle dtype) {
  const std::optional<ScalarType> asked = to_dtype(dtype);
  check<TypeError>(asked || dtype.is_none(), "tensor: 'dtype' must be a dtype, but got this {}",
                   type_name_of(dtype));
  return to_python(tensor_from_sequences(data, asked));
}

nb::bytes to_bytes(const TensorBase& tensor) {
  const TensorBase plain = plain_copy(tensor, tensor.dtype());
  return nb::bytes(plain.data_ptr(), plain.nbytes());
}

nb::object from_bytes(const nb::bytes& bytes, const TensorBase& blank) {
  check<ValueError>(bytes.size() == blank.nbytes(), "expected {} bytes of elements, but got {}",
                    blank.nbytes(), bytes.size());
  const TensorBase tensor =
      allocate_tensor(TensorSpec::contiguous(blank.sizes(), blank.dtype()), kCPU);
  if (bytes.size() > 0) std::memcpy(tensor.data_ptr(), bytes.data(), bytes.size());
  return to_python(tensor);
}

}  // namespace

TensorBase tensor_from_sequences(nb::handle data, std::optional<ScalarType> dtype) {
  return SequenceReader(data).to_tensor(dtype);
}

void bind_elements(nb::module_& module) {
  module.def("to_lists", to_lists);
  module.def("from_sequences", from_sequences, nb::arg().none(), nb::arg().none());
  module.def("to_bytes", to_bytes);
  module.def("from_bytes", from_bytes);
}

}  // namespace rush::python
