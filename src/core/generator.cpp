#include <random>
#include <utility>

#include "core/generator_state.h"
#include "core/thread_generator.h"

namespace rush {
namespace {

using detail::GeneratorState;

// 53 bits, so that it survives a trip through a double.
uint64_t unpredictable_seed() {
  std::random_device device;
  const uint64_t high = device();
  return (high << 32 | device()) >> 11;
}

thread_local const Generator* thread_generator = nullptr;

const Generator& current_generator() {
  if (thread_generator != nullptr) return *thread_generator;
  // As in libtorch, a program that sets no seed gets other numbers on each run.
  static const Generator& shared = *new Generator(unpredictable_seed());
  return shared;
}

}  // namespace

GeneratorState& GeneratorState::of(const std::optional<Generator>& generator) {
  return *(generator && generator->defined() ? *generator : current_generator()).state_;
}

ThreadGenerator::ThreadGenerator(const Generator& generator)
    : generator_(generator), previous_(std::exchange(thread_generator, &generator_)) {}

ThreadGenerator::~ThreadGenerator() { thread_generator = previous_; }

Generator::Generator(uint64_t seed) : state_(std::make_shared<GeneratorState>(seed)) {}

void Generator::set_current_seed(uint64_t seed) {
  GeneratorState::of(*this).store(detail::RandomSequence(seed));
}

uint64_t Generator::current_seed() const { return GeneratorState::of(*this).load().seed; }

uint64_t Generator::seed() {
  const uint64_t chosen = unpredictable_seed();
  set_current_seed(chosen);
  return chosen;
}

Generator Generator::clone() const {
  Generator copy(0);
  copy.state_->store(GeneratorState::of(*this).load());
  return copy;
}

Generator default_generator() { return current_generator(); }

void manual_seed(uint64_t seed) { Generator().set_current_seed(seed); }

}  // namespace rush
