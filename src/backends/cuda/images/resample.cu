// Every filter is separable. One kernel tabulates the taps of the height and the width, and another
// blends with them. The transpose reads the same table the other way round: it gathers too.

#include <algorithm>
#include <bit>

#include "backends/cuda/device/block.cuh"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/visit.h"
#include "backends/cuda/images/channels.cuh"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/scratch.h"
#include "core/make_tensor.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_resample.h"
#include "kernels/_resample_backward.h"
#include "ops/resampling/axis_filter.h"

namespace rush::cuda_backend {
namespace {

template <class Channels, class Position>
__global__ void copy_nearest(ImageView input, ImageView output, SiteMap sites,
                             AxisFilter<Position> depth, AxisFilter<Position> height,
                             AxisFilter<Position> width) {
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    const int z = input.extents[0] > 1 ? static_cast<int>(depth.nearest_source(site.pixel[0])) : 0;
    const int64_t source =
        input.pixel_offset(z, static_cast<int>(height.nearest_source(site.pixel[1])),
                           static_cast<int>(width.nearest_source(site.pixel[2])));
    Channels::write(output, output.offset(site), site.channel_count,
                    Channels::read(input, input.plane_offset(site) + source, site.channel_count));
  }
}

template <class Channels, class Position>
void launch_nearest(const Resampling& resampling, const ImageView& input, const ImageView& output) {
  const SiteMap sites(output, Channels::kCount);
  using Filter = AxisFilter<Position>;
  launch(copy_nearest<Channels, Position>, grid_stride_geometry(sites.count()), input, output,
         sites, Filter(resampling.axis(-3)), Filter(resampling.axis(-2)),
         Filter(resampling.axis(-1)));
}

void resample_nearest(const Resampling& resampling, const ImageView& input,
                      const ImageView& output) {
  // Bytes move as doubles, but their positions are rounded as float32's are.
  if (input.dtype == kByte) {
    return launch_nearest<StridedChannels<double>, float>(resampling, input, output);
  }
  visit_channels({&input, &output}, [&]<class Channels>() {
    launch_nearest<Channels, typename Channels::Value>(resampling, input, output);
  });
}

struct alignas(8) Sources {
  int first;
  int end;
};

// For one dimension: which pixels each target pixel reads, and with what weights.
template <class T>
struct TapTable {
  Sources* sources;
  // A row for each output of the forward pass. Its inputs are neighbours, and no more than the
  // row has places, so they differ in their lowest bits.
  T* weights;
  int row_shift;
  int targets;
  int forward_outputs;
  bool transposed;

  __device__ T& forward_weight(int64_t output, int64_t input) const {
    return weights[(output << row_shift) + (input & ((1 << row_shift) - 1))];
  }
  __device__ T weight(int target, int source) const {
    return forward_weight(transposed ? source : target, transposed ? target : source);
  }
};

template <class T>
struct TapTables {
  TapTable<T> of[2];
  AxisFilter<T> filters[2];
};

template <class T>
__device__ Sources inputs_of(const AxisFilter<T>& filter, int output) {
  Sources inputs{};
  filter.for_each_tap(output, [&](int64_t tap, int64_t source, T) {
    if (tap == 0) inputs.first = static_cast<int>(source);
    inputs.end = static_cast<int>(source) + 1;
  });
  return inputs;
}

// `blockIdx.y` is the table. Repeats of an input are joined.
template <class T>
__global__ void tabulate(const __grid_constant__ TapTables<T> tables) {
  const TapTable<T>& table = tables.of[blockIdx.y];
  const AxisFilter<T>& filter = tables.filters[blockIdx.y];
  for (const int64_t output : ThreadItems(table.forward_outputs)) {
    for (int i = 0; i < 1 << table.row_shift; ++i) table.forward_weight(output, i) = 0;
    filter.for_each_tap(output, [&](int64_t, int64_t source, T weight) {
      table.forward_weight(output, source) += weight;
    });
  }
  for (const int64_t item : ThreadItems(table.targets)) {
    const auto target = static_cast<int>(item);
    const auto has_reached = [&](int output) { return inputs_of(filter, output).end > target; };
    const auto has_passed = [&](int output) { return inputs_of(filter, output).first > target; };
    table.sources[target] = table.transposed
                                ? Sources{first_where(0, table.forward_outputs, has_reached),
                                          first_where(0, table.forward_outputs, has_passed)}
                                : inputs_of(filter, target);
  }
}

// For bytes. It takes one block.
__global__ void shorten_weights(double* weights, int64_t count) {
  double largest = 0;
  for (const int64_t i : ThreadItems(count)) largest = fmax(largest, weights[i]);
  largest = block_reduce(largest, [](double a, double b) { return fmax(a, b); });
  const double one = AxisFilter<double>::fixed_point_one(largest);
  for (const int64_t i : ThreadItems(count)) weights[i] = round(weights[i] * one) / one;
}

template <class Values>
__device__ __forceinline__ Values rounded_if_bytes(Values values, ScalarType dtype) {
  if constexpr (std::is_same_v<Values, StridedChannels<double>::Values>) {
    if (dtype == kByte) values[0] = fmin(fmax(floor(values[0] + 0.5), 0.0), 255.0);
  }
  return values;
}

template <class Channels, class T = typename Channels::Value>
__global__ void blend(ImageView input, ImageView output, SiteMap sites, TapTable<T> vertical,
                      TapTable<T> horizontal) {
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    const Sources rows = vertical.sources[site.pixel[1]];
    const Sources columns = horizontal.sources[site.pixel[2]];
    typename Channels::Values sums{};
#pragma unroll 1
    for (int y = rows.first; y < rows.end; ++y) {
      const int64_t start = input.plane_offset(site) + input.pixel_offset(site.pixel[0], y, 0);
      typename Channels::Values row{};
#pragma unroll 1
      for (int x = columns.first; x < columns.end; ++x) {
        add_scaled(row, horizontal.weight(site.pixel[2], x),
                   Channels::read(input, start + x * input.strides[2], site.channel_count));
      }
      add_scaled(sums, vertical.weight(site.pixel[1], y), rounded_if_bytes(row, output.dtype));
    }
    Channels::write(output, output.offset(site), site.channel_count,
                    rounded_if_bytes(sums, output.dtype));
  }
}

