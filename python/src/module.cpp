// The module's entry point.

#include "bindings.h"
#include "distributed.h"
#include "errors.h"
#include "gpu_bindings.h"

NB_MODULE(_C, module) {
  using namespace rush::python;
  // A host may well keep tensors until it exits.
  nanobind::set_leak_warnings(false);
  bind_errors(module);
  bind_properties(module);
  bind_tensor(module);
  bind_elements(module);
  bind_subscripts(module);
  bind_generator(module);
  bind_cuda(module);
  bind_vulkan(module);
  bind_functions(module);
  bind_overrides(module);
  bind_autograd(module);
  bind_autograd_callbacks(module);
  bind_modes(module);
  bind_library(module);
  bind_model(module);
  bind_exported_module(module);
  bind_distributed(module);
}
