// Records a plan's steps in a command buffer of their own, which later runs submit as it is.

#include "backends/vulkan/runtime/gpu.h"
#include "core/caching_allocator.h"
#include "core/check.h"
#include "dispatch/work_recorder.h"

namespace rush::vulkan_backend {
namespace {

// A few hundred dispatches' arguments.
constexpr size_t kPageBytes = size_t{256} << 10;

class RecordedList final : public RecordedWork {
 public:
  explicit RecordedList(std::shared_ptr<CommandList> list) : list_(std::move(list)) {}

  void replay() const override { Gpu::current().queue.replay(list_); }

 private:
  std::shared_ptr<CommandList> list_;
};

class ListRecorder final : public WorkRecorder {
 public:
  bool suits_current_stream() const override { return true; }

  std::unique_ptr<const RecordedWork> record(detail::FunctionRef<void()> launch) override {
    auto list = std::make_shared<CommandList>(Gpu::current().driver, kPageBytes);
    list->begin();
    try {
      const CapturePool::Scope in_own_memory(memory_);
      const Queue::Recording recording(*list);
      launch();
    } catch (const Error&) {
      return nullptr;
    }
    list->end();
    return std::make_unique<RecordedList>(std::move(list));
  }

 private:
  CapturePool memory_{Device(kVulkan, Gpu::current_index())};
};

std::unique_ptr<WorkRecorder> make_recorder() { return std::make_unique<ListRecorder>(); }

}  // namespace

void register_replay_kernels() { work_recorder_maker(kVulkan) = make_recorder; }

}  // namespace rush::vulkan_backend
