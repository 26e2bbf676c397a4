// Before volk includes it, among the hidden declarations.
#include <dlfcn.h>

#define VOLK_IMPLEMENTATION
#include "backends/vulkan/runtime/api.h"

#include "core/check.h"

namespace rush::vulkan_backend {

void check_result(VkResult result, const char* action) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
      fail<OutOfMemoryError>("cannot {}: Vulkan is out of memory. Use smaller inputs.", action);
    case VK_ERROR_DEVICE_LOST:
      fail(
          "cannot {}: the Vulkan device was lost, and its tensors with it. Start the program "
          "again. If the driver ended a long run, use smaller inputs.",
          action);
    default:
      check(result >= VK_SUCCESS, "cannot {}: Vulkan reports error {}", action,
            static_cast<int>(result));
  }
}

}  // namespace rush::vulkan_backend
