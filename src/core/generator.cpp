#include "core/generator_state.h"

namespace rush {

using detail::GeneratorState;

GeneratorState& GeneratorState::of(const std::optional<Generator>& generator) {
  if (generator && generator->defined()) return *generator->state_;
  // As in libtorch, a program that sets no seed gets other numbers on each run.
  static GeneratorState shared(std::random_device{}());
  return shared;
}

Generator::Generator(uint64_t seed) : state_(std::make_shared<GeneratorState>(seed)) {}

void Generator::set_current_seed(uint64_t seed) {
  GeneratorState& state = GeneratorState::of(*this);
  const std::lock_guard lock(state.mutex);
  state.restart(seed);
}

uint64_t Generator::current_seed() const {
  GeneratorState& state = GeneratorState::of(*this);
  const std::lock_guard lock(state.mutex);
  return state.seed;
}

void manual_seed(uint64_t seed) { Generator().set_current_seed(seed); }

}  // namespace rush
