#pragma once

#include <mutex>
#include <optional>
#include <random>

#include <rushlight/generator.h>

namespace rush::detail {

struct GeneratorState {
  /// The state of `generator`, or the default one if there is none.
  static GeneratorState& of(const std::optional<Generator>& generator);

  explicit GeneratorState(uint64_t seed) { restart(seed); }

  /// As in PyTorch, only the low 32 bits of the seed choose the sequence.
  void restart(uint64_t new_seed) {
    seed = new_seed;
    engine.seed(static_cast<uint32_t>(new_seed));
    spare_normal.reset();
  }

  /// A kernel holds it for all its draws, so that they are consecutive.
  std::mutex mutex;
  uint64_t seed = 0;
  std::mt19937 engine;
  /// Normal numbers come in pairs. This is the second, until it is asked for.
  std::optional<double> spare_normal;
};

}  // namespace rush::detail
