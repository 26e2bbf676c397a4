#pragma once

// Random kernels use the engine's numbers in the order and the way that PyTorch's do, so that a
// seed gives the same tensors. That keeps the drawing to one thread.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "backends/cpu/copy.h"
#include "backends/cpu/row_walk.h"
#include "core/generator_state.h"

namespace rush::cpu {

/// Sole use of a generator, while it lives.
class Draws {
 public:
  explicit Draws(const std::optional<Generator>& generator)
      : Draws(detail::GeneratorState::on(kCPU, generator)) {}

  uint32_t bits32() { return sequence_.engine(); }
  uint64_t bits64() {
    const uint64_t high = bits32();
    return high << 32 | bits32();
  }

  /// From 0 to just below 1.
  double fraction() { return as_fraction(bits64()); }
  void fractions(float* out, int64_t count) {
    sequence_.engine.draw(out, count, [](uint32_t bits) {
      return static_cast<float>(static_cast<int32_t>(bits % (1 << 24))) * 0x1p-24f;
    });
  }
  void fractions(double* out, int64_t count) {
    from_pairs(out, count,
               [](uint64_t high, uint32_t low) { return as_fraction(high << 32 | low); });
  }

  /// `fraction() < chance` for each, in 32-bit integers, which any vector unit can compare.
  void trials(bool* out, int64_t count, double chance) {
    const auto limit = static_cast<uint64_t>(std::ceil(chance * 0x1p53));
    const auto limit_high = static_cast<uint32_t>(limit >> 32);
    const auto limit_low = static_cast<uint32_t>(limit);
    from_pairs(out, count, [=](uint32_t high, uint32_t low) {
      return high % (1 << 21) < limit_high + (low < limit_low ? 1 : 0);
    });
  }

  /// From 0 to just below `count`, where a count of 0 stands for 2^64.
  uint64_t below(uint64_t count) {
    if (count == 0) return bits64();
    // The remainder of 32 bits would favour small numbers noticeably from here on.
    if (count >= uint64_t{1} << 28) return bits64() % count;
    return bits32() % static_cast<uint32_t>(count);
  }

  /// With a rate of 1.
  double exponential() { return -std::log1p(-fraction()); }

  /// The Box-Muller transform.
  double normal() {
    if (sequence_.spare_normal) return *std::exchange(sequence_.spare_normal, std::nullopt);
    const double angle = 2 * std::numbers::pi * fraction();
    const double radius = std::sqrt(2 * exponential());
    sequence_.spare_normal = radius * std::sin(angle);
    return radius * std::cos(angle);
  }

 private:
  explicit Draws(detail::GeneratorState& state) : lock_(state.mutex), sequence_(state.sequence) {}

  static double as_fraction(uint64_t bits) {
    return static_cast<double>(static_cast<int64_t>(bits % (uint64_t{1} << 53))) * 0x1p-53;
  }

  // Stores `convert(high, low)` of each of the next `count` pairs of words.
  template <class T, class Convert>
  void from_pairs(T* out, int64_t count, Convert convert) {
    constexpr int64_t kPiece = 256;
    uint32_t words[2 * kPiece];
    for (; count > 0; count -= kPiece, out += kPiece) {
      const int64_t taken = std::min(count, kPiece);
      sequence_.engine.draw(words, 2 * taken, [](uint32_t bits) { return bits; });
      for (int64_t i = 0; i < taken; ++i) out[i] = convert(words[2 * i], words[2 * i + 1]);
    }
  }

  std::lock_guard<std::mutex> lock_;
  detail::RandomSequence& sequence_;
};

/// Sets the elements of `self` in memory order, to the numbers that `fill` writes a few at a time.
template <class Number>
void generate_in_pieces(const TensorBase& self, FunctionRef<void(Number*, int64_t count)> fill) {
  constexpr int64_t kPiece = 1024;
  const StridedView target(self);
  walk_rows(LoopNest(target), [&](const RowOfSteps& row) {
    const bool is_direct = target.dtype == dtype_of<Number>() && row.strides[0] == 1;
    Number numbers[kPiece];
    for (int64_t done = 0; done < row.count; done += kPiece) {
      const TileSize size{1, std::min(kPiece, row.count - done)};
      std::byte* place = target.at(row.starts[0] + done * row.strides[0]);
      fill(is_direct ? reinterpret_cast<Number*>(place) : numbers, size.columns);
      if (is_direct) continue;
      copy_tile(Tile::packed(numbers, dtype_of<Number>(), size),
                {place, target.dtype, 0, row.strides[0]}, size);
    }
  });
}

/// The same for a function that gives one number.
template <class Next>
void generate(const TensorBase& self, Next next) {
  using Number = decltype(next());
  generate_in_pieces<Number>(self, [&](Number* numbers, int64_t count) {
    for (int64_t i = 0; i < count; ++i) numbers[i] = next();
  });
}

}  // namespace rush::cpu
