#include "backends/vulkan/runtime/instance.h"

#include <algorithm>
#include <mutex>

#include "backends/vulkan/runtime/settings.h"
#include "core/check.h"

namespace rush::vulkan_backend {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";
constexpr const char* kInstallDriver =
    "Install your GPU's driver (mesa-vulkan-drivers on Debian, MoltenVK on macOS), or use cpu.";

struct Messages {
  std::mutex mutex;
  std::string first;
};

Messages& messages() {
  static Messages& all = *new Messages;
  return all;
}

VKAPI_ATTR VkBool32 VKAPI_CALL note_message(VkDebugUtilsMessageSeverityFlagBitsEXT,
                                            VkDebugUtilsMessageTypeFlagsEXT,
                                            const VkDebugUtilsMessengerCallbackDataEXT* data,
                                            void*) {
  const std::lock_guard lock(messages().mutex);
  if (messages().first.empty()) messages().first = data->pMessage;
  return VK_FALSE;
}

void listen_to_validation(VkInstance instance) {
  const VkDebugUtilsMessengerCreateInfoEXT info{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                     VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
      .pfnUserCallback = note_message};
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  check_result(vkCreateDebugUtilsMessengerEXT(instance, &info, nullptr, &messenger),
               "listen to the validation layers");
}

bool has_extension(std::string_view name) {
  const auto all = read_list<VkExtensionProperties>([](uint32_t* count, auto* items) {
    vkEnumerateInstanceExtensionProperties(nullptr, count, items);
  });
  return std::any_of(all.begin(), all.end(),
                     [&](auto& each) { return each.extensionName == name; });
}

}  // namespace

VkInstance create_instance() {
  check(volkInitialize() == VK_SUCCESS, "Vulkan's loader is missing. {}", kInstallDriver);
  check(volkGetInstanceVersion() >= VK_API_VERSION_1_2, "Vulkan's loader is older than 1.2. {}",
        kInstallDriver);
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Rushlight",
                                      .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  std::vector<const char*> extensions;
  // The loader lists MoltenVK only for those who ask.
  if (has_extension(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  }
  const auto synchronisation = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT checks{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                       .enabledValidationFeatureCount = 1,
                                       .pEnabledValidationFeatures = &synchronisation};
  if (settings().validates) {
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    extensions.push_back(VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME);
    info.pNext = &checks;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
  }
  info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();

  VkInstance instance = VK_NULL_HANDLE;
  const VkResult result = vkCreateInstance(&info, nullptr, &instance);
  check(result != VK_ERROR_INCOMPATIBLE_DRIVER, "Vulkan has no driver. {}", kInstallDriver);
  check(result != VK_ERROR_LAYER_NOT_PRESENT,
        "RUSH_VULKAN_VALIDATE is set, but Vulkan's validation layers are missing. Install them "
        "(vulkan-validationlayers on Debian).");
  check_result(result, "start Vulkan");
  volkLoadInstanceOnly(instance);
  if (settings().validates) listen_to_validation(instance);
  return instance;
}

void throw_validation_message() {
  if (!settings().validates) return;
  const std::lock_guard lock(messages().mutex);
  const std::string message = std::exchange(messages().first, {});
  check(message.empty(), "Vulkan's validation layers found a fault in Rushlight: {}", message);
}

}  // namespace rush::vulkan_backend
