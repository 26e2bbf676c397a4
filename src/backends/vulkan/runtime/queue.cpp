#include "backends/vulkan/runtime/queue.h"

#include <cstring>

#include "core/check.h"

namespace rush::vulkan_backend {
namespace {

// The device starts on a full batch while the host fills the next.
constexpr size_t kMostCommands = 256;
constexpr size_t kMostHostBytes = size_t{4} << 20;
constexpr size_t kMostBatchesUnderWay = 3;
constexpr size_t kPageBytes = size_t{1} << 20;
// A driver should report a lost device by itself, and this is for one that does not.
constexpr uint64_t kPatienceInSeconds = 600;

constinit thread_local CommandList* recording = nullptr;

}  // namespace

Queue::Recording::Recording(CommandList& list) { recording = &list; }

Queue::Recording::~Recording() { recording = nullptr; }

void Queue::Recording::forbid(const char* action) {
  check(recording == nullptr, "cannot {} while commands are recorded for replay", action);
}

Queue::Queue(Driver& driver) : driver_(driver) {
  driver.vkGetDeviceQueue(driver.device, driver.adapter.queue_family, 0, &queue_);
}

void Queue::add(detail::FunctionRef<void(CommandList&)> write) {
  if (recording != nullptr) return write(*recording);
  const std::lock_guard lock(mutex_);
  CommandList& list = open_list();
  write(list);
  if (list.commands() >= kMostCommands || list.host_bytes() >= kMostHostBytes) submit_open_batch();
}

void Queue::replay(std::shared_ptr<CommandList> list) {
  const std::lock_guard lock(mutex_);
  close_list();
  open_batch_.lists.push_back(std::move(list));
}

void Queue::upload(Place to, const void* from, size_t bytes) {
  if (to.block->mapped() != nullptr && recording == nullptr) {
    const std::lock_guard lock(mutex_);
    if (is_idle()) return void(std::memcpy(to.data(), from, bytes));
  }
  for (size_t done = 0; done < bytes; done += kPageBytes) {
    add([&](CommandList& list) {
      const size_t length = std::min(kPageBytes, bytes - done);
      const Place staged = list.host_memory(length);
      std::memcpy(staged.data(), static_cast<const std::byte*>(from) + done, length);
      list.copy({to.block, to.offset + done}, staged, length);
    });
  }
}

void Queue::download(void* to, Place from, size_t bytes) {
  Recording::forbid("read a result");
  if (from.block->is_cached()) {
    finish();
    std::memcpy(to, from.data(), bytes);
    return;
  }
  // The lock keeps others from reusing the list's memory before it is read.
  const std::lock_guard lock(mutex_);
  for (size_t done = 0; done < bytes;) {
    CommandList& list = open_list();
    std::vector<Place> pages;
    for (size_t at = done; at < bytes && at - done < kMostHostBytes; at += kPageBytes) {
      pages.push_back(list.host_memory(std::min(kPageBytes, bytes - at)));
      list.copy(pages.back(), {from.block, from.offset + at}, std::min(kPageBytes, bytes - at));
    }
    submit_open_batch();
    retire_up_to(submitted_);
    for (const Place& page : pages) {
      std::memcpy(static_cast<std::byte*>(to) + done, page.data(),
                  std::min(kPageBytes, bytes - done));
      done += kPageBytes;
    }
  }
}

uint64_t Queue::submit() {
  Recording::forbid("wait for the device");
  const std::lock_guard lock(mutex_);
  submit_open_batch();
  return submitted_;
}

bool Queue::is_done(uint64_t batch) {
  const std::lock_guard lock(mutex_);
  while (!under_way_.empty() && retire_oldest(0)) continue;
  return submitted_ - under_way_.size() >= batch;
}

void Queue::wait_for(uint64_t batch) {
  const std::lock_guard lock(mutex_);
  retire_up_to(batch);
}

CommandList& Queue::open_list() {
  check_alive(VK_SUCCESS, "give the device work");
  if (open_list_) return *open_list_;
  if (spare_lists_.empty()) {
    spare_lists_.push_back(std::make_shared<CommandList>(driver_, kPageBytes));
  }
  std::shared_ptr<CommandList> list = std::move(spare_lists_.back());
  spare_lists_.pop_back();
  list->begin();
  return *(open_list_ = std::move(list));
}

void Queue::close_list() {
  if (!open_list_) return;
  const std::shared_ptr<CommandList> list = std::move(open_list_);
  list->end();
  open_batch_.lists.push_back(list);
  open_batch_.own_lists.push_back(list);
}

void Queue::submit_open_batch() {
  check_alive(VK_SUCCESS, "submit work");
  close_list();
  if (open_batch_.lists.empty()) return;
  if (under_way_.size() >= kMostBatchesUnderWay) retire_up_to(submitted_ - under_way_.size() + 1);
  if (spare_fences_.empty()) {
    const VkFenceCreateInfo info{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence = VK_NULL_HANDLE;
    check_result(driver_.vkCreateFence(driver_.device, &info, nullptr, &fence), "create a fence");
    spare_fences_.push_back(fence);
  }
  std::vector<VkCommandBuffer> buffers;
  for (const auto& list : open_batch_.lists) buffers.push_back(list->buffer());
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = static_cast<uint32_t>(buffers.size()),
                          .pCommandBuffers = buffers.data()};
  check_alive(driver_.vkQueueSubmit(queue_, 1, &info, spare_fences_.back()), "submit work");

  for (const auto& list : open_batch_.lists) {
    driver_.dispatches += list->dispatches();
    driver_.barriers += list->barriers();
  }
  ++driver_.submissions;
  ++submitted_;
  open_batch_.fence = spare_fences_.back();
  spare_fences_.pop_back();
  under_way_.push_back(std::exchange(open_batch_, {}));
}

bool Queue::retire_oldest(uint64_t nanoseconds) {
  check_alive(VK_SUCCESS, "wait for the device");
  Batch& batch = under_way_.front();
  const VkResult result =
      driver_.vkWaitForFences(driver_.device, 1, &batch.fence, VK_TRUE, nanoseconds);
  check_alive(result, "wait for the device");
  if (result == VK_TIMEOUT) return false;
  check_result(driver_.vkResetFences(driver_.device, 1, &batch.fence), "reuse a fence");
  spare_fences_.push_back(batch.fence);
  // In this order a run that repeats gets the same lists again, with the memory that it needs.
  spare_lists_.insert(spare_lists_.end(), batch.own_lists.rbegin(), batch.own_lists.rend());
  under_way_.pop_front();
  return true;
}

void Queue::retire_up_to(uint64_t batch) {
  while (submitted_ - under_way_.size() < batch) {
    if (retire_oldest(kPatienceInSeconds * 1'000'000'000)) continue;
    check_alive(VK_ERROR_DEVICE_LOST, "wait any longer than ten minutes");
  }
}

bool Queue::is_idle() {
  check_alive(VK_SUCCESS, "copy to the device");
  if (open_list_ || !open_batch_.lists.empty()) return false;
  while (!under_way_.empty() && retire_oldest(0)) continue;
  return under_way_.empty();
}

void Queue::check_alive(VkResult result, const char* action) {
  is_lost_ |= result == VK_ERROR_DEVICE_LOST;
  check_result(is_lost_ ? VK_ERROR_DEVICE_LOST : result, action);
}

}  // namespace rush::vulkan_backend
