#pragma once

#include <mutex>
#include <optional>

#include <rushlight/device.h>
#include <rushlight/generator.h>

#include "core/mersenne_twister.h"

namespace rush::detail {

/// All that decides the numbers to come.
struct RandomSequence {
  /// As in PyTorch, only the low 32 bits of the seed choose the sequence.
  explicit RandomSequence(uint64_t seed) : seed(seed) { engine.seed(static_cast<uint32_t>(seed)); }

  uint64_t seed;
  MersenneTwister engine;
  /// Normal numbers come in pairs. This is the second, until it is asked for.
  std::optional<double> spare_normal;
  /// An accelerator's generator is counter-based, and has this in place of the engine.
  uint64_t offset = 0;
};

struct GeneratorState {
  /// The state of `generator`, or the default one if there is none.
  static GeneratorState& of(const std::optional<Generator>& generator);
  /// The same for a kernel on `device`. Throws if the generator is for another type of device.
  static GeneratorState& on(Device device, const std::optional<Generator>& generator);

  explicit GeneratorState(uint64_t seed) : sequence(seed) {}

  RandomSequence load() {
    const std::lock_guard lock(mutex);
    return sequence;
  }
  void store(const RandomSequence& replacement) {
    const std::lock_guard lock(mutex);
    sequence = replacement;
  }

  /// A kernel holds it for all its draws, so that they are consecutive.
  std::mutex mutex;
  RandomSequence sequence;
  /// It is set before the generator is shared.
  Device device = kCPU;
};

}  // namespace rush::detail
