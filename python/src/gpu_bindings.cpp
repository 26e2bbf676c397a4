#include "gpu_bindings.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <rushlight/tensor.h>

#include "gpu/cuda_handles.h"
#include "lock.h"
#include "values.h"

namespace rush::python {
namespace {

using namespace nb::literals;
using cuda::CUDAEvent;
using cuda::CUDAStream;
using cuda::GreenContext;
using WithoutLock = nb::call_guard<Unlocked>;

// From None, an int, a name or a device, ours or PyTorch's.
DeviceIndex index_of(nb::handle device) {
  if (device.is_none()) return cuda::current_device();
  if (int64_t index = 0; nb::try_cast(device, index)) return cuda::checked_index(index);
  const Device named(nb::str(device).c_str());
  check<ValueError>(named.is_cuda(), "expected a CUDA device, but got {}", named);
  return cuda::checked_index(named.index());
}

CUDAStream or_current(const std::optional<CUDAStream>& stream) {
  return stream ? *stream : cuda::getCurrentCUDAStream();
}

uintptr_t handle_of(const CUDAStream& stream) {
  return reinterpret_cast<uintptr_t>(stream.stream());
}

void construct_stream(CUDAStream* self, nb::handle device, int priority) {
  new (self) CUDAStream(cuda::getStreamFromPool(priority < 0, index_of(device)));
}

void bind_stream(nb::module_& module) {
  nb::class_<CUDAStream>(module, "Stream", "A queue of work on one GPU.")
      .def("__init__", construct_stream, "device"_a = nb::none(), "priority"_a = 0)
      .def_prop_ro("device", &CUDAStream::device)
      .def_prop_ro("cuda_stream", handle_of)
      .def("query", &CUDAStream::query)
      .def("synchronize", &CUDAStream::synchronize, WithoutLock())
      .def("wait_stream", &CUDAStream::wait_stream, "stream"_a)
      .def(
          "wait_event", [](const CUDAStream& self, const CUDAEvent& event) { event.block(self); },
          "event"_a)
      .def("__eq__", &CUDAStream::operator==, nb::is_operator())
      .def("__hash__", handle_of);
  module.def(
      "cuda_current_stream",
      [](nb::handle device) { return cuda::getCurrentCUDAStream(index_of(device)); },
      nb::arg().none());
  module.def(
      "cuda_external_stream",
      [](uintptr_t handle, nb::handle device) {
        return cuda::getStreamFromExternal(reinterpret_cast<CUstream_st*>(handle),
                                           index_of(device));
      },
      nb::arg(), nb::arg().none());
  module.def("cuda_set_stream", cuda::setCurrentCUDAStream);
}

void construct_event(CUDAEvent* self, bool enable_timing) {
  new (self) CUDAEvent(enable_timing ? CUDAEvent::kTimed : CUDAEvent::kUntimed);
}

void bind_event(nb::module_& module) {
  using Stream = std::optional<CUDAStream>;
  nb::class_<CUDAEvent>(module, "Event", "A point in a stream.")
      .def("__init__", construct_event, "enable_timing"_a = false)
      .def(
          "record", [](CUDAEvent& self, Stream stream) { self.record(or_current(stream)); },
          "stream"_a = nb::none())
      .def(
          "wait", [](const CUDAEvent& self, Stream stream) { self.block(or_current(stream)); },
          "stream"_a = nb::none())
      .def("query", &CUDAEvent::query)
      .def("synchronize", &CUDAEvent::synchronize, WithoutLock())
      .def("elapsed_time", &CUDAEvent::elapsed_time, "end_event"_a);
}

GreenContext make_green_context(int64_t num_sms, nb::handle device) {
  return GreenContext(num_sms, index_of(device));
}

void bind_green_context(nb::module_& module) {
  nb::class_<GreenContext>(module, "GreenContext", "Confines work to at most `num_sms` SMs.")
      .def(
          "__init__",
          [](GreenContext* self, int64_t num_sms, nb::handle device) {
            new (self) GreenContext(make_green_context(num_sms, device));
          },
          "num_sms"_a, "device"_a = nb::none())
      .def_static("create", make_green_context, "num_sms"_a, "device_id"_a = nb::none())
      .def_prop_ro("num_sms", &GreenContext::num_sms)
      .def("Stream", &GreenContext::stream)
      .def("set_context", &GreenContext::set_context)
      .def("pop_context", &GreenContext::pop_context);
}

nb::dict memory_stats(DeviceIndex device) {
  const auto stats = cuda::CUDACachingAllocator::getDeviceStats(device);
  nb::dict named;
  named["allocated_bytes.all.current"] = stats.allocated_bytes[0].current;
  named["allocated_bytes.all.peak"] = stats.allocated_bytes[0].peak;
  named["reserved_bytes.all.current"] = stats.reserved_bytes[0].current;
  named["reserved_bytes.all.peak"] = stats.reserved_bytes[0].peak;
  named["num_device_alloc"] = stats.num_device_alloc;
  named["num_alloc_retries"] = stats.num_alloc_retries;
  named["num_ooms"] = stats.num_ooms;
  return named;
}

void wait_for_device(DeviceIndex device) {
  const Unlocked unlocked;
  cuda::synchronize(device);
}

template <class Result>
void bind_with_device(nb::module_& module, const char* name, Result (*function)(DeviceIndex)) {
  module.def(
      name, [function](nb::handle device) { return function(index_of(device)); }, nb::arg().none());
}

void bind_devices(nb::module_& module) {
  using cuda::DeviceProperties;
  nb::class_<DeviceProperties>(module, "DeviceProperties")
      .def_ro("name", &DeviceProperties::name)
      .def_ro("major", &DeviceProperties::major)
      .def_ro("minor", &DeviceProperties::minor)
      .def_ro("multi_processor_count", &DeviceProperties::multi_processor_count)
      .def_ro("total_memory", &DeviceProperties::total_memory);
  module.def("cuda_device_count", cuda::device_count);
  module.def("cuda_device_index", index_of, nb::arg().none());
  module.def("cuda_manual_seed_all", cuda::manual_seed_all);
  bind_with_device(module, "cuda_set_device", cuda::set_device);
  bind_with_device(module, "cuda_synchronize", wait_for_device);
  bind_with_device(module, "cuda_device_properties", cuda::get_device_properties);
  bind_with_device(module, "cuda_default_generator", cuda::detail::getDefaultCUDAGenerator);
}

void bind_memory(nb::module_& module) {
  module.def("cuda_empty_cache", cuda::CUDACachingAllocator::emptyCache, WithoutLock());
  bind_with_device(module, "cuda_mem_get_info", cuda::mem_get_info);
  bind_with_device(module, "cuda_memory_stats", memory_stats);
  bind_with_device(module, "cuda_reset_peaks", cuda::CUDACachingAllocator::resetPeakStats);
  module.def("is_pinned", [](const TensorBase& self) { return cuda::is_pinned(Tensor(self)); });
  module.def("pin_memory", [](const TensorBase& self) {
    return to_python(TensorBase(cuda::pin_memory(Tensor(self))));
  });
  module.def("record_stream", [](const TensorBase& self, const CUDAStream& stream) {
    cuda::record_stream(Tensor(self), stream);
  });
}

}  // namespace

void bind_cuda(nb::module_& module) {
  bind_devices(module);
  bind_stream(module);
  bind_event(module);
  bind_green_context(module);
  bind_memory(module);
}

}  // namespace rush::python