// The tables of two dimensions, in device memory.
template <class T>
class Taps {
 public:
  Taps(const ResampledAxis& vertical, const ResampledAxis& horizontal)
      : tables_{{}, {filter_of(vertical), filter_of(horizontal)}} {
    const ResampledAxis* const axes[] = {&vertical, &horizontal};
    int64_t longest = 0;
    for (int i = 0; i < 2; ++i) {
      allocate(i, *axes[i]);
      longest = std::max({longest, axes[i]->input_size, axes[i]->output_size});
    }
    Geometry geometry = grid_stride_geometry(longest);
    geometry.grid.y = 2;
    launch(tabulate<T>, geometry, tables_);
    for (int i = 0; i < 2; ++i) {
      if (axes[i]->weights_for != kByte) continue;
      launch(shorten_weights, block_stride_geometry(1), weights_[i].template as<double>(),
             static_cast<int64_t>(weights_[i].bytes() / sizeof(double)));
    }
  }

  const TapTable<T>& operator[](int axis) const { return tables_.of[axis]; }

 private:
  static AxisFilter<T> filter_of(const ResampledAxis& axis) {
    return AxisFilter<T>(axis.transposed ? axis.transpose() : axis);
  }

  void allocate(int i, const ResampledAxis& axis) {
    const int64_t forward_outputs = axis.transposed ? axis.input_size : axis.output_size;
    const auto row_shift =
        static_cast<int>(std::bit_width(static_cast<uint64_t>(tables_.filters[i].count() - 1)));
    sources_[i] = Scratch(axis.output_size * sizeof(Sources));
    weights_[i] = Scratch((forward_outputs << row_shift) * sizeof(T));
    tables_.of[i] = {
        sources_[i].template as<Sources>(), weights_[i].template as<T>(),      row_shift,
        static_cast<int>(axis.output_size), static_cast<int>(forward_outputs), axis.transposed};
  }

  TapTables<T> tables_;
  Scratch sources_[2];
  Scratch weights_[2];
};

// The views have the same depth.
void blend_planes(const ImageView& input, const ImageView& output, const ResampledAxis& vertical,
                  const ResampledAxis& horizontal) {
  visit_channels({&input, &output}, [&]<class Channels>() {
    const Taps<typename Channels::Value> taps(vertical, horizontal);
    const SiteMap sites(output, Channels::kCount);
    launch(blend<Channels>, grid_stride_geometry(sites.count()), input, output, sites, taps[0],
           taps[1]);
  });
}

ImageView with_depth_as_height(ImageView view) {
  std::swap(view.extents[0], view.extents[1]);
  std::swap(view.strides[0], view.strides[1]);
  return view;
}

template <bool kTransposed>
void resample(const TensorBase& self, int64_t filter, IntArrayRef /*output_size*/,
              ArrayRef<double> scales, bool align_corners, const TensorBase& result) {
  if (result.numel() == 0) return;
  if (kTransposed && !self.is_floating_point()) fail_unsupported_dtype(self.dtype());
  const Resampling resampling{
      self, static_cast<ResamplingFilter>(filter), scales, align_corners, result, kTransposed};
  const int64_t rank = self.dim() - 2;
  ImageView input(self, rank);
  const ImageView output(result, rank);
  if (!kTransposed && resampling.filter <= ResamplingFilter::NearestExact) {
    return resample_nearest(resampling, input, output);
  }
  TensorBase between;
  if (const ResampledAxis depth = resampling.axis(-3); !depth.is_identity()) {
    DimVector sizes(self.sizes());
    sizes[2] = depth.output_size;
    const ScalarType dtype = computes_in_float(self.dtype()) ? kFloat : self.dtype();
    between = allocate_tensor(TensorSpec::in_format(sizes, dtype, self.suggest_memory_format()),
                              result.device());
    const ImageView stacks(between, rank);
    blend_planes(with_depth_as_height(input), with_depth_as_height(stacks), depth,
                 {ResamplingFilter::Nearest, self.size(-1), self.size(-1)});
    input = stacks;
  }
  blend_planes(input, output, resampling.axis(-2), resampling.axis(-1));
}

}  // namespace

void register_resampling_kernels() {
  kernels::_resample.set(kCUDA, resample<false>);
  kernels::_resample_backward.set(kCUDA, resample<true>);
  declare_freedoms(kernels::_resample, kCUDA, {.takes_strides = any_strides});
}

}  // namespace rush::cuda_backend
