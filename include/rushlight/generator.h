#pragma once

#include <cstdint>
#include <memory>

namespace rush {
namespace detail {
struct GeneratorState;
}

class Tensor;

/// A source of random numbers. Copies share one state.
class Generator {
 public:
  /// A generator with no state, which stands for the default one.
  Generator() = default;
  explicit Generator(uint64_t seed);

  bool defined() const { return state_ != nullptr; }
  void set_current_seed(uint64_t seed);
  uint64_t current_seed() const;
  /// Restarts from an unpredictable seed, and returns it.
  uint64_t seed();

  /// The state as a uint8 tensor, laid out as that of PyTorch's CPU generator.
  Tensor get_state() const;
  void set_state(const Tensor& state);
  /// A generator that continues from the same state, on its own.
  Generator clone() const;

 private:
  friend struct detail::GeneratorState;
  std::shared_ptr<detail::GeneratorState> state_;
};

/// The generator that random operators use when they are given none.
Generator default_generator();

/// Seeds the default generator.
void manual_seed(uint64_t seed);

}  // namespace rush
