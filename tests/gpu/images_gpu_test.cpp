// Pooling, resampling, grid sampling and boxes.

#include <cmath>
#include <vector>

#include <rushlight/tensor_operators.h>

#include "gpu/matches_cpu.h"
#include "ops/resampling/filter.h"

namespace rush::testing {
namespace {

Tensor channels_last(const Tensor& images) {
  return images.contiguous(images.dim() == 5 ? MemoryFormat::ChannelsLast3d
                                             : MemoryFormat::ChannelsLast);
}

// Many are equal, and their sums are exact in any order.
Tensor whole_numbers(IntArrayRef sizes, ScalarType dtype = kFloat) {
  return random_tensor(sizes, kLong, dtype == kByte ? 0 : -4, 5).to(dtype);
}

IValue reals(ArrayRef<double> list) { return list; }

// One for each way in which a thread reads its channels.
struct Layout {
  ScalarType dtype;
  int64_t channels;
  bool is_channels_last;

  Tensor images(IntArrayRef extents, bool whole = false) const {
    DimVector sizes{2, channels};
    sizes.append(extents);
    const Tensor values = whole ? whole_numbers(sizes, dtype) : random_tensor(sizes, dtype);
    return is_channels_last && extents.size() > 1 ? channels_last(values) : values;
  }
};

constexpr Layout kLayouts[] = {{kFloat, 5, false},  {kFloat, 8, true},     {kFloat, 3, true},
                               {kHalf, 8, true},    {kBFloat16, 16, true}, {kHalf, 6, true},
                               {kDouble, 2, false}, {kBFloat16, 1, false}};

struct Window {
  DimVector size, stride, padding;
  bool ceil_mode;

