#include <algorithm>
#include <cmath>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "kernels/_deformed_windows.h"
#include "ops/convolution/window.h"

namespace rush::cpu {
namespace {

// Some channels of a channels-last image, with zeros all round it.
template <class T>
struct ImageSlice {
  const T* data;
  int64_t height;
  int64_t width;
  int64_t pixel_stride;
  int64_t channels;

  void interpolate(T y, T x, T scale, T* target) const {
    std::fill_n(target, channels, std::isnan(y) || std::isnan(x) ? NAN : 0);
    if (!(y > -1 && y < static_cast<T>(height) && x > -1 && x < static_cast<T>(width))) return;
    const auto top = static_cast<int64_t>(std::floor(y));
    const auto left = static_cast<int64_t>(std::floor(x));
    for (int64_t row = std::max<int64_t>(top, 0); row < std::min(top + 2, height); ++row) {
      for (int64_t column = std::max<int64_t>(left, 0); column < std::min(left + 2, width);
           ++column) {
        const T weight = scale * (1 - std::abs(y - static_cast<T>(row))) *
                         (1 - std::abs(x - static_cast<T>(column)));
        const T* const pixel = data + (row * width + column) * pixel_stride;
        for (int64_t c = 0; c < channels; ++c) target[c] += weight * pixel[c];
      }
    }
  }
};

struct Deformation {
  const TensorBase& offset;
  const TensorBase& mask;
  int64_t groups;
  IntArrayRef kernel_size;
  IntArrayRef stride;
  IntArrayRef padding;
  IntArrayRef dilation;

  // Where a tap would lie with no offset.
  int64_t position(int64_t axis, int64_t place, int64_t tap) const {
    return place * along(stride, axis) - along(padding, axis) + tap * along(dilation, axis);
  }
};

template <class T>
void gather_windows(const TensorBase& input, const Deformation& deformation,
                    const TensorBase& result) {
  constexpr MemoryFormat kFormat = MemoryFormat::ChannelsLast;
  const StagedInput images(input, result.dtype(), kFormat);
  const StagedInput offsets(deformation.offset, result.dtype(), kFormat);
  const StagedInput masks(deformation.mask, result.dtype(), kFormat);
  const int64_t channels = input.size(1);
  const int64_t image_size = input.numel() / input.size(0);
  const int64_t places = result.size(2);
  const int64_t taps = result.size(3);
  const int64_t places_across = deformation.offset.size(3);
  const int64_t taps_across = deformation.kernel_size[1];
  parallel_for(
      0, input.size(0) * places, grain_for(4 * taps * channels), [&](int64_t first, int64_t end) {
        ImageSlice<T> slice{nullptr, input.size(2), input.size(3), channels,
                            channels / deformation.groups};
        for (int64_t window = first; window < end; ++window) {
          const int64_t row = window % places / places_across;
          const int64_t column = window % places_across;
          for (int64_t group = 0; group < deformation.groups; ++group) {
            slice.data = images.data<T>() + window / places * image_size + group * slice.channels;
            T* target = result.data_ptr<T>() + window * taps * channels + group * slice.channels;
            int64_t tap = (window * deformation.groups + group) * taps;
            for (int64_t i = 0; i < deformation.kernel_size[0]; ++i) {
              for (int64_t j = 0; j < taps_across; ++j, ++tap, target += channels) {
                slice.interpolate(
                    static_cast<T>(deformation.position(0, row, i)) + offsets.data<T>()[2 * tap],
                    static_cast<T>(deformation.position(1, column, j)) +
                        offsets.data<T>()[2 * tap + 1],
                    deformation.mask.defined() ? masks.data<T>()[tap] : 1, target);
              }
            }
          }
        }
      });
}

void deformed_windows(const TensorBase& input, const TensorBase& offset, const TensorBase& mask,
                      IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                      IntArrayRef dilation, int64_t offset_groups, const TensorBase& result) {
  if (result.numel() == 0) return;
  const auto gather = result.dtype() == kDouble ? gather_windows<double> : gather_windows<float>;
  gather(input, {offset, mask, offset_groups, kernel_size, stride, padding, dilation}, result);
}

}  // namespace

void register_deformation_kernels() { kernels::_deformed_windows.set(kCPU, deformed_windows); }

}  // namespace rush::cpu
