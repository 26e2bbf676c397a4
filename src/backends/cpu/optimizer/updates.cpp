#include "backends/cpu/optimizer/updates.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/optimizer/updates.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/target.h"
#include "backends/cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

template <class T>
using Rows = std::array<T*, std::tuple_size_v<UpdateRows>>;

template <class T>
HWY_INLINE auto all(double number) {
  return hn::Set(hn::ScalableTag<T>(), static_cast<T>(number));
}

// The square root of what is never negative. AVX-512's takes 19 cycles of the divider, which the
// division then waits for; one Newton step from its 14-bit estimate is as exact, and avoids that.
template <class V>
HWY_INLINE V root_of_squares(V x) {
  if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3 && std::is_same_v<hn::TFromV<V>, float>) {
    const V inverse = hn::ApproximateReciprocalSqrt(x);
    const V rough = hn::Mul(x, inverse);
    const V root =
        hn::MulAdd(hn::NegMulAdd(rough, rough, x), hn::Mul(inverse, all<float>(0.5)), rough);
    // Zero and infinity give NaN above, and are their own roots.
    return hn::IfThenElse(hn::IsNaN(root), x, root);
  } else {
    return hn::Sqrt(x);
  }
}

// Sets the chunk of `state` to `decay * state + term`, and returns that.
template <class Chunk, class T, class V>
HWY_INLINE V accumulate(Chunk chunk, T* state, V decay, V term) {
  const V sum = hn::MulAdd(chunk.load(state), decay, term);
  chunk.store(sum, state);
  return sum;
}

// Moves the parameter against `direction(chunk, gradient)`, which also advances the states.
template <class T, class Direction>
HWY_INLINE void descend(const UpdateSettings& settings, const Rows<T>& rows, int64_t count,
                        const Direction& direction) {
  T* const parameter = rows[0];
  const T* const gradient = rows[1];
  const bool decays = settings.weight_decay != 0;
  const auto weight_decay = all<T>(settings.weight_decay);
  const auto shrink = all<T>(settings.shrink);
  const auto lr = all<T>(settings.lr);
  for_each_chunk<T>(0, count, [&](auto chunk) HWY_ATTR {
    const auto value = chunk.load(parameter);
    auto slope = chunk.load(gradient);
    if (decays) slope = hn::MulAdd(value, weight_decay, slope);
    chunk.store(hn::NegMulAdd(lr, direction(chunk, slope), hn::Mul(value, shrink)), parameter);
  });
}

template <class T>
HWY_INLINE void sgd(const UpdateSettings& settings, const Rows<T>& rows, int64_t count) {
  T* const velocities = rows[2];
  const bool nesterov = settings.nesterov;
  const auto momentum = all<T>(settings.momentum);
  const auto undamped = all<T>(1 - settings.dampening);
  descend(settings, rows, count, [&](auto chunk, auto slope) HWY_ATTR {
    if (velocities == nullptr) return slope;
    const auto velocity = accumulate(chunk, velocities, momentum, hn::Mul(slope, undamped));
    return nesterov ? hn::MulAdd(velocity, momentum, slope) : velocity;
  });
}

template <class T>
HWY_INLINE void adagrad(const UpdateSettings& settings, const Rows<T>& rows, int64_t count) {
  T* const sums = rows[2];
  const auto eps = all<T>(settings.eps);
  descend(settings, rows, count, [&](auto chunk, auto slope) HWY_ATTR {
    const auto sum = hn::MulAdd(slope, slope, chunk.load(sums));
    chunk.store(sum, sums);
    return hn::Div(slope, hn::Add(root_of_squares(sum), eps));
  });
}

template <class T>
HWY_INLINE void rmsprop(const UpdateSettings& settings, const Rows<T>& rows, int64_t count) {
  T* const squares = rows[2];
  T* const means = rows[3];
  T* const velocities = rows[4];
  const auto decay = all<T>(settings.square_decay);
  const auto weight = all<T>(1 - settings.square_decay);
  const auto momentum = all<T>(settings.momentum);
  const auto eps = all<T>(settings.eps);
  descend(settings, rows, count, [&](auto chunk, auto slope) HWY_ATTR {
    const auto term = hn::Mul(slope, weight);
    auto spread = accumulate(chunk, squares, decay, hn::Mul(term, slope));
    if (means != nullptr) {
      const auto mean = accumulate(chunk, means, decay, term);
      spread = hn::NegMulAdd(mean, mean, spread);
    }
    const auto direction = hn::Div(slope, hn::Add(hn::Sqrt(spread), eps));
    return velocities != nullptr ? accumulate(chunk, velocities, momentum, direction) : direction;
  });
}

