#include "backends/vulkan/primitives/requirements.h"

#include "backends/vulkan/runtime/gpu.h"
#include "core/make_tensor.h"

namespace rush::vulkan_backend {

void require_range(const View& values, int64_t lowest, int64_t highest,
                   const Complaint& complaint) {
  Gpu& gpu = Gpu::current();
  const View record = borrow_bytes(reinterpret_cast<void*>(gpu.faults.address()),
                                   sizeof(Faults::Record), {kVulkan, Gpu::current_index()});
  const int64_t parameters[] = {gpu.faults.number_of(complaint.kind, complaint.pattern), lowest,
                                highest, complaint.details[0], complaint.details[1]};
  Dispatch("check_range", Arithmetic::Int64)
      .reads(values)
      .writes(record.as(kLong).with(sizeof(Faults::Record) / sizeof(int64_t), 1), 1)
      .with(parameters)
      .run();
}

}  // namespace rush::vulkan_backend
