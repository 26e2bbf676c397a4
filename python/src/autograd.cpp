// A tensor's history and gradient, and backward passes.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include <rushlight/autograd/backward.h>
#include <rushlight/autograd/node.h>

#include "autograd/operator_step.h"
#include "lock.h"
#include "optional_tensors.h"

namespace rush::python {
namespace {

using autograd::Node;

nb::tuple next_functions(const Node& node) {
  nb::list edges;
  for (const autograd::Edge& edge : node.next_edges()) {
    edges.append(nb::make_tuple(edge.function, edge.input_nr));
  }
  return nb::tuple(edges);
}

// Tells the tests which derivative a check went through.
std::optional<std::string> overload_of(const Node& node) {
  const auto* step = dynamic_cast<const autograd::OperatorStep*>(&node);
  if (step == nullptr) return std::nullopt;
  return std::string(step->op().full_name());
}

void bind_node(nb::module_& module) {
  nb::class_<Node>(module, "Node", "One step of a backward pass.")
      .def("name", &Node::name)
      .def_prop_ro("next_functions", next_functions)
      .def_prop_ro("_overload", overload_of)
      .def("__repr__", [](const Node& self) { return format_message("<{}>", self.name()); });
}

nb::object get_grad(const TensorBase& self) {
  const Tensor tensor(self);
  if (tensor.grad().defined() || tensor.is_leaf() || tensor.retains_grad()) {
    return tensor_or_none(tensor.grad());
  }
  warn("this tensor is no leaf, so its grad stays None. Call retain_grad() before backward().");
  flush_warnings();
  return nb::none();
}

void set_grad(const TensorBase& self, nb::handle object) {
  Tensor gradient = tensor_or_undefined(object, "a gradient");
  Tensor(self).mutable_grad() = std::move(gradient);
}

void set_grad_dtype(const TensorBase& self, nb::handle object) {
  const std::optional<ScalarType> dtype = to_dtype(object);
  check(dtype || object.is_none(), "grad_dtype must be a dtype or None, but got this {}",
        type_name_of(object));
  Tensor(self).set_grad_dtype(dtype);
}

void set_data(const TensorBase& self, nb::handle source) {
  check<TypeError>(is_tensor(source), "data must be a tensor, but got this {}",
                   type_name_of(source));
  Tensor(self).set_data(Tensor(to_tensor(source)));
}

// Unlike `requires_grad_`, the attribute belongs to leaves alone.
void assign_requires_grad(const TensorBase& self, nb::handle wanted) {
  check(PyBool_Check(wanted.ptr()), "requires_grad must be a bool, but got this {}",
        type_name_of(wanted));
  check(Tensor(self).is_leaf(), "only a leaf's requires_grad can be set. Call detach() for one.");
  set_requires_grad(self, wanted.ptr() == Py_True);
}

template <auto Query>
auto ask(const TensorBase& self) {
  return (Tensor(self).*Query)();
}

nb::object get_base(const TensorBase& self) {
  return tensor_or_none(self.is_view() ? Tensor(self)._base() : Tensor());
}

void bind_history(nb::class_<TensorBase> tensor) {
  const auto takes_none = nb::for_setter(nb::arg().none());
  tensor.def_prop_rw("requires_grad", &TensorBase::requires_grad, assign_requires_grad, takes_none)
      .def_prop_rw("grad", get_grad, set_grad, takes_none)
      .def_prop_rw("grad_dtype", ask<&Tensor::grad_dtype>, set_grad_dtype, takes_none)
      .def_prop_rw(
          "data", [](const TensorBase& self) { return tensor_or_none(Tensor(self).data()); },
          set_data, takes_none)
      .def_prop_ro("grad_fn", ask<&Tensor::grad_fn>)
      .def_prop_ro("is_leaf", ask<&Tensor::is_leaf>)
      .def_prop_ro("output_nr", ask<&Tensor::output_nr>)
      .def_prop_ro("retains_grad", ask<&Tensor::retains_grad>)
      .def_prop_ro("_base", get_base)
      .def_prop_ro("_version", &TensorBase::_version)
      .def("retain_grad", ask<&Tensor::retain_grad>)
      .def("is_inference", &TensorBase::is_inference)
      .def("_is_view", &TensorBase::is_view);
}

/// What `backward` and `grad` are both given.
struct Request {
  std::vector<Tensor> outputs;
  std::vector<Tensor> gradients;
  std::vector<Tensor> inputs;

  Request(nb::handle of, nb::handle seeds, nb::handle for_inputs)
      : outputs(tensors_or_undefined(of, "an output")),
        gradients(tensors_or_undefined(seeds, "a gradient")),
        inputs(tensors_or_undefined(for_inputs, "an input")) {}
};

void backward(nb::handle outputs, nb::handle gradients, nb::handle inputs, bool retain_graph,
              bool create_graph) {
  const Request request(outputs, gradients, inputs);
  {
    const Unlocked unlocked;
    autograd::backward(request.outputs, request.gradients, retain_graph, create_graph,
                       request.inputs);
  }
  flush_warnings();
}

nb::tuple grad(nb::handle outputs, nb::handle gradients, nb::handle inputs, bool retain_graph,
               bool create_graph, bool allow_unused) {
  const Request request(outputs, gradients, inputs);
  return tensors_or_none(run_unlocked([&] {
    return autograd::grad(request.outputs, request.inputs, request.gradients, retain_graph,
                          create_graph, allow_unused);
  }));
}

}  // namespace

void set_requires_grad(const TensorBase& tensor, bool requires_grad) {
  Tensor(tensor).requires_grad_(requires_grad);
}

void bind_autograd(nb::module_& module) {
  bind_node(module);
  bind_history(nb::borrow<nb::class_<TensorBase>>(reinterpret_cast<PyObject*>(tensor_type)));
  module.def("set_requires_grad", set_requires_grad);
  module.def("backward", backward);
  module.def("grad", grad);
}

}  // namespace rush::python
