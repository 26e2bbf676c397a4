#pragma once

// Atomic operations, for the types that sm_80 has them for, and fences and cached loads. A thread
// runs until it waits, so plain accesses are atomic.

#include <type_traits>

#include "cuda/simulator/language/collectives.h"

namespace rush::simulator {

/// Not instrumented, since the race detector would take these for ordinary accesses.
template <class T>
__attribute__((no_sanitize_address, noinline)) T read_atomically(const T* address) {
  check_atomic(address, sizeof(T));
  return *address;
}

template <class T>
__attribute__((no_sanitize_address, noinline)) void write_atomically(T* address, T value) {
  *address = value;
}

template <class T, class Update>
T update_atomically(T* address, Update update) {
  const T old = read_atomically(address);
  write_atomically<T>(address, update(old));
  return old;
}

template <class T>
concept AtomicBits = OneOf<T, int, unsigned, unsigned long long>;

template <class T>
using Operand = std::type_identity_t<T>;

}  // namespace rush::simulator

template <class T>
  requires rush::simulator::AtomicBits<T> || std::is_floating_point_v<T> ||
           rush::simulator::HalfValue<T>
T atomicAdd(T* address, rush::simulator::Operand<T> value) {
  using Wrapping = std::conditional_t<std::is_same_v<T, int>, unsigned, T>;
  return rush::simulator::update_atomically(
      address, [=](T old) { return static_cast<Wrapping>(old) + static_cast<Wrapping>(value); });
}

template <rush::simulator::OneOf<int, unsigned> T>
T atomicSub(T* address, rush::simulator::Operand<T> value) {
  return atomicAdd(address, static_cast<T>(0U - static_cast<unsigned>(value)));
}

template <rush::simulator::OneOf<int, unsigned, unsigned long long, float> T>
T atomicExch(T* address, rush::simulator::Operand<T> value) {
  return rush::simulator::update_atomically(address, [=](T) { return value; });
}

template <rush::simulator::OneOf<int, unsigned, long long, unsigned long long> T>
T atomicMin(T* address, rush::simulator::Operand<T> value) {
  return rush::simulator::update_atomically(address,
                                            [=](T old) { return value < old ? value : old; });
}

template <rush::simulator::OneOf<int, unsigned, long long, unsigned long long> T>
T atomicMax(T* address, rush::simulator::Operand<T> value) {
  return rush::simulator::update_atomically(address,
                                            [=](T old) { return value > old ? value : old; });
}

template <rush::simulator::AtomicBits T>
T atomicAnd(T* address, rush::simulator::Operand<T> value) {
  return rush::simulator::update_atomically(address, [=](T old) { return old & value; });
}

template <rush::simulator::AtomicBits T>
T atomicOr(T* address, rush::simulator::Operand<T> value) {
  return rush::simulator::update_atomically(address, [=](T old) { return old | value; });
}

template <rush::simulator::AtomicBits T>
T atomicXor(T* address, rush::simulator::Operand<T> value) {
  return rush::simulator::update_atomically(address, [=](T old) { return old ^ value; });
}

template <rush::simulator::OneOf<int, unsigned, unsigned long long, unsigned short> T>
T atomicCAS(T* address, rush::simulator::Operand<T> expected, rush::simulator::Operand<T> value) {
  return rush::simulator::update_atomically(address,
                                            [=](T old) { return old == expected ? value : old; });
}

inline unsigned atomicInc(unsigned* address, unsigned limit) {
  return rush::simulator::update_atomically(
      address, [=](unsigned old) { return old >= limit ? 0 : old + 1; });
}

inline void __threadfence_block() {}
inline void __threadfence() {}
inline void __threadfence_system() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

template <class T>
T __ldg(const T* address) {
  return *address;
}
template <class T>
T __ldcg(const T* address) {
  return *address;
}
template <class T>
T __ldcs(const T* address) {
  return *address;
}
