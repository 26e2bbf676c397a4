#include "gpu/matches_cpu.h"

#include <exception>
#include <string>
#include <typeindex>
#include <vector>

#include <rushlight/error.h>

#include "core/make_tensor.h"
#include "dispatch/operator.h"

namespace rush::testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;
using Computation = std::function<Stack(const Stack&)>;

/// Makes copies on one device, in which tensors share memory as the originals do.
class Copier {
 public:
  explicit Copier(Device device) : device_(device) {}

  Tensor copy(const Tensor& tensor) {
    if (!tensor.defined() || is_wrapped_number(tensor)) return tensor;
    if (tensor.is_nested() || tensor.is_quantized()) return tensor.clone().to(device_);
    for (const auto& [original, twin] : tensors_) {
      if (original.is_same(tensor)) return twin;
    }
    Tensor twin(make_view(copy_of_storage(tensor), ViewSpec::of(tensor)));
    if (tensor.is_conj()) twin = result_of("_conj", {twin});
    if (tensor.is_neg()) twin = result_of("_neg_view", {twin});
    if (tensor.requires_grad()) twin = twin.detach().requires_grad_();
    return tensors_.emplace_back(tensor, twin).twin;
  }

  Stack copy(Stack values) {
    for (IValue& value : values) {
      if (value.is_tensor()) value = copy(Tensor(value.to_tensor()));
      if (value.kind() == IValue::Kind::Device) value = device_;
      if (value.kind() != IValue::Kind::TensorList) continue;
      std::vector<TensorBase> list;
      for (const TensorBase& item : value.to_tensor_list()) list.push_back(copy(Tensor(item)));
      value = tensors(list);
    }
    return values;
  }

  size_t storage_count() const { return storages_.size(); }
  /// All of a copied storage, with the dtype of the first tensor that views it.
  Tensor storage(size_t index) const {
    const auto& [original, bytes] = storages_[index];
    const int64_t count = bytes.numel() / original.element_size();
    return Tensor(make_view(bytes, {{count}, {1}, 0, original.dtype()}));
  }

 private:
  struct Copied {
    Copied(Tensor from, Tensor to) : original(std::move(from)), twin(std::move(to)) {}
    Tensor original;
    Tensor twin;
  };

  Tensor copy_of_storage(const Tensor& tensor) {
    for (const auto& [original, bytes] : storages_) {
      if (original.is_alias_of(tensor)) return bytes;
    }
    const Tensor source(storage_bytes(tensor));
    const Tensor bytes(allocate_tensor(TensorSpec::like(source), device_));
    bytes.copy_(source);
    return storages_.emplace_back(tensor, bytes).twin;
  }

  Device device_;
  std::vector<Copied> tensors_;
  std::vector<Copied> storages_;
};

AssertionResult compare_results(const IValue& actual, const IValue& expected,
                                std::optional<Tolerance> tolerance) {
  if (actual.kind() == expected.kind() && actual.is_number()) {
    return is_close(Tensor(wrap_number(actual.to_scalar())),
                    Tensor(wrap_number(expected.to_scalar())), tolerance);
  }
  const ArrayRef<TensorBase> got = actual.tensors();
  const ArrayRef<TensorBase> wanted = expected.tensors();
  if (actual.kind() != expected.kind() || got.size() != wanted.size() ||
      (got.empty() && describe(actual) != describe(expected))) {
    return AssertionFailure() << "got " << describe(actual) << ", expected " << describe(expected);
  }
  for (size_t i = 0; i < got.size(); ++i) {
    AssertionResult result = is_close(Tensor(got[i]), Tensor(wanted[i]), tolerance);
    if (!result) return got.size() > 1 ? result << "\nin item " << i : result;
  }
  return AssertionSuccess();
}

AssertionResult compare_devices(const Computation& compute, const Stack& arguments,
                                std::optional<Tolerance> tolerance, const char*& place) {
  Copier cpu(kCPU);
  const Stack expected = compute(cpu.copy(arguments));
  place = "the GPU";
  Copier gpu(kGpu);
  const Stack actual = compute(gpu.copy(arguments));

  if (actual.size() != expected.size()) {
    return AssertionFailure() << actual.size() << " results, expected " << expected.size();
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    AssertionResult result = compare_results(actual[i], expected[i], tolerance);
    if (!result) return result << "\nin result " << i;
  }
  for (size_t i = 0; i < cpu.storage_count(); ++i) {
    AssertionResult result = is_close(gpu.storage(i), cpu.storage(i), tolerance);
    if (!result) return result << "\nin storage " << i << " of the arguments, after the call";
  }
  return AssertionSuccess();
}

std::string describe_arguments(const Stack& arguments) {
  std::string text;
  for (const IValue& argument : arguments) {
    text += (text.empty() ? "" : ", ") + describe(argument);
    if (argument.is_tensor() && !argument.to_tensor().is_contiguous()) {
      text += " with strides " + describe(ints(argument.to_tensor().strides()));
    }
  }
  return "(" + text + ")";
}

struct Thrown {
  std::type_index type;
  std::string message;
};

std::optional<Thrown> error_on(Device device, std::string_view name, const Stack& arguments) {
  Copier copier(device);
  const Stack copies = copier.copy(arguments);
  try {
    Copier(kCPU).copy(call(name, copies));
    Copier(kCPU).copy(copies);
  } catch (const Error& error) {
    return Thrown{typeid(error), error.what()};
  }
  return std::nullopt;
}

}  // namespace

Tensor on_gpu(const Tensor& tensor) { return Copier(kGpu).copy(tensor); }
Tensor on_cpu(const Tensor& tensor) { return Copier(kCPU).copy(tensor); }

Stack call(std::string_view name, Stack arguments) {
  const std::string prefix = name.find("::") == std::string_view::npos ? "aten::" : "";
  return get_operator(prefix + std::string(name)).call(std::move(arguments));
}

Tensor result_of(std::string_view name, Stack arguments) {
  return Tensor(call(name, std::move(arguments)).at(0).to_tensor());
}

AssertionResult matches_cpu(const Computation& compute, const Stack& arguments,
                            std::optional<Tolerance> tolerance) {
  const char* place = "the CPU";
  AssertionResult result = AssertionFailure();
  try {
    result = compare_devices(compute, arguments, tolerance, place);
  } catch (const std::exception& error) {
    result << "it threw on " << place << ": " << error.what();
  }
  return result ? result : result << "\nfor " << describe_arguments(arguments);
}

AssertionResult matches_cpu(std::string_view name, const Stack& arguments,
                            std::optional<Tolerance> tolerance) {
  AssertionResult result =
      matches_cpu([&](const Stack& copies) { return call(name, copies); }, arguments, tolerance);
  return result ? result : result << " given to " << name;
}

AssertionResult fails_like_cpu(std::string_view name, const Stack& arguments,
                               std::string_view phrase) {
  const std::optional<Thrown> expected = error_on(kCPU, name, arguments);
  if (!expected) return AssertionFailure() << name << " threw nothing on the CPU";
  const std::optional<Thrown> actual = error_on(kGpu, name, arguments);
  if (!actual) return AssertionFailure() << "the GPU threw nothing, the CPU: " << expected->message;
  if (actual->type != expected->type) {
    return AssertionFailure() << "the GPU threw " << actual->type.name() << " (" << actual->message
                              << "), the CPU " << expected->type.name();
  }
  if (actual->message.find(phrase) == std::string::npos) {
    return AssertionFailure() << "no '" << phrase << "' in: " << actual->message;
  }
  return AssertionSuccess();
}

}  // namespace rush::testing
