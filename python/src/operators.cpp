// `rushlight.ops`: calls through the boxed entry of each operator.

#include <algorithm>
#include <string>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "dispatch/operator.h"
#include "values.h"

namespace rush::python {
namespace {

struct Overload {
  const Operator* op;
};

nb::str to_str(std::string_view text) { return nb::str(text.data(), text.size()); }

// The object given for each of the schema's arguments; null where there is none.
std::vector<nb::handle> match_arguments(const Schema& schema, const nb::args& positional,
                                        const nb::kwargs& named) {
  const size_t most = std::count_if(schema.arguments.begin(), schema.arguments.end(),
                                    [](const Argument& each) { return !each.keyword_only; });
  check<TypeError>(positional.size() <= most,
                   "expected at most {} positional arguments, but got {}", most, positional.size());
  std::vector<nb::handle> given(schema.arguments.size());
  for (size_t i = 0; i < positional.size(); ++i) given[i] = positional[i];
  for (const auto [key, object] : named) {
    const std::string name = nb::str(key).c_str();
    const std::optional<size_t> index = schema.find_argument(name);
    if (!index) fail<TypeError>("there is no argument '{}'", name);
    check<TypeError>(!given[*index].is_valid(), "argument '{}' is given twice", name);
    given[*index] = object;
  }
  return given;
}

class Call {
 public:
  Call(const Operator& op, const nb::args& positional, const nb::kwargs& named) : op_(op) {
    const Schema& schema = op.schema();
    try {
      given_ = match_arguments(schema, positional, named);
      for (size_t i = 0; i < given_.size(); ++i) {
        const Argument& argument = schema.arguments[i];
        if (given_[i].is_valid()) {
          arguments_.push_back(from_python(given_[i], argument));
          if (argument.is_written && arguments_[i].is_tensor() &&
              !nb::isinstance<TensorBase>(given_[i])) {
            const TensorBase& tensor = arguments_[i].to_tensor();
            foreign_outputs_.emplace_back(tensor, ViewSpec::of(tensor));
          }
        } else if (argument.default_value) {
          arguments_.push_back(*argument.default_value);
        } else {
          fail<TypeError>("argument '{}' is missing", argument.name);
        }
      }
    } catch (Error& error) {
      error.set_operator(op.short_name());
      throw;
    }
  }

  nb::object run() const {
    const Stack results = run_unlocked();
    flush_warnings();
    check_foreign_tensors_kept_their_shape();
    if (results.empty()) return nb::none();
    if (results.size() == 1) return object_for(results[0]);
    nb::list objects;
    for (const IValue& result : results) objects.append(object_for(result));
    return nb::tuple(objects);
  }

 private:
  Stack run_unlocked() const {
    const nb::gil_scoped_release unlocked;
    return op_.call(arguments_);
  }

  // A result that is one of the arguments is the very object that came in. Another library's
  // tensor is returned only if it was written, so that other results are always our own type.
  nb::object object_for(const IValue& result) const {
    for (size_t i = 0; result.is_tensor() && i < given_.size(); ++i) {
      if (!arguments_[i].is_tensor() || !arguments_[i].to_tensor().is_same(result.to_tensor())) {
        continue;
      }
      if (nb::isinstance<TensorBase>(given_[i]) || op_.schema().arguments[i].is_written) {
        return nb::borrow(given_[i]);
      }
    }
    return to_python(result);
  }

  // Another library's tensor shares its elements with ours, but not its sizes.
  void check_foreign_tensors_kept_their_shape() const {
    for (const auto& [tensor, before] : foreign_outputs_) {
      check(tensor.sizes() == IntArrayRef(before.sizes) &&
                tensor.strides() == IntArrayRef(before.strides),
            "{}: cannot resize or reshape another library's tensor. Pass a rushlight.Tensor.",
            op_.short_name());
    }
  }

  const Operator& op_;
  std::vector<nb::handle> given_;
  Stack arguments_;
  std::vector<std::pair<TensorBase, ViewSpec>> foreign_outputs_;
};

nb::dict public_overloads() {
  nb::dict overloads;
  for (const Operator* op : all_operators()) {
    if (op->full_name().starts_with("aten::")) overloads[to_str(op->full_name())] = Overload{op};
  }
  return overloads;
}

}  // namespace

void bind_operators(nb::module_& module) {
  nb::class_<Overload>(module, "OpOverload", "One overload of an operator.")
      .def("__call__",
           [](const Overload& self, const nb::args& positional, const nb::kwargs& named) {
             return Call(*self.op, positional, named).run();
           })
      .def_prop_ro("_schema", [](const Overload& self) { return self.op->declaration; })
      .def("__repr__", [](const Overload& self) {
        return to_str(format_message("<OpOverload {}>", self.op->declaration));
      });
  module.def("overloads", public_overloads);
}

}  // namespace rush::python
