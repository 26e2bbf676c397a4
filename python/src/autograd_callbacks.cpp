// The Python code that autograd calls: hooks, custom functions and checkpointed regions.

#include <list>

#include <rushlight/autograd/checkpoint.h>
#include <rushlight/autograd/function.h>
#include <rushlight/autograd/saved_tensor_hooks.h>

#include "optional_tensors.h"
#include "shared_object.h"

namespace rush::python {
namespace {

using autograd::AutogradContext;
using autograd::SavedTensorHooks;
using autograd::variable_list;

unsigned register_hook(const TensorBase& self, nb::callable function) {
  return Tensor(self).register_hook([hook = SharedObject(std::move(function))](const Tensor& grad) {
    const Locked locked;
    return tensor_or_undefined(hook(tensor_or_none(grad)), "what a hook returns");
  });
}

unsigned register_post_accumulate_grad_hook(const TensorBase& self, nb::callable function) {
  return autograd::register_post_accumulate_grad_hook(
      Tensor(self), [hook = SharedObject(std::move(function))](const Tensor& leaf) {
        const Locked locked;
        hook(tensor_or_none(leaf));
      });
}

// Guards must end in reverse order, which the lives of Python's objects do not promise.
thread_local std::list<SavedTensorHooks> saved_tensor_hooks;

void push_saved_tensor_hooks(nb::callable pack_function, nb::callable unpack_function) {
  const SharedObject pack(std::move(pack_function));
  const SharedObject unpack(std::move(unpack_function));
  saved_tensor_hooks.emplace_front([pack, unpack](const Tensor& tensor) {
    const Locked locked;
    return SavedTensorHooks::Unpack([unpack, packed = SharedObject(pack(tensor_or_none(tensor)))] {
      const Locked locked_again;
      const nb::object unpacked = unpack(packed.get());
      check<TypeError>(is_tensor(unpacked), "an unpack hook must return a tensor, but got this {}",
                       type_name_of(unpacked));
      return Tensor(to_tensor(unpacked));
    });
  });
}

void pop_saved_tensor_hooks() {
  check(!saved_tensor_hooks.empty(), "this thread has no saved-tensor hooks to remove");
  saved_tensor_hooks.pop_front();
}

// Each result as the object that Python code returned for it, or else as one of the same class.
nb::tuple as_returned(const variable_list& results, nb::handle returned) {
  nb::list objects;
  for (size_t i = 0; i < results.size(); ++i) {
    const nb::object object = returned[i];
    const bool is_same = our_tensor(object).is_same(results[i]);
    objects.append(is_same ? object : wrap_tensor(results[i], object.type()));
  }
  return nb::tuple(objects);
}

variable_list our_tensors(nb::handle objects) {
  variable_list tensors;
  for (const nb::handle object : objects) {
    tensors.emplace_back(nb::cast<const TensorBase&>(object));
  }
  return tensors;
}

// `forward` returns a `rushlight.autograd.function._Outcome`. `backward` takes the saved tensors
// and the gradients.
nb::tuple apply_function(const nb::str& name, nb::handle arguments, nb::handle forward,
                         nb::callable backward) {
  rush::detail::FunctionCall call{std::string(text_of(name)), {}, {}};
  for (const nb::handle argument : arguments) {
    call.inputs.emplace_back();
    if (is_our_tensor(argument)) call.inputs.back().emplace(our_tensor(argument));
  }
  call.backward = [function = SharedObject(std::move(backward))](AutogradContext* context,
                                                                 const variable_list& grads) {
    const variable_list saved = context->get_saved_variables();
    const Locked locked;
    return tensors_or_undefined(function(tensors_or_none(saved), tensors_or_none(grads)),
                                "a gradient that backward returns");
  };
  nb::object returned;
  const variable_list results = std::move(call).run([&](AutogradContext* context) {
    const nb::object outcome = call_python(forward, nb::tuple());
    context->save_for_backward(tensors_or_undefined(outcome.attr("saved"), "what is saved"));
    context->mark_dirty(our_tensors(outcome.attr("dirty")));
    context->mark_non_differentiable(our_tensors(outcome.attr("non_differentiable")));
    context->set_materialize_grads(nb::cast<bool>(outcome.attr("materialize_grads")));
    returned = outcome.attr("results");
    return our_tensors(returned);
  });
  flush_warnings();
  return as_returned(results, returned);
}

nb::tuple checkpoint(nb::callable function, nb::handle inputs) {
  const auto region = [body = SharedObject(std::move(function))](const variable_list& tensors) {
    const Locked locked;
    return our_tensors(body(tensors_or_none(tensors)));
  };
  return tensors_or_none(autograd::checkpoint(region, our_tensors(inputs)));
}

}  // namespace

void bind_autograd_callbacks(nb::module_& module) {
  module.def("register_hook", register_hook);
  module.def("register_post_accumulate_grad_hook", register_post_accumulate_grad_hook);
  module.def("remove_hook",
             [](const TensorBase& self, unsigned number) { Tensor(self).remove_hook(number); });
  module.def("push_saved_tensor_hooks", push_saved_tensor_hooks);
  module.def("pop_saved_tensor_hooks", pop_saved_tensor_hooks);
  module.def("apply_function", apply_function);
  module.def("checkpoint", checkpoint);
}

}  // namespace rush::python
