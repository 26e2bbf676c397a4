// The switches behind `no_grad`, `inference_mode`, `detect_anomaly` and `autocast`.

#include <list>

#include <rushlight/autocast.h>
#include <rushlight/autograd/grad_mode.h>

#include "autograd/call_site.h"
#include "core/check.h"
#include "lock.h"
#include "values.h"

namespace rush::python {
namespace {

using autograd::AnomalyMode;

// Guards must end in reverse order, which the lives of Python's objects do not promise.
thread_local std::list<InferenceMode> inference_modes;

void pop_inference_mode() {
  check(!inference_modes.empty(), "this thread has entered no inference mode");
  inference_modes.pop_front();
}

// Nothing on a thread that runs no Python code.
std::string python_call_site() {
  if (Py_IsInitialized() == 0 || PyGILState_GetThisThreadState() == nullptr) return {};
  const Locked locked;
  const nb::object format = nb::module_::import_("traceback").attr("format_stack");
  const nb::object text = nb::str("").attr("join")(call_python(format, nb::tuple()));
  // A path need not be UTF-8.
  return nb::bytes(text.attr("encode")("utf-8", "replace")).c_str();
}

DeviceType type_of(const nb::str& device) { return Device(device.c_str()).type(); }

void set_autocast_dtype(const nb::str& device, nb::handle object) {
  const std::optional<ScalarType> dtype = to_dtype(object);
  check<TypeError>(dtype.has_value(), "expected a dtype, but got this {}", type_name_of(object));
  autocast::set_autocast_dtype(type_of(device), *dtype);
}

}  // namespace

void bind_modes(nb::module_& module) {
  using namespace nb::literals;
  autograd::set_call_site_source(python_call_site);
  module.def("is_grad_enabled", GradMode::is_enabled);
  module.def("set_grad_enabled", GradMode::set_enabled);
  module.def("is_inference_mode_enabled", InferenceMode::is_enabled);
  module.def("push_inference_mode", [](bool enabled) { inference_modes.emplace_front(enabled); });
  module.def("pop_inference_mode", pop_inference_mode);
  module.def("is_anomaly_enabled", AnomalyMode::is_enabled);
  module.def("is_anomaly_check_nan_enabled", AnomalyMode::should_check_nan);
  module.def("set_anomaly_enabled", AnomalyMode::set_enabled);
  module.def(
      "is_autocast_enabled",
      [](const nb::str& device) { return autocast::is_autocast_enabled(type_of(device)); },
      "device_type"_a);
  module.def("set_autocast_enabled", [](const nb::str& device, bool enabled) {
    autocast::set_autocast_enabled(type_of(device), enabled);
  });
  module.def(
      "get_autocast_dtype",
      [](const nb::str& device) { return autocast::get_autocast_dtype(type_of(device)); },
      "device_type"_a);
  module.def("set_autocast_dtype", set_autocast_dtype);
}

}  // namespace rush::python
