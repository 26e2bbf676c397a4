#pragma once

#include <cstdint>
#include <memory>

namespace rush {
namespace detail {
struct GeneratorState;
}

/// A source of random numbers. Copies share one state.
class Generator {
 public:
  /// A generator with no state, which stands for the default one.
  Generator() = default;
  explicit Generator(uint64_t seed);

  bool defined() const { return state_ != nullptr; }
  void set_current_seed(uint64_t seed);
  uint64_t current_seed() const;

 private:
  friend struct detail::GeneratorState;
  std::shared_ptr<detail::GeneratorState> state_;
};

/// Seeds the generator that random operators use when they are given none.
void manual_seed(uint64_t seed);

}  // namespace rush
