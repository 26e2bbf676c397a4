// The gradient of average pooling: each average is shared among the pixels of its window.

#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/pooling/pool.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/_adaptive_avg_pool2d_backward.h"
#include "kernels/_adaptive_avg_pool3d_backward.h"
#include "kernels/avg_pool2d_backward.h"
#include "kernels/avg_pool3d_backward.h"

namespace rush::cpu {
namespace {

// Dense elements of sizes [images, depth, height, width, channels].
struct Spreading {
  const PoolAxis& depth;
  const PoolAxis& vertical;
  const PoolAxis& horizontal;
  int64_t channels;

  int64_t row_size() const { return horizontal.extent * channels; }
  int64_t image_size() const { return depth.extent * vertical.extent * row_size(); }
  int64_t averages() const { return depth.places * vertical.places * horizontal.places * channels; }
};

template <class T>
void add_scaled(const T* __restrict source, T scale, T* __restrict target, int64_t count) {
  for (int64_t i = 0; i < count; ++i) target[i] += scale * source[i];
}

template <class T>
void spread_row(const Spreading& spreading, const T* averages, const T* shares, T* row) {
  const PoolAxis& axis = spreading.horizontal;
  const int64_t channels = spreading.channels;
  std::fill_n(row, spreading.row_size(), 0);
  if (channels == 1 && axis.window && axis.window->size == 2 && axis.window->stride == 2 &&
      axis.window->padding == 0 && 2 * axis.places <= axis.extent) {
    // The commonest window, in a loop that compilers vectorise.
    for (int64_t x = 0; x < axis.places; ++x) row[2 * x] = row[2 * x + 1] = averages[x] * shares[x];
    return;
  }
  for (int64_t x = 0; x < axis.places; ++x) {
    const PoolSpan span = axis.spans[x];
    for (int64_t i = span.first; i < span.first + span.count; ++i) {
      if (channels == 1) {
        row[i] += averages[x] * shares[x];
      } else {
        add_scaled(averages + x * channels, shares[x], row + i * channels, channels);
      }
    }
  }
}

// A row of averages is spread along the width once, and then added to each row beneath it.
template <class T>
void spread_images(const Spreading& spreading, const T* averages, T* images, int64_t count) {
  const auto& [depth, vertical, horizontal, channels] = spreading;
  const int64_t row_size = spreading.row_size();
  const Scratch<T> row(row_size);
  const Scratch<T> shares(horizontal.places);
  for (int64_t x = 0; x < horizontal.places; ++x)
    shares[x] = 1 / static_cast<T>(horizontal.spans[x].divisor);
  for (; count > 0; --count, images += spreading.image_size()) {
    std::fill_n(images, spreading.image_size(), 0);
    for (const PoolSpan& planes : depth.spans) {
      for (const PoolSpan& rows : vertical.spans) {
        spread_row(spreading, averages, shares.data(), row.data());
        averages += horizontal.places * channels;
        const T share = 1 / static_cast<T>(planes.divisor * rows.divisor);
        for (int64_t z = planes.first; z < planes.first + planes.count; ++z) {
          for (int64_t y = rows.first; y < rows.first + rows.count; ++y)
            add_scaled(row.data(), share, images + (z * vertical.extent + y) * row_size, row_size);
        }
      }
    }
  }
}

void spread_averages(const PoolGeometry& geometry, const TensorBase& averages,
                     const TensorBase& result) {
  if (result.numel() == 0) return;
  const PoolAxis depth = geometry.rank == 3 ? PoolAxis(geometry, -3) : PoolAxis(1, 1);
  const PoolAxis vertical(geometry, -2);
  const PoolAxis horizontal(geometry, -1);
  const MemoryFormat format = format_of(result);
  const Spreading spreading{depth, vertical, horizontal,
                            format == MemoryFormat::Contiguous ? 1 : result.size(1)};
  const ScalarType dtype = compute_dtype(result.dtype());
  const StagedInput input(averages, dtype, format);
  const StagedOutput output(result, dtype, format);
  const int64_t size = spreading.image_size();
  parallel_for(0, result.numel() / size, grain_for(size), [&](int64_t first, int64_t end) {
    const auto spread = [&]<class T>() {
      spread_images(spreading, input.data<T>() + first * spreading.averages(),
                    output.data<T>() + first * size, end - first);
    };
    dtype == kDouble ? spread.template operator()<double>() : spread.template operator()<float>();
  });
  output.commit();
}

template <int kRank>
void avg_pool_backward(const TensorBase& grad_output, const TensorBase& self,
                       IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                       bool /*ceil_mode*/, bool count_include_pad,
                       std::optional<int64_t> divisor_override, const TensorBase& result) {
  const PoolingWindow windows{kernel_size, stride, padding};
  spread_averages(
      {self.sizes(), grad_output.sizes(), kRank, windows, count_include_pad, divisor_override},
      grad_output, result);
}

template <int kRank>
void adaptive_avg_pool_backward(const TensorBase& grad_output, const TensorBase& self,
                                const TensorBase& result) {
  spread_averages({self.sizes(), grad_output.sizes(), kRank}, grad_output, result);
}

}  // namespace

void register_average_pool_backward_kernels() {
  kernels::avg_pool2d_backward.set(kCPU, avg_pool_backward<2>);
  kernels::avg_pool3d_backward.set(kCPU, avg_pool_backward<3>);
  kernels::_adaptive_avg_pool2d_backward.set(kCPU, adaptive_avg_pool_backward<2>);
  kernels::_adaptive_avg_pool3d_backward.set(kCPU, adaptive_avg_pool_backward<3>);
}

}  // namespace rush::cpu
