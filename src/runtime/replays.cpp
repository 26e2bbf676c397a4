#include "runtime/replays.h"

#include <algorithm>

#include "core/accelerator.h"
#include "core/math_modes.h"

namespace rush {
namespace {

// Sessions that take turns on one plan each need one.
constexpr size_t kMostSituations = 16;
// Kernels are chosen by the alignment of their tensors, and none asks for more.
constexpr size_t kStagingAlignment = 256;

size_t aligned(size_t bytes) {
  return (bytes + kStagingAlignment - 1) / kStagingAlignment * kStagingAlignment;
}

std::byte*& address_of(const Buffer& buffer) { return buffer.view.impl().storage->data; }

std::vector<uint64_t> key_of(const Plan& plan, const Arena& arena) {
  std::vector<uint64_t> key{math_modes_key(), arena.serial_number()};
  for (const Buffer& buffer : plan.buffers) {
    if (buffer.home != Buffer::Home::InputStorage) continue;
    key.push_back(reinterpret_cast<uintptr_t>(address_of(buffer)));
  }
  return key;
}

// Points the plan's inputs and outputs at their places in the arena.
class Staging {
 public:
  Staging(const Plan& plan, const Arena& arena)
      : accelerator_(load_accelerator(plan.device.type())) {
    size_t offset = aligned(plan.arena_bytes - Replays::staging_bytes(plan));
    for (const Buffer& buffer : plan.buffers) {
      if (!Replays::is_staged(buffer) || buffer.bytes() == 0) continue;
      staged_.push_back({&buffer, std::exchange(address_of(buffer), arena.data() + offset)});
      offset += aligned(buffer.bytes());
    }
  }

  void copy_inputs() const {
    for (const auto& [buffer, own] : staged_) {
      if (buffer->home != Buffer::Home::Input) continue;
      accelerator_.copy_within(address_of(*buffer), own, buffer->bytes());
    }
  }

  void copy_outputs() const {
    for (const auto& [buffer, own] : staged_) {
      if (buffer->home != Buffer::Home::Output) continue;
      accelerator_.copy_within(own, address_of(*buffer), buffer->bytes());
    }
  }

 private:
  struct Staged {
    const Buffer* buffer;
    std::byte* own_address;
  };

  Accelerator& accelerator_;
  std::vector<Staged> staged_;
};

}  // namespace

size_t Replays::staging_bytes(const Plan& plan) {
  size_t bytes = kStagingAlignment;
  for (const Buffer& buffer : plan.buffers)
    bytes += is_staged(buffer) ? aligned(buffer.bytes()) : 0;
  return bytes;
}

void Replays::run(const Plan& plan, size_t first_step, Arena& arena) {
  if (!arena.recorder().suits_current_stream()) {
    return plan.run_steps(first_step, plan.steps.size(), arena.data());
  }
  Situation& situation = meet(key_of(plan, arena));
  if (!situation.pieces.empty()) return replay(plan, situation.pieces, arena);
  // Running comes first, so that kernels are loaded and tuned, and this thread has its handles.
  plan.run_steps(first_step, plan.steps.size(), arena.data());
  if (++situation.runs >= 2) situation.pieces = record(plan, arena);
}

size_t Replays::footprint() const {
  // The driver keeps each launch's arguments and description.
  constexpr size_t kPerStep = 2048;
  size_t steps = 0;
  for (const Situation& situation : situations_) {
    for (const Piece& piece : situation.pieces) steps += piece.end - piece.begin;
  }
  return steps * kPerStep;
}

Replays::Situation& Replays::meet(std::vector<uint64_t> key) {
  const auto known = std::find_if(situations_.begin(), situations_.end(),
                                  [&](const Situation& each) { return each.key == key; });
  if (known != situations_.end()) {
    situations_.splice(situations_.begin(), situations_, known);
  } else {
    if (situations_.size() == kMostSituations) situations_.pop_back();
    situations_.push_front({std::move(key)});
  }
  return situations_.front();
}

// Recording runs nothing, so a failed attempt has no effect, and shows where the next must end.
std::vector<Replays::Piece> Replays::record(const Plan& plan, Arena& arena) {
  const Staging staging(plan, arena);
  std::vector<Piece> pieces;
  size_t begin = plan.setup_steps;
  for (size_t end = plan.steps.size(); begin < plan.steps.size();) {
    size_t reached = begin;
    auto recording = arena.recorder().record([&] {
      for (; reached < end; ++reached) plan.steps[reached].run(plan.device);
    });
    if (recording == nullptr) {
      // If no step refused, one broke the recording without a word.
      end = reached < end ? reached : begin + (end - begin) / 2;
      if (end > begin) continue;
      ++end;
    }
    pieces.push_back({begin, end, std::move(recording)});
    begin = std::exchange(end, plan.steps.size());
  }
  return pieces;
}

void Replays::replay(const Plan& plan, const std::vector<Piece>& pieces, Arena& arena) {
  const Staging staging(plan, arena);
  staging.copy_inputs();
  for (const Piece& piece : pieces) {
    if (piece.recording) {
      piece.recording->replay();
    } else {
      plan.run_steps(piece.begin, piece.end, arena.data());
    }
  }
  staging.copy_outputs();
}

}  // namespace rush
