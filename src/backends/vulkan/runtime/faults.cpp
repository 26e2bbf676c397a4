#include "backends/vulkan/runtime/faults.h"

#include <algorithm>

#include "core/check.h"

namespace rush::vulkan_backend {

Faults::Faults(Driver& driver, Memory& memory) {
  std::unique_ptr<Block> block = Block::create(driver, sizeof(Record), Block::Home::Host);
  record_ = new (block->mapped()) Record{};
  address_ = memory.adopt(std::move(block));
}

int32_t Faults::number_of(FaultKind kind, std::string_view pattern) {
  const std::lock_guard lock(mutex_);
  auto found = std::find_if(messages_.begin(), messages_.end(), [&](const auto& each) {
    return each.first == kind && each.second == pattern;
  });
  if (found == messages_.end()) found = messages_.emplace(found, kind, pattern);
  return static_cast<int32_t>(found - messages_.begin()) + 1;
}

void Faults::throw_recorded() {
  const std::lock_guard lock(mutex_);
  if (record_->message == 0) return;
  const Record fault = std::exchange(*record_, {});
  const auto& [kind, pattern] = messages_[fault.message - 1];
  const std::string message =
      format_message(pattern, fault.values[0], fault.values[1], fault.values[2]) +
      " (found by a kernel on the Vulkan device, perhaps of an earlier call)";
  if (kind == FaultKind::IndexError) throw IndexError(message);
  throw Error(message);
}

}  // namespace rush::vulkan_backend
