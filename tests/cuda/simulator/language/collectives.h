#pragma once

// Barriers, votes and shuffles.

#include <concepts>
#include <cstring>

#include "cuda/simulator/language/threads.h"

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace rush::simulator {

template <class T, class... Types>
concept OneOf = (std::same_as<T, Types> || ...);

template <class T>
concept HalfValue = OneOf<T, __half, __half2, __nv_bfloat16, __nv_bfloat162>;

template <class T>
concept LaneValue = HalfValue<T> || std::is_arithmetic_v<T>;

template <LaneValue T>
T shuffle(WarpCall call, unsigned mask, T value, int operand, int width) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  bits = meet_warp(call, mask, bits, operand, width);
  std::memcpy(static_cast<void*>(&value), &bits, sizeof(T));
  return value;
}

inline unsigned ballot(unsigned mask, bool vote) {
  return static_cast<unsigned>(meet_warp(WarpCall::Ballot, mask, vote));
}

/// Calls `visit(lane, value)` for each lane that takes part.
template <class T, class Visit>
void visit_lanes(unsigned mask, T value, Visit visit) {
  for (unsigned rest = ballot(mask, true); rest != 0; rest &= rest - 1) {
    const int lane = __builtin_ctz(rest);
    visit(lane, shuffle(WarpCall::Index, mask, value, lane, warpSize));
  }
}

template <OneOf<int, unsigned> T, class Combine>
T reduce_lanes(unsigned mask, T value, Combine combine) {
  T result = value;
  visit_lanes(mask, value, [&](int lane, T other) {
    if (lane != current_lane()) result = combine(result, other);
  });
  return result;
}

}  // namespace rush::simulator

#define RUSH_CALLER rush::simulator::SourceLine where = rush::simulator::SourceLine::of_caller()
inline void __syncthreads(RUSH_CALLER) { rush::simulator::meet_block(false, where); }
inline int __syncthreads_count(int vote, RUSH_CALLER) {
  return rush::simulator::meet_block(vote != 0, where).yes;
}
inline int __syncthreads_or(int vote, RUSH_CALLER) {
  return rush::simulator::meet_block(vote != 0, where).yes > 0;
}
inline int __syncthreads_and(int vote, RUSH_CALLER) {
  return rush::simulator::meet_block(vote != 0, where).no == 0;
}
#undef RUSH_CALLER

inline void __syncwarp(unsigned mask = ~0U) {
  rush::simulator::meet_warp(rush::simulator::WarpCall::Sync, mask);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return rush::simulator::ballot(mask, vote != 0);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote == 0) == 0; }
/// No two lanes are ever converged here, which a GPU is free to do too.
inline unsigned __activemask() { return 1U << rush::simulator::current_lane(); }

template <class T>
T __shfl_sync(unsigned mask, T value, int lane, int width = warpSize) {
  return shuffle(rush::simulator::WarpCall::Index, mask, value, lane, width);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance, int width = warpSize) {
  return shuffle(rush::simulator::WarpCall::Up, mask, value, static_cast<int>(distance), width);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance, int width = warpSize) {
  return shuffle(rush::simulator::WarpCall::Down, mask, value, static_cast<int>(distance), width);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize) {
  return shuffle(rush::simulator::WarpCall::Xor, mask, value, bits, width);
}

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  unsigned equal = 0;
  rush::simulator::visit_lanes(mask, value, [&](int lane, T other) {
    if (std::memcmp(&other, &value, sizeof(T)) == 0) equal |= 1U << lane;
  });
  return equal;
}

template <class T>
T __reduce_add_sync(unsigned mask, T value) {
  return rush::simulator::reduce_lanes(mask, value, [](unsigned a, unsigned b) { return a + b; });
}
template <class T>
T __reduce_min_sync(unsigned mask, T value) {
  return rush::simulator::reduce_lanes(mask, value, [](T a, T b) { return b < a ? b : a; });
}
template <class T>
T __reduce_max_sync(unsigned mask, T value) {
  return rush::simulator::reduce_lanes(mask, value, [](T a, T b) { return b > a ? b : a; });
}
inline unsigned __reduce_or_sync(unsigned mask, unsigned value) {
  return rush::simulator::reduce_lanes(mask, value, [](unsigned a, unsigned b) { return a | b; });
}
inline unsigned __reduce_and_sync(unsigned mask, unsigned value) {
  return ~__reduce_or_sync(mask, ~value);
}
