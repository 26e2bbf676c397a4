#pragma once

// Vulkan's functions, as volk loads them at run time. Its pointers have the functions' own names,
// so they stay hidden from a host that links the loader.

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

struct __attribute__((visibility("default"))) VolkDeviceTable;

#pragma GCC visibility push(hidden)
#include <volk.h>
#pragma GCC visibility pop

#include <vector>

namespace rush::vulkan_backend {

/// Throws unless `result` is a success. `action` completes "cannot".
void check_result(VkResult result, const char* action);

/// Calls `list(&count, items)` twice, as Vulkan's lists are read.
template <class Item, class List>
std::vector<Item> read_list(const List& list) {
  uint32_t count = 0;
  list(&count, static_cast<Item*>(nullptr));
  std::vector<Item> items(count);
  list(&count, items.data());
  items.resize(count);
  return items;
}

template <class Integer>
constexpr Integer divided_up(Integer count, Integer divisor) {
  return (count + divisor - 1) / divisor;
}

template <class Integer>
constexpr Integer rounded_up(Integer count, Integer multiple) {
  return divided_up(count, multiple) * multiple;
}

}  // namespace rush::vulkan_backend
