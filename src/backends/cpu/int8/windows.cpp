#include "backends/cpu/int8/windows.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu::int8 {
namespace {

constexpr int64_t kLeastValuesPerTask = 1 << 14;

// Fewer and longer rows are quicker to convert.
Matrix<const float> as_one_row_if_dense(const Matrix<const float>& run) {
  if (run.row_stride != run.columns) return run;
  return {run.data, 1, run.rows * run.columns};
}

// The whole input as unsigned levels, channels-last: a quarter of its size as floats.
class LevelImages {
 public:
  LevelImages(const ConvolutionShape& shape, const StridedRows& pixels,
              const RowParameters& parameters)
      : shape_(shape),
        image_pixels_(shape.depth.input * shape.height.input * shape.width.input),
        parts_(std::clamp<int64_t>(image_pixels_ * shape.inputs / kLeastValuesPerTask, 1,
                                   std::min<int64_t>(image_pixels_, get_num_threads()))),
        levels_(shape.batch * image_pixels_ * shape.inputs),
        images_(shape.batch) {
    if (pixels.element() == Element::Float) {
      quantize(pixels);
    } else {
      copy(pixels, parameters);
    }
  }

  // Copying a window costs a small fraction of multiplying it, and gives every kernel plain rows.
  void load_windows(Interval rows, const LevelRows& out) const {
    int64_t x = rows.first % shape_.width.output;
    int64_t y = rows.first / shape_.width.output % shape_.height.output;
    int64_t z = rows.first / (shape_.width.output * shape_.height.output) % shape_.depth.output;
    int64_t image = rows.first / shape_.output_pixels();
    for (int64_t row = 0; row < rows.count; ++row) {
      out.scales[row] = images_[image].scale;
      out.zero_points[row] = static_cast<float>(images_[image].zero_point);
      load_window(image, z, y, x, out.from(row).levels);
      if (steps_past(x, shape_.width) && steps_past(y, shape_.height) &&
          steps_past(z, shape_.depth)) {
        ++image;
      }
    }
  }

 private:
  static bool steps_past(int64_t& place, const ConvolutionAxis& axis) {
    if (++place == axis.output) place = 0;
    return place == 0;
  }

  // Where a tap reads, or -1 in the padding.
  static int64_t input_of(const ConvolutionAxis& axis, int64_t output, int64_t tap) {
    const int64_t input = output * axis.stride + tap * axis.dilation - axis.padding;
    return input >= 0 && input < axis.input ? input : -1;
  }

  void load_window(int64_t image, int64_t z, int64_t y, int64_t x, uint8_t* out) const {
    const ConvolutionAxis& width = shape_.width;
    const int64_t channels = shape_.inputs;
    const int64_t length = width.taps * channels;
    const int zero = images_[image].zero_point;
    const int64_t left = input_of(width, x, 0);
    const bool is_one_run =
        width.dilation == 1 && left >= 0 && input_of(width, x, width.taps - 1) >= 0;
    for (int64_t plane_tap = 0; plane_tap < shape_.depth.taps; ++plane_tap) {
      const int64_t plane = input_of(shape_.depth, z, plane_tap);
      for (int64_t row_tap = 0; row_tap < shape_.height.taps; ++row_tap, out += length) {
        const int64_t row = input_of(shape_.height, y, row_tap);
        if (plane < 0 || row < 0) {
          std::memset(out, zero, length);
          continue;
        }
        const uint8_t* const line =
            at(image * image_pixels_ + (plane * shape_.height.input + row) * width.input);
        if (is_one_run) {
          std::memcpy(out, line + left * channels, length);
          continue;
        }
        for (int64_t tap = 0; tap < width.taps; ++tap) {
          if (const int64_t column = input_of(width, x, tap); column >= 0) {
            std::memcpy(out + tap * channels, line + column * channels, channels);
          } else {
            std::memset(out + tap * channels, zero, channels);
          }
        }
      }
    }
  }

  uint8_t* at(int64_t pixel) const { return levels_.data() + pixel * shape_.inputs; }

  // Calls `body(task, pixels)` for parts of images.
  void for_each_part(FunctionRef<void(int64_t, Interval)> body) const {
    parallel_tasks(shape_.batch * parts_, [&](int64_t task) {
      const Interval part = share_of(image_pixels_, parts_, task % parts_);
      body(task, {task / parts_ * image_pixels_ + part.first, part.count});
    });
  }

  void quantize(const StridedRows& pixels) {
    const LevelKernels& kernels = level_kernels();
    const Interval channels{0, shape_.inputs};
    const Scratch<Range> ranges(shape_.batch * parts_);
    for_each_part([&](int64_t task, Interval part) {
      Range range;
      pixels.for_each_run<float>(part, channels, [&](int64_t, Matrix<const float> run) {
        range = range.joined(kernels.range(as_one_row_if_dense(run)));
      });
      ranges[task] = range;
    });
    for (int64_t image = 0; image < shape_.batch; ++image) {
      Range range;
      for (int64_t i = 0; i < parts_; ++i) range = range.joined(ranges[image * parts_ + i]);
      images_[image] = levels_for(range);
    }
    for_each_part([&](int64_t task, Interval part) {
      pixels.for_each_run<float>(part, channels, [&](int64_t done, Matrix<const float> run) {
        kernels.quantize(as_one_row_if_dense(run), images_[task / parts_],
                         {at(part.first + done), shape_.inputs});
      });
    });
  }

  void copy(const StridedRows& pixels, const RowParameters& parameters) {
    for_each_part([&](int64_t, Interval part) {
      copy_unsigned(pixels, part, {at(part.first), shape_.inputs});
    });
    const auto zero_point = static_cast<int32_t>(parameters.zero_point(0));
    std::fill(images_.begin(), images_.end(),
              Levels{parameters.scale(0), zero_point + unsigned_shift(pixels.element())});
  }

  const ConvolutionShape& shape_;
  const int64_t image_pixels_;
  const int64_t parts_;
  const Scratch<uint8_t> levels_;
  const Scratch<Levels> images_;
};

}  // namespace

void convolve(const ConvolutionShape& shape, const StridedRows& pixels,
              const RowParameters& parameters, const PackedWeight& weight,
              const Epilogue& epilogue) {
  const LevelImages images(shape, pixels, parameters);
  const auto load = [&](Interval rows, const LevelRows& out) { images.load_windows(rows, out); };
  multiply({shape.batch * shape.output_pixels(), load}, weight, epilogue);
}

}  // namespace rush::cpu::int8
