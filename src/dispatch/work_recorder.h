#pragma once

// How a plan has an accelerator launch many kernels with one call.

#include <memory>

#include <rushlight/detail/function_ref.h>

#include "core/backend.h"

namespace rush {

/// Kernel launches with their arguments, addresses included.
class RecordedWork {
 public:
  virtual ~RecordedWork() = default;

  /// On the current stream, while its recorder lives.
  virtual void replay() const = 0;
};

/// Its recordings share their working memory, so only one may be under way at a time. Its device is
/// the current one whenever it is made or used, by one thread at a time.
class WorkRecorder {
 public:
  virtual ~WorkRecorder() = default;

  /// False if a replay on the current stream would not do what the launches do there.
  virtual bool suits_current_stream() const = 0;

  /// Notes what `launch` launches, and runs none of it. Null if something in it cannot be recorded,
  /// such as a wait for the device, or if it throws an `Error`.
  virtual std::unique_ptr<const RecordedWork> record(detail::FunctionRef<void()> launch) = 0;
};

using WorkRecorderMaker = std::unique_ptr<WorkRecorder> (*)();

/// A back end may set its own while it registers its kernels.
inline WorkRecorderMaker& work_recorder_maker(DeviceType device) {
  static WorkRecorderMaker makers[kDeviceTypeCount] = {};
  return makers[static_cast<size_t>(device)];
}

}  // namespace rush