template <class T>
HWY_INLINE void adam(const UpdateSettings& settings, const Rows<T>& rows, int64_t count) {
  T* const means = rows[2];
  T* const squares = rows[3];
  T* const peaks = rows[4];
  const auto mean_decay = all<T>(settings.mean_decay);
  const auto mean_weight = all<T>(1 - settings.mean_decay);
  const auto square_decay = all<T>(settings.square_decay);
  const auto square_weight = all<T>(1 - settings.square_decay);
  const auto root_scale = all<T>(settings.root_scale);
  const auto eps = all<T>(settings.eps);
  descend(settings, rows, count, [&](auto chunk, auto slope) HWY_ATTR {
    const auto mean = accumulate(chunk, means, mean_decay, hn::Mul(slope, mean_weight));
    auto square =
        accumulate(chunk, squares, square_decay, hn::Mul(hn::Mul(slope, square_weight), slope));
    if (peaks != nullptr) {
      const auto peak = chunk.load(peaks);
      square = hn::IfThenElse(hn::Gt(peak, square), peak, square);
      chunk.store(square, peaks);
    }
    return hn::Div(mean, hn::MulAdd(root_of_squares(square), root_scale, eps));
  });
}

template <class T>
HWY_NOINLINE HWY_FLATTEN void update_rows(const UpdateSettings& settings, const Rows<T>& rows,
                                          int64_t count) {
  switch (settings.kind) {
    case UpdateKind::Sgd:
      return sgd(settings, rows, count);
    case UpdateKind::Adagrad:
      return adagrad(settings, rows, count);
    case UpdateKind::RmsProp:
      return rmsprop(settings, rows, count);
    case UpdateKind::Adam:
      return adam(settings, rows, count);
  }
}

template <class T>
HWY_INLINE T* element(const UpdateRow& row, int64_t index) {
  return row.data != nullptr ? static_cast<T*>(row.data) + index : nullptr;
}

template <class T>
void update_as(const UpdateSettings& settings, const UpdateRows& rows, int64_t first, int64_t end) {
  Rows<T> starts;
  for (size_t i = 0; i < rows.size(); ++i) starts[i] = element<T>(rows[i], first);
  update_rows<T>(settings, starts, end - first);
}

// Rows of half types pass through float32 in blocks that stay in L1.
void update_with_halves(const UpdateSettings& settings, const UpdateRows& rows, int64_t first,
                        int64_t end) {
  constexpr int64_t kBlock = 512;
  constexpr size_t kGradient = 1;
  HWY_ALIGN float blocks[std::tuple_size_v<UpdateRows>][kBlock];
  for (; first < end; first += kBlock) {
    const int64_t count = std::min(kBlock, end - first);
    Rows<float> starts;
    for (size_t i = 0; i < rows.size(); ++i) {
      const UpdateRow& row = rows[i];
      starts[i] = row.dtype == kFloat ? element<float>(row, first) : blocks[i];
      if (row.dtype == kHalf) convert_floats(element<Half>(row, first), blocks[i], count);
      if (row.dtype == kBFloat16) convert_floats(element<BFloat16>(row, first), blocks[i], count);
    }
    update_rows<float>(settings, starts, count);
    for (size_t i = 0; i < rows.size(); ++i) {
      const UpdateRow& row = rows[i];
      if (i == kGradient) continue;
      if (row.dtype == kHalf) convert_floats(blocks[i], element<Half>(row, first), count);
      if (row.dtype == kBFloat16) convert_floats(blocks[i], element<BFloat16>(row, first), count);
    }
  }
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void update_elements(const UpdateSettings& settings, const UpdateRows& rows, int64_t first,
                     int64_t end) {
  const auto is_float = [](const UpdateRow& row) { return row.dtype == kFloat; };
  if (rows[0].dtype == kDouble) {
    HWY_STATIC_DISPATCH(update_as<double>)(settings, rows, first, end);
  } else if (std::all_of(rows.begin(), rows.end(), is_float)) {
    RUSH_FOR_THIS_CPU(update_as<float>)(settings, rows, first, end);
  } else {
    RUSH_FOR_THIS_CPU(update_with_halves)(settings, rows, first, end);
  }
}

}  // namespace rush::cpu
#endif
