#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/interpreter.h"
#include "runtime/step_work.h"

namespace rush {

/// While it lives, it times each kernel of a plan and each interpreted node that this thread runs.
class Profiler {
 public:
  /// What the calls from one place in a graph, with the same sizes, have in common.
  struct Site {
    /// "aten.add.Tensor", or "mul+add" for a step that stands for several.
    std::string name;
    std::string node;
    /// "[8, 64], [64] -> [8, 64]". A dtype is named unless it is float32, and a layout unless
    /// it is a buffer.
    std::string sizes;
    Work work;
    /// The accelerator left some of it to the CPU.
    bool falls_back = false;
  };

  struct Event {
    size_t site;
    /// In seconds, as `now` counts them.
    double start;
    double duration;
  };

  Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// The innermost profiler of this thread, or null.
  static Profiler* current();

  /// Seconds since it was made, less those spent on its own records.
  double now() const;

  void begin_step();
  /// What the step took by the device's clock. It counts in place of the host's time.
  void note_device_time(double seconds) { device_time_ = seconds; }
  /// `place` tells apart the steps of one node. It also begins the next step.
  void end_step(const Operator& op, std::string_view node, size_t place, const Stack& arguments,
                ArrayRef<TensorBase> outputs, std::string_view fused_name = {});
  /// `hooks`, with each node recorded as a step once `device` has done it. It begins the first.
  InterpreterHooks observing(InterpreterHooks hooks, Device device);

  /// In the order of their first calls.
  const std::vector<Site>& sites() const { return sites_; }
  std::vector<Event> take_events() { return std::exchange(events_, {}); }

 private:
  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  double overhead_ = 0;
  double step_start_ = 0;
  std::optional<double> device_time_;
  uint64_t host_work_before_ = 0;
  std::map<std::vector<int64_t>, size_t> site_indices_;
  std::vector<Site> sites_;
  std::vector<Event> events_;
  Profiler* outer_;
};

}  // namespace rush
