// A generator's state as a tensor, which PyTorch's generators read and write too.

#include <algorithm>
#include <cstring>

#include <rushlight/ops/empty.h>

#include "core/check.h"
#include "core/device_generators.h"
#include "core/generator_state.h"

namespace rush {
namespace {

using detail::GeneratorState;
using detail::RandomSequence;

constexpr size_t kWords = MersenneTwister::kWords;

struct SavedState {
  uint64_t seed;
  int32_t unread_plus_one;
  int32_t is_seeded;
  uint64_t next;
  uint64_t words[kWords];
  double unused_before_spare;
  double spare_normal;
  double unused_after_spare;
  int32_t has_spare_normal;
  // Padding, and a spare float32 normal number, which no operator draws.
  int32_t unused[3];
};
static_assert(sizeof(SavedState) == 5056);

// That of a counter-based generator.
struct SavedCounter {
  uint64_t seed;
  uint64_t offset;
};

template <class Saved>
Tensor to_bytes(const Saved& saved) {
  Tensor state = empty({static_cast<int64_t>(sizeof saved)}, kByte);
  std::memcpy(state.data_ptr(), &saved, sizeof saved);
  return state;
}

template <class Saved>
Saved from_bytes(const Tensor& state) {
  Saved saved;
  check(state.nbytes() == sizeof saved, "a generator's state has {} bytes, but got {}",
        sizeof saved, state.nbytes());
  std::memcpy(&saved, state.clone(MemoryFormat::Contiguous).data_ptr(), sizeof saved);
  return saved;
}

RandomSequence restore(const SavedCounter& saved) {
  check(saved.offset % 4 == 0, "this is not a generator's state. Pass what get_state gave.");
  RandomSequence sequence(saved.seed);
  sequence.offset = saved.offset;
  return sequence;
}

RandomSequence restore(const SavedState& saved) {
  const auto unread = static_cast<uint64_t>(int64_t{saved.unread_plus_one} - 1);
  check(saved.is_seeded != 0 && unread < kWords && saved.next <= kWords - unread,
        "this is not a generator's state. Pass what get_state gave.");
  RandomSequence sequence(saved.seed);
  MersenneTwister& engine = sequence.engine;
  std::copy_n(saved.words, kWords, engine.words);
  engine.next = saved.next;
  engine.unread = unread;
  // Such an engine gives zeros for ever, and a sampler that rejects them would never return.
  check(std::any_of(engine.words + 1, engine.words + kWords, [](uint32_t word) { return word; }),
        "a generator's state cannot be all zeros. Pass what get_state gave.");
  if (saved.has_spare_normal != 0) sequence.spare_normal = saved.spare_normal;
  return sequence;
}

}  // namespace

Tensor Generator::get_state() const {
  const RandomSequence sequence = GeneratorState::of(*this).load();
  if (!device_of(*this).is_cpu()) return to_bytes(SavedCounter{sequence.seed, sequence.offset});
  SavedState saved{.seed = sequence.seed,
                   .unread_plus_one = static_cast<int32_t>(sequence.engine.unread + 1),
                   .is_seeded = 1,
                   .next = sequence.engine.next,
                   .spare_normal = sequence.spare_normal.value_or(0),
                   .has_spare_normal = sequence.spare_normal.has_value()};
  std::copy_n(sequence.engine.words, kWords, saved.words);
  return to_bytes(saved);
}

void Generator::set_state(const Tensor& state) {
  check<TypeError>(state.dtype() == kByte && state.is_cpu(),
                   "a generator's state is a uint8 tensor on the CPU, but got {} on {}",
                   state.dtype(), state.device());
  GeneratorState::of(*this).store(device_of(*this).is_cpu()
                                      ? restore(from_bytes<SavedState>(state))
                                      : restore(from_bytes<SavedCounter>(state)));
}

}  // namespace rush
