#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "graph/aliases.h"
#include "runtime/segment.h"

namespace rush {

/// Runs a graph as a series of segments. A node that needs data to tell its results' sizes, or
/// which way to go, stands alone between planned ones. Most such nodes are found when tracing first
/// meets them. Any number of threads may run it at once.
class Schedule {
 public:
  /// The values that are the same in every run.
  using Constants = std::unordered_map<ValueId, IValue>;

  /// `graph` and `workspace` must outlive it.
  Schedule(const Graph& graph, Constants constants, Workspace& workspace);

  Stack run(const Stack& inputs) const;

  const Constants& constants() const { return constants_; }

  /// How many planned segments a run passes through, as far as the runs so far have shown.
  size_t planned_segments() const;

 private:
  void schedule_bodies(const Node& node);
  const Segment& segment_at(size_t begin) const;
  /// Makes the node stand alone from now on, which shortens the segment at `begin`.
  void cut(size_t begin, size_t node) const;
  const Segment& make_segment(size_t begin) const;
  void list_values(Segment& segment, size_t begin, size_t end) const;

  const Graph& graph_;
  Aliases aliases_;
  Constants constants_;
  Workspace& workspace_;
  /// By value, the last node that uses it; for an output, the number of nodes.
  std::vector<size_t> last_use_;
  std::unordered_map<const Graph*, std::unique_ptr<Schedule>> bodies_;
  InterpreterHooks hooks_;

  mutable std::mutex mutex_;
  mutable size_t cuts_ = 0;
  /// By node.
  mutable std::vector<Segment::Mode> modes_;
  mutable std::vector<std::atomic<const Segment*>> starting_at_;
  /// Those that a cut has replaced stay, since other threads may be in them.
  mutable std::deque<Segment> segments_;
};

}  // namespace rush
