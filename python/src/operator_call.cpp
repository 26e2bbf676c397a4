#include "operator_call.h"

#include "core/check.h"
#include "core/tensor_spec.h"
#include "generator.h"
#include "lock.h"
#include "values.h"

namespace rush::python {
namespace {

class Call {
 public:
  Call(const Operator& op, ArrayRef<PyObject*> objects) : op_(op), objects_(objects) {
    arguments_.reserve(objects.size());
    try {
      for (const Argument& argument : op.schema().arguments) add(argument);
    } catch (Error& error) {
      error.set_operator(op.short_name());
      throw;
    }
  }

  nb::object run() {
    const Stack results = run_unlocked([&] { return op_.call(std::move(arguments_)); });
    check_foreign_tensors_kept_their_shape();
    if (torch_generator_.is_valid()) copy_state_to_torch(generator_, torch_generator_);
    if (results.empty()) return nb::none();
    if (results.size() == 1) return object_for(results[0]);
    nb::list objects;
    for (const IValue& result : results) objects.append(object_for(result));
    return nb::tuple(objects);
  }

 private:
  /// Another library's tensor that the call writes.
  struct ForeignOutput {
    nb::handle object;
    TensorBase tensor;
    ViewSpec before;
  };

  void add(const Argument& argument) {
    const nb::handle object = objects_[arguments_.size()];
    if (!object.is_valid()) return arguments_.push_back(*argument.default_value);
    const IValue& value = arguments_.emplace_back(from_python(object, argument));
    if (argument.is_written && value.is_tensor() && !is_our_tensor(object)) {
      foreign_outputs_.push_back({object, value.to_tensor(), ViewSpec::of(value.to_tensor())});
    } else if (value.kind() == IValue::Kind::Generator && is_torch_generator(object)) {
      torch_generator_ = object;
      generator_ = value.to_generator();
    }
  }

  // A result that is one of the arguments is the very object that came in. Another library's
  // tensor is returned only if it was written, so that other results are always our own type.
  nb::object object_for(const IValue& result) const {
    if (!result.is_tensor()) return to_python(result);
    for (PyObject* object : objects_) {
      if (object != nullptr && is_our_tensor(object) &&
          our_tensor(object).is_same(result.to_tensor())) {
        return nb::borrow(object);
      }
    }
    for (const ForeignOutput& output : foreign_outputs_) {
      if (output.tensor.is_same(result.to_tensor())) return nb::borrow(output.object);
    }
    return to_python(result);
  }

  // Another library's tensor shares its elements with ours, but not its sizes.
  void check_foreign_tensors_kept_their_shape() const {
    for (const ForeignOutput& output : foreign_outputs_) {
      check(output.tensor.sizes() == IntArrayRef(output.before.sizes) &&
                output.tensor.strides() == IntArrayRef(output.before.strides),
            "{}: cannot resize or reshape another library's tensor. Pass a rushlight.Tensor.",
            op_.short_name());
    }
  }

  const Operator& op_;
  ArrayRef<PyObject*> objects_;
  Stack arguments_;
  std::vector<ForeignOutput> foreign_outputs_;
  nb::handle torch_generator_;
  Generator generator_;
};

}  // namespace

nb::object call_with_objects(const Operator& op, ArrayRef<PyObject*> objects) {
  return Call(op, objects).run();
}

TensorBase compute(std::string_view full_name, Stack arguments) {
  return run_unlocked([&] { return get_operator(full_name).call(std::move(arguments)); })[0]
      .to_tensor();
}

}  // namespace rush::python
