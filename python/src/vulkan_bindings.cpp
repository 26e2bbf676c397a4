#include <nanobind/stl/string.h>

#include <rushlight/vulkan.h>

#include "core/check.h"
#include "core/current_device.h"
#include "gpu_bindings.h"
#include "lock.h"

namespace rush::python {
namespace {

// From None, an int, a name or a device.
DeviceIndex index_of(nb::handle device) {
  if (device.is_none()) return vulkan::current_device();
  int64_t index = 0;
  const Device named = nb::try_cast(device, index) ? Device(format_message("vulkan:{}", index))
                                                   : Device(nb::str(device).c_str());
  check<ValueError>(named.is_vulkan(), "expected a Vulkan device, but got {}", named);
  return resolve_device(named).index();
}

nb::dict memory_stats(nb::handle device) {
  const vulkan::MemoryStats stats = vulkan::memory_stats(index_of(device));
  nb::dict figures;
  figures["allocated"] = stats.allocated;
  figures["peak_allocated"] = stats.peak_allocated;
  figures["reserved"] = stats.reserved;
  figures["peak_reserved"] = stats.peak_reserved;
  return figures;
}

nb::dict counters(nb::handle device) {
  const vulkan::Counters counts = vulkan::counters(index_of(device));
  nb::dict figures;
  figures["submissions"] = counts.submissions;
  figures["dispatches"] = counts.dispatches;
  figures["barriers"] = counts.barriers;
  figures["pipelines"] = counts.pipelines;
  figures["memory_allocations"] = counts.memory_allocations;
  return figures;
}

void synchronize(nb::handle device) {
  const DeviceIndex index = index_of(device);
  const Unlocked unlocked;
  vulkan::synchronize(index);
}

}  // namespace

void bind_vulkan(nb::module_& module) {
  using Properties = vulkan::DeviceProperties;
  nb::class_<Properties>(module, "VulkanProperties")
      .def_ro("name", &Properties::name)
      .def_ro("driver", &Properties::driver)
      .def_ro("major", &Properties::major)
      .def_ro("minor", &Properties::minor)
      .def_ro("total_memory", &Properties::total_memory)
      .def_ro("has_float64", &Properties::has_float64);
  const auto of_device = [&](const char* name, auto function) {
    module.def(name, function, nb::arg().none());
  };
  of_device("vulkan_device_index", [](nb::handle device) -> int { return index_of(device); });
  of_device("vulkan_set_device", [](nb::handle device) { vulkan::set_device(index_of(device)); });
  of_device("vulkan_device_properties",
            [](nb::handle device) { return vulkan::get_device_properties(index_of(device)); });
  of_device("vulkan_reset_peaks",
            [](nb::handle device) { vulkan::reset_peak_memory_stats(index_of(device)); });
  of_device("vulkan_memory_stats", memory_stats);
  of_device("vulkan_counters", counters);
  of_device("vulkan_synchronize", synchronize);
  module.def("vulkan_device_count", vulkan::device_count);
  module.def("vulkan_manual_seed", vulkan::manual_seed);
  module.def("vulkan_empty_cache", vulkan::empty_cache, nb::call_guard<Unlocked>());
  module.def("vulkan_allow_cpu_fallback", vulkan::allow_cpu_fallback);
  module.def("vulkan_is_cpu_fallback_allowed", vulkan::is_cpu_fallback_allowed);
}

}  // namespace rush::python
