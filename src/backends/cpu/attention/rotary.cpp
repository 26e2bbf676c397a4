// The formula of "ops/attention/rotary.cpp" in one pass, for float32.

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "backends/cpu/strided_iterator.h"
#include "kernels/_rotate.h"
#include "ops/attention/rotary_pairs.h"

namespace rush::cpu {
namespace {

struct RowLayout {
  RotaryPairs result, input, cos, sin;
  int64_t count;
};

// `kStep` is the step of all four, which lets the loop be vectorised, or 0 if they differ.
template <int64_t kStep>
void turn_pairs(const RowLayout& layout, float* __restrict firsts, float* __restrict seconds,
                const float* input, const float* cos, const float* sin) {
  const RowLayout at = layout;
  const auto place = [](const RotaryPairs& pairs, int64_t i) {
    return i * (kStep ? kStep : pairs.step);
  };
  for (int64_t i = 0; i < at.count; ++i) {
    const float* const x = input + place(at.input, i);
    const float* const c = cos + place(at.cos, i);
    const float* const s = sin + place(at.sin, i);
    firsts[place(at.result, i)] = x[0] * c[0] - x[at.input.gap] * s[0];
    seconds[place(at.result, i)] = x[at.input.gap] * c[at.cos.gap] + x[0] * s[at.sin.gap];
  }
}

// The first element of each row.
StridedView rows_of(const TensorBase& tensor) {
  const int64_t rank = tensor.dim() - 1;
  return {tensor.data_ptr(), kFloat, tensor.sizes().slice(0, rank),
          tensor.strides().slice(0, rank)};
}

void rotate(const TensorBase& self, const TensorBase& cos, const TensorBase& sin, int64_t width,
            bool reads_neighbours, bool writes_neighbours, const TensorBase& result) {
  if (result.numel() == 0) return;
  const RowLayout layout{RotaryPairs::in(result, width, writes_neighbours),
                         RotaryPairs::in(self, width, reads_neighbours),
                         RotaryPairs::in(cos, width, writes_neighbours),
                         RotaryPairs::in(sin, width, writes_neighbours), width / 2};
  const bool is_dense = layout.result.step == 1 && layout.input.step == 1 && layout.cos.step == 1 &&
                        layout.sin.step == 1;
  const auto turn = is_dense ? turn_pairs<1> : turn_pairs<0>;
  const int64_t features = self.size(-1);
  const int64_t input_stride = self.stride(-1);
  const int64_t result_stride = result.stride(-1);
  float* const results = result.data_ptr<float>();
  const float* const inputs = self.data_ptr<float>();
  const float* const cosines = cos.data_ptr<float>();
  const float* const sines = sin.data_ptr<float>();
  const LoopNest rows({rows_of(result), rows_of(self), rows_of(cos), rows_of(sin)});
  parallel_for(0, rows.steps(), grain_for(features), [&](int64_t begin, int64_t end) {
    for (Odometer row(rows, begin); begin < end; ++begin, row.advance()) {
      float* const to = results + row.offset(0);
      const float* const from = inputs + row.offset(1);
      turn(layout, to, to + layout.result.gap, from, cosines + row.offset(2),
           sines + row.offset(3));
      for (int64_t i = width; i < features; ++i) to[i * result_stride] = from[i * input_stride];
    }
  });
}

bool accepts(const TensorBase& self, const TensorBase& /*cos*/, const TensorBase& /*sin*/,
             int64_t /*width*/, bool /*reads_neighbours*/, bool /*writes_neighbours*/) {
  return self.dtype() == kFloat;
}

}  // namespace

void register_rotary_kernels() { kernels::_rotate.set(kCPU, rotate, accepts); }

}  // namespace rush::cpu
