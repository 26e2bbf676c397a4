#pragma once

#include <deque>
#include <mutex>

#include <rushlight/detail/function_ref.h>

#include "backends/vulkan/runtime/command_list.h"

namespace rush::vulkan_backend {

/// A device's one stream. Commands gather in a batch, which is submitted when the host waits or
/// when it is full. Batches are numbered from 1. Once the device is lost, every call throws.
class Queue {
 public:
  using Place = CommandList::Place;

  explicit Queue(Driver& driver);

  /// `write` adds commands to the open batch, or to this thread's recording.
  void add(detail::FunctionRef<void(CommandList&)> write);
  /// The list is ended, and in no batch that is under way.
  void replay(std::shared_ptr<CommandList> list);

  /// The host may reuse `from` on return.
  void upload(Place to, const void* from, size_t bytes);
  /// It waits.
  void download(void* to, Place from, size_t bytes);

  /// Submits the open batch, and returns the number of the last.
  uint64_t submit();
  bool is_done(uint64_t batch);
  void wait_for(uint64_t batch);
  void finish() { wait_for(submit()); }

  /// While it lives, this thread's commands go to a list of its own, and a wait is an error.
  class Recording {
   public:
    explicit Recording(CommandList& list);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    ~Recording();

    /// Throws if this thread has one. `action` completes "cannot".
    static void forbid(const char* action);
  };

 private:
  struct Batch {
    VkFence fence = VK_NULL_HANDLE;
    std::vector<std::shared_ptr<CommandList>> lists;
    /// Those of them that return to `spare_lists_`.
    std::vector<std::shared_ptr<CommandList>> own_lists;
  };

  CommandList& open_list();
  void close_list();
  void submit_open_batch();
  /// Whether the oldest batch finished within the time.
  bool retire_oldest(uint64_t nanoseconds);
  void retire_up_to(uint64_t batch);
  bool is_idle();
  void check_alive(VkResult result, const char* action);

  Driver& driver_;
  VkQueue queue_ = VK_NULL_HANDLE;
  std::mutex mutex_;
  bool is_lost_ = false;

  Batch open_batch_;
  std::shared_ptr<CommandList> open_list_;
  std::deque<Batch> under_way_;
  uint64_t submitted_ = 0;

  std::vector<std::shared_ptr<CommandList>> spare_lists_;
  std::vector<VkFence> spare_fences_;
};

}  // namespace rush::vulkan_backend
