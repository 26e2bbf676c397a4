#pragma once

#include <c10/core/Types.h>
#include <rushlight/generator.h>

namespace at {

/// Only names the kind of generator that `make_generator` makes.
struct CPUGeneratorImpl;

inline constexpr uint64_t kDefaultSeed = 67280421310721;

template <class Kind>
  requires std::is_same_v<Kind, CPUGeneratorImpl>
Generator make_generator(uint64_t seed = kDefaultSeed) {
  return Generator(seed);
}

namespace detail {
inline Generator createCPUGenerator(uint64_t seed = kDefaultSeed) { return Generator(seed); }
inline Generator getDefaultCPUGenerator() { return default_generator(); }
}  // namespace detail

}  // namespace at
