#pragma once

#include <list>
#include <memory>
#include <vector>

#include "dispatch/work_recorder.h"
#include "runtime/arena_pool.h"
#include "runtime/plan.h"

namespace rush {

/// Recordings of a plan's steps, for an accelerator to launch at once.
///
/// A recording holds addresses. So the plan's inputs and outputs are staged: copied to and from
/// places at the end of the arena. Inputs that the plan writes to, such as a KV cache, stay where
/// they are, and each set of them gets a recording of its own.
class Replays {
 public:
  static bool is_staged(const Buffer& buffer) {
    return buffer.home == Buffer::Home::Input || buffer.home == Buffer::Home::Output;
  }
  /// How much of the arena staging takes.
  static size_t staging_bytes(const Plan& plan);

  /// Runs the steps from `first_step` on, whose buffers have their addresses. When it meets the
  /// same situation a second time it also records them, and from then on it replays that.
  void run(const Plan& plan, size_t first_step, Arena& arena);

  /// About how much memory the recordings take.
  size_t footprint() const;

 private:
  // Consecutive steps. Without a recording, they are launched one by one.
  struct Piece {
    size_t begin;
    size_t end;
    std::unique_ptr<const RecordedWork> recording;
  };

  struct Situation {
    // All that a recording depends on besides the plan.
    std::vector<uint64_t> key;
    int runs = 0;
    std::vector<Piece> pieces;
  };

  Situation& meet(std::vector<uint64_t> key);
  static std::vector<Piece> record(const Plan& plan, Arena& arena);
  static void replay(const Plan& plan, const std::vector<Piece>& pieces, Arena& arena);

  // The most recently met is first.
  std::list<Situation> situations_;
};

}  // namespace rush
