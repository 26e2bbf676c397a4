#pragma once

#include "backends/vulkan/runtime/api.h"

namespace rush::vulkan_backend {

/// Finds the loader and a driver, or throws and says which is missing. It lasts as long as the
/// process.
VkInstance create_instance();

/// Throws the first message of the validation layers since the last call, if any.
void throw_validation_message();

}  // namespace rush::vulkan_backend
