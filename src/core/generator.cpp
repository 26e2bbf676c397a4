#include <map>
#include <random>
#include <utility>

#include "core/check.h"
#include "core/current_device.h"
#include "core/device_generators.h"
#include "core/generator_state.h"
#include "core/os/process.h"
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

// The default generators of accelerators, which are made on first use.
struct DeviceDefaults {
  DeviceDefaults() { os::hold_during_fork(mutex); }

  std::mutex mutex;
  std::map<std::pair<DeviceType, DeviceIndex>, Generator> generators;
  /// For those yet to be made.
  std::map<DeviceType, uint64_t> seeds;
};

DeviceDefaults& device_defaults() {
  static DeviceDefaults& defaults = *new DeviceDefaults;
  return defaults;
}

}  // namespace

Generator make_generator(Device device, uint64_t seed) {
  check<NotImplementedError>(!device.is_meta(),
                             "the meta device has no random numbers, and no generator");
  Generator generator(seed);
  GeneratorState::of(generator).device = resolve_device(device);
  return generator;
}

Device device_of(const Generator& generator) { return GeneratorState::of(generator).device; }

Generator default_generator(Device device) {
  if (device.is_cpu()) return current_generator();
  device = resolve_device(device);
  DeviceDefaults& defaults = device_defaults();
  const std::lock_guard lock(defaults.mutex);
  Generator& generator = defaults.generators[{device.type(), device.index()}];
  if (!generator.defined()) {
    const auto seed = defaults.seeds.find(device.type());
    generator =
        make_generator(device, seed != defaults.seeds.end() ? seed->second : unpredictable_seed());
  }
  return generator;
}

void seed_all_devices(DeviceType type, uint64_t seed) {
  DeviceDefaults& defaults = device_defaults();
  const std::lock_guard lock(defaults.mutex);
  defaults.seeds[type] = seed;
  for (auto& [device, generator] : defaults.generators) {
    if (device.first == type && generator.defined()) generator.set_current_seed(seed);
  }
}

GeneratorState& GeneratorState::on(Device device, const std::optional<Generator>& generator) {
  if (!generator || !generator->defined()) {
    return device.is_cpu() ? of(std::nullopt) : of(default_generator(device));
  }
  GeneratorState& state = of(generator);
  check(state.device.type() == device.type(),
        "expected a generator for {}, but got one for {}. Make one for that device, or pass none.",
        Device(device.type()), state.device);
  return state;
}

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
  Generator copy = make_generator(device_of(*this), 0);
  copy.state_->store(GeneratorState::of(*this).load());
  return copy;
}

Generator default_generator() { return current_generator(); }

void manual_seed(uint64_t seed) {
  Generator().set_current_seed(seed);
  // A thread with a generator of its own, such as a loader's worker, leaves shared ones alone.
  if (thread_generator != nullptr) return;
  for (const DeviceType type : {kCUDA, kVulkan}) seed_all_devices(type, seed);
}

}  // namespace rush