  IValue sizes() const { return ints(size); }
  IValue strides() const { return ints(stride); }
  IValue paddings() const { return ints(padding); }
};

// For images of 9 x 11. The last is large enough for a warp.
const Window kWindows[] = {{{3, 3}, {2, 2}, {1, 1}, false},
                           {{2, 2}, {2, 2}, {0, 0}, true},
                           {{3, 2}, {1, 4}, {1, 1}, true},
                           {{8, 10}, {3, 2}, {2, 1}, false}};

TEST(GpuPooling, FindsMaximaAndTheirGradients) {
  const IValue one = ints({1, 1});
  for (const Layout& layout : kLayouts) {
    for (const Window& window : kWindows) {
      const Tensor images = layout.images({9, 11}, /*whole=*/true);
      Stack arguments{images, window.sizes(),  window.strides(), window.paddings(),
                      one,    window.ceil_mode};
      EXPECT_TRUE(matches_cpu("max_pool2d", arguments, kExactly));
      EXPECT_TRUE(matches_cpu("max_pool2d_with_indices", arguments, kExactly));
      const Tensor indices(call("max_pool2d_with_indices", arguments)[1].to_tensor());
      arguments.insert(arguments.begin(), layout.images(indices.sizes().slice(2), true));
      EXPECT_TRUE(matches_cpu("rush::_max_pool2d_backward", arguments, kExactly));
      arguments.emplace_back(indices);
      EXPECT_TRUE(matches_cpu("max_pool2d_with_indices_backward", arguments, kExactly));
    }
  }
}

TEST(GpuPooling, PicksTheSameNanAndInfinityAsTheCpu) {
  const Tensor values = whole_numbers({1, 3, 9, 11});
  const Tensor images = values.masked_fill(values == 4, NAN);
  images[0][1].fill_(-INFINITY);
  for (const Window& window : kWindows) {
    EXPECT_TRUE(matches_cpu("max_pool2d_with_indices",
                            {images, window.sizes(), window.strides(), window.paddings()}));
  }
}

TEST(GpuPooling, TakesDilationsIntegersStridesAndNoBatch) {
  const Stack window{ints({3, 2}), ints({2, 1}), ints({1, 1}), ints({2, 3})};
  const auto pools = [&](const Tensor& images) {
    Stack arguments = window;
    arguments.insert(arguments.begin(), images);
    return matches_cpu("max_pool2d_with_indices", arguments, kExactly);
  };
  for (const ScalarType dtype : kIntegerDtypes) EXPECT_TRUE(pools(whole_numbers({2, 7, 6}, dtype)));
  EXPECT_TRUE(pools(strided(random_tensor({2, 4, 7, 6}))));
  EXPECT_TRUE(pools(channels_last(random_tensor({2, 12, 7, 6})).narrow(1, 2, 8)));
  EXPECT_TRUE(pools(channels_last(random_tensor({2, 12, 7, 6})).narrow(1, 4, 8)));
  EXPECT_TRUE(pools(random_tensor({0, 4, 7, 6})));
  EXPECT_TRUE(matches_cpu("max_pool2d", {random_tensor({2, 4, 4}), ints({3}), ints({INT32_MAX})}));
  for (const int64_t divisor : {-1, 3}) {
    EXPECT_TRUE(matches_cpu("avg_pool2d", {whole_numbers({2, 7, 6}, kLong), window[0], window[1],
                                           window[2], false, true, divisor}));
  }
}

TEST(GpuPooling, AveragesAndSharesOut) {
  for (const Layout& layout : kLayouts) {
    for (const Window& window : kWindows) {
      const Tensor images = layout.images({9, 11});
      const bool counts_padding = layout.channels % 2 == 0;
      Stack arguments{images,
                      window.sizes(),
                      window.strides(),
                      window.paddings(),
                      window.ceil_mode,
                      counts_padding,
                      layout.channels == 3 ? IValue(7) : IValue()};
      EXPECT_TRUE(matches_cpu("avg_pool2d", arguments));
      const Tensor pooled = result_of("avg_pool2d", arguments);
      arguments.insert(arguments.begin(), layout.images(pooled.sizes().slice(2)));
      EXPECT_TRUE(matches_cpu("avg_pool2d_backward", arguments));
    }
  }
}

TEST(GpuPooling, AdaptsToAnySize) {
  for (const Layout& layout : kLayouts) {
    const Tensor images = layout.images({9, 11});
    for (const DimVector& places : {DimVector{1, 1}, DimVector{3, 4}, DimVector{13, 2}}) {
      EXPECT_TRUE(matches_cpu("_adaptive_avg_pool2d", {images, ints(places)}));
      EXPECT_TRUE(matches_cpu("adaptive_max_pool2d", {images, ints(places)}, kExactly));
      EXPECT_TRUE(matches_cpu("_adaptive_avg_pool2d_backward", {layout.images(places), images}));
    }
  }
  EXPECT_TRUE(matches_cpu("adaptive_max_pool2d", {whole_numbers({3, 1, 300}), ints({1, 2})}));
}

TEST(GpuPooling, PoolsVolumes) {
  const IValue size = ints({2, 3, 2});
  const IValue stride = ints({2, 1, 2});
  const IValue padding = ints({1, 1, 0});
  for (const Layout& layout : {kLayouts[0], kLayouts[1], kLayouts[6]}) {
    const Tensor volumes = layout.images({5, 4, 6}, /*whole=*/true);
    EXPECT_TRUE(matches_cpu("max_pool3d", {volumes, size, stride, padding, ints({2, 1, 1})}));
    EXPECT_TRUE(matches_cpu("max_pool3d_with_indices", {volumes, size, stride, padding}));
    EXPECT_TRUE(matches_cpu("adaptive_max_pool3d", {volumes, ints({2, 3, 3})}));
    EXPECT_TRUE(matches_cpu("avg_pool3d", {volumes, size, stride, padding, false, false}));
    EXPECT_TRUE(matches_cpu("avg_pool3d_backward", {layout.images({3, 4, 3}), volumes, size, stride,
                                                    padding, false, false, IValue()}));
    EXPECT_TRUE(matches_cpu("_adaptive_avg_pool3d", {volumes, ints({2, 3, 3})}));
    EXPECT_TRUE(matches_cpu("_adaptive_avg_pool3d_backward", {layout.images({2, 3, 4}), volumes}));
  }
}

TEST(GpuPooling, PlacesFractionalWindows) {
  for (const ScalarType dtype : kFloatDtypes) {
    EXPECT_TRUE(matches_cpu("fractional_max_pool2d",
                            {random_tensor({2, 3, 11, 14}, dtype), ints({2, 3}), ints({6, 5}),
                             random_tensor({2, 3, 2}, dtype, 0, 1)}));
    EXPECT_TRUE(matches_cpu("fractional_max_pool3d",
                            {random_tensor({2, 7, 8, 9}, dtype), ints({2}), ints({3, 4, 5}),
                             strided(random_tensor({1, 2, 3}, dtype, 0, 1))}));
  }
  EXPECT_TRUE(matches_cpu("fractional_max_pool2d", {random_tensor({1, 9, 9}), ints({2}), ints({4}),
                                                    tensor_with({NAN, -50}).view({1, 1, 2})}));
}

TEST(GpuPooling, UnpoolsAndReportsABadIndex) {
  for (const Layout& layout : kLayouts) {
    const Stack pooled = call("max_pool2d_with_indices", {layout.images({6, 8}), ints({2})});
    EXPECT_TRUE(matches_cpu("max_unpool2d", {pooled[0], pooled[1], ints({6, 8})}, kExactly));
  }
  const Stack pooled = call("max_pool3d_with_indices", {random_tensor({3, 4, 4, 6}), ints({2})});
  EXPECT_TRUE(matches_cpu("max_unpool3d",
                          {pooled[0], pooled[1], ints({4, 4, 6}), ints({2}), ints({0})}, kExactly));
  for (const double bad : {-1, 6}) {
    EXPECT_TRUE(fails_like_cpu(
        "max_unpool2d",
        {random_tensor({1, 1, 2}), tensor_with({0, bad}, kLong).view({1, 1, 2}), ints({2, 3})},
        "outside the 6 pixels"));
  }
}

constexpr int kFilters = static_cast<int>(ResamplingFilter::Lanczos) + 1;

TEST(GpuResampling, MatchesForEveryFilterAndItsTranspose) {
  const IValue no_scales = reals({0, 0});
  for (const Layout& layout : kLayouts) {
    for (int filter = 0; filter < kFilters; ++filter) {
      const bool align_corners = filter > 1 && layout.channels == 8;
      // One side grows and the other shrinks.
      for (const char* name : {"rush::_resample", "rush::_resample_backward"}) {
        EXPECT_TRUE(matches_cpu(
            name, {layout.images({4, 13}), filter, ints({9, 5}), no_scales, align_corners}));
      }
    }
  }
}

TEST(GpuResampling, TakesLinesVolumesScalesAndSinglePixels) {
  for (int filter = 0; filter < kFilters; ++filter) {
    for (const char* name : {"rush::_resample", "rush::_resample_backward"}) {
      EXPECT_TRUE(
          matches_cpu(name, {random_tensor({2, 3, 300}), filter, ints({310}), reals({0}), false}));
      EXPECT_TRUE(matches_cpu(name, {strided(random_tensor({1, 2, 6, 7})), filter, ints({10, 7}),
                                     reals({1.7, 0.9}), false}));
      EXPECT_TRUE(matches_cpu(
          name, {random_tensor({1, 2, 1, 9}), filter, ints({6, 1}), reals({0, 0}), filter > 1}));
    }
  }
  for (const Layout& layout : {kLayouts[0], kLayouts[1], kLayouts[3], kLayouts[6]}) {
    for (const int filter : {0, 1, 2}) {
      for (const char* name : {"rush::_resample", "rush::_resample_backward"}) {
        EXPECT_TRUE(matches_cpu(
            name, {layout.images({3, 4, 5}), filter, ints({5, 3, 6}), reals({0, 0, 0}), false}));
      }
    }
  }
}

TEST(GpuResampling, RoundsBytesAsTheCpuDoes) {
  const Tensor image = random_tensor({1, 3, 17, 14}, kByte, 0, 256);
  for (int filter = 0; filter < kFilters; ++filter) {
    for (const Tensor& laid_out : {image, channels_last(image)}) {
      EXPECT_TRUE(
          matches_cpu("rush::_resample", {laid_out, filter, ints({7, 46}), reals({0, 0}), false}));
    }
  }
  EXPECT_TRUE(matches_cpu("rush::_resample",
                          {image.unsqueeze(0), 2, ints({4, 9, 20}), reals({0, 0, 0}), false}));
}

TEST(GpuGridSampling, MatchesInEveryMode) {
  const Tensor images = random_tensor({2, 5, 6, 7}, kDouble);
  const Tensor grid = random_tensor({2, 4, 5, 2}, kDouble, -2.5, 2.5);
  const Tensor values = random_tensor({2, 5, 4, 5}, kDouble);
  for (const int interpolation : {0, 1, 2}) {
    for (const int padding : {0, 1, 2}) {
      for (const int units : {0, 1, 2}) {
        const DimVector orders[] = {{}, {0}, {1, 0, 1}};
        const IValue by = ints(orders[(units + padding) % 3]);
        EXPECT_TRUE(
            matches_cpu("rush::_sample_grid", {images, grid, interpolation, padding, units, by}));
        EXPECT_TRUE(matches_cpu("rush::_spread_over_grid",
                                {values, grid, ints({6, 7}), interpolation, padding, units, by}));
        EXPECT_TRUE(matches_cpu("rush::_grid_gradient",
                                {values, images, grid, interpolation, padding, units, by}));
      }
    }
  }
}

TEST(GpuGridSampling, TakesEveryDtypeAndVolumes) {
  const IValue once = ints({});
  for (const Layout& layout : kLayouts) {
    for (const DimVector& extents : {DimVector{4, 5}, DimVector{3, 1, 5}}) {
      const Tensor pixels = layout.images(extents);
      DimVector sizes(extents.size() + 1, 3);
      sizes[0] = 2;
      const Tensor values = layout.images(IntArrayRef(sizes).slice(1));
      sizes.push_back(std::ssize(extents));
      const Tensor grid = column_major(random_tensor(sizes, layout.dtype, -1.3, 1.3));
      const int padding = static_cast<int>(layout.channels % 3);
      EXPECT_TRUE(matches_cpu(extents.size() == 2 ? "grid_sampler_2d" : "grid_sampler_3d",
                              {pixels, grid, 0, padding, layout.is_channels_last}));
      EXPECT_TRUE(matches_cpu("rush::_spread_over_grid",
                              {values, grid, ints(extents), 0, padding, 0, once}));
      EXPECT_TRUE(matches_cpu("rush::_grid_gradient", {values, pixels, grid, 0, padding, 0, once}));
    }
  }
}

TEST(GpuGridSampling, StaysInsideForCoordinatesThatAreNoNumbers) {
  const Tensor grid = tensor_with({NAN, 0, INFINITY, 0.5, 0, -INFINITY, 1e30, -1e30});
  for (const int interpolation : {0, 1, 2}) {
    for (const int padding : {0, 1, 2}) {
      EXPECT_TRUE(matches_cpu(
          "grid_sampler_2d",
          {random_tensor({1, 2, 4, 4}), grid.view({1, 1, 4, 2}), interpolation, padding, false}));
    }
  }
}

// On images of 8 x 10 at a scale of 0.5: inside, over the edges, empty, reversed and huge.
Tensor boxes_on_two_images(ScalarType dtype) {
  return tensor_with({0, 1,  2,  15, 13, 1, -7, -5, 27, 23, 1, 6,    6,    6,   6,
                      0, 14, 12, 3,  1,  1, 40, 40, 50, 50, 0, -900, -800, 700, 1000},
                     dtype)
      .view({6, 5});
}

TEST(GpuVision, AlignsAndPoolsRegions) {
  for (const Layout& layout : kLayouts) {
    const Tensor map = layout.images({8, 10});
    const Tensor rois = column_major(boxes_on_two_images(layout.dtype));
    const Tensor values = random_tensor({6, layout.channels, 3, 2}, layout.dtype);
    for (const int sampling_ratio : {-1, 2, 9}) {
      const bool aligned = (sampling_ratio + layout.channels) % 2 == 0;
      EXPECT_TRUE(
          matches_cpu("torchvision::roi_align", {map, rois, 0.5, 3, 2, sampling_ratio, aligned}));
      EXPECT_TRUE(matches_cpu("rush::_roi_align_backward",
                              {values, rois, ints(map.sizes()), 0.5, sampling_ratio, aligned}));
    }
    EXPECT_TRUE(matches_cpu("torchvision::roi_pool", {map, rois, 0.5, 3, 2}, kExactly));
  }
  EXPECT_TRUE(matches_cpu("torchvision::roi_align", {random_tensor({1, 2, 4, 4}),
                                                     random_tensor({0, 5}), 1.0, 2, 2, 2, true}));
}

TEST(GpuVision, ReportsBadRegions) {
  const Tensor map = random_tensor({2, 3, 4, 4});
  const auto box = [](double image, double right) {
    return tensor_with({image, 0, 0, right, 2}).view({1, 5});
  };
  for (const double image : {-1.0, 2.0, double{NAN}}) {
    EXPECT_TRUE(fails_like_cpu("torchvision::roi_align", {map, box(image, 2), 1.0, 2, 2, -1, true},
                               "the batch has 2"));
  }
  for (const double right : {1e9, double{NAN}}) {
    EXPECT_TRUE(fails_like_cpu("torchvision::roi_pool", {map, box(0, right), 1.0, 2, 2}, "limit"));
  }
}

TEST(GpuVision, SuppressesOverlappingBoxes) {
  for (const ScalarType dtype : {kFloat, kDouble, kHalf}) {
    for (const int64_t count : {0, 1, 64, 65, 200}) {
      const Tensor corners = random_tensor({count, 2}, kLong, 0, 30);
      const std::vector<TensorBase> halves{corners,
                                           corners + random_tensor({count, 2}, kLong, 1, 15)};
      const Tensor boxes = result_of("cat", {tensors(halves), 1}).to(dtype);
      const Tensor scores = whole_numbers({count}, dtype);
      EXPECT_TRUE(
          matches_cpu("torchvision::nms", {boxes, scores.masked_fill(scores == 1, NAN), 0.25}));
    }
  }
}

TEST(GpuVision, ReadsDeformedWindows) {
  for (const ScalarType dtype : kFloatDtypes) {
    const Tensor offsets = random_tensor({2, 24, 3, 4}, dtype, -3, 3);
    offsets[0][1][2].fill_(NAN);
    for (const IValue& mask : {IValue(), IValue(random_tensor({2, 12, 3, 4}, dtype, 0, 1))}) {
      EXPECT_TRUE(matches_cpu("rush::_deformed_windows",
                              {random_tensor({2, 6, 5, 6}, dtype), offsets, mask, ints({3, 2}),
                               ints({2, 1}), ints({1, 0}), ints({1, 2}), 2}));
    }
  }
}

}  // namespace
}  // namespace rush::testing
