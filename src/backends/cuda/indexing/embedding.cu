// Sums of a table's rows, in a fixed order and with no atomics. A matrix is viewed as images of one
// pixel: a row is an image, and its columns are channels.

#include <algorithm>
#include <bit>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/images/channels.cuh"
#include "backends/cuda/primitives/pair_buffers.h"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/scratch.h"
#include "backends/cuda/runtime/transfer.h"
#include "kernels/_embedding_bag.h"
#include "kernels/embedding_dense_backward.h"
#include "ops/embedding_bag/bag_mode.h"

namespace rush::cuda_backend {
namespace {

constexpr const char* kNoSuchRow = "index {} is out of range for a weight of {} rows";

// Consecutive int64 or int32 elements.
struct Integers {
  explicit Integers(const TensorBase& tensor)
      : data(tensor.data_ptr()), count(tensor.numel()), is_int64(tensor.dtype() == kLong) {}

  __device__ int64_t operator[](int64_t at) const {
    return is_int64 ? static_cast<int64_t*>(data)[at] : static_cast<int32_t*>(data)[at];
  }
  __device__ void set(int64_t at, int64_t value) const {
    if (is_int64) {
      static_cast<int64_t*>(data)[at] = value;
    } else {
      static_cast<int32_t*>(data)[at] = static_cast<int32_t>(value);
    }
  }

  void* data;
  int64_t count;
  bool is_int64;
};

__device__ __forceinline__ int64_t in_row(const ImageView& matrix, int64_t row, const Site& site) {
  return row * matrix.image_stride + site.channel * matrix.channel_stride;
}

// The gradient of a lookup. The lookups are sorted by row, and a row's first sums them. A row may
// have very many, so the sorted list is cut into chunks, whose heads are summed first.

constexpr int64_t kChunk = 32;

struct SortedLookups {
  // The number of rows for a lookup that adds nothing.
  const uint64_t* rows;
  const int64_t* positions;
  int64_t count;
  uint64_t row_count;
  ImageView terms;
};

__global__ void list_lookups(Integers indices, int64_t row_count, int64_t padding_row,
                             uint64_t* rows, int64_t* positions, FaultSink no_such_row) {
  for (const int64_t at : ThreadItems(indices.count)) {
    const int64_t row = indices[at];
    const bool exists = row >= 0 && row < row_count;
    if (!exists) report_fault(no_such_row, row, row_count);
    rows[at] = exists && row != padding_row ? row : row_count;
    positions[at] = at;
  }
}

// From lookup `first` until its row or its chunk ends.
template <class Channels>
__device__ __forceinline__ auto sum_in_chunk(const SortedLookups& lookups, int64_t first,
                                             const Site& site) {
  const uint64_t row = lookups.rows[first];
  typename Channels::Values sums{};
  int64_t at = first;
#pragma unroll 1
  do {
    const int64_t offset = in_row(lookups.terms, lookups.positions[at], site);
    add_scaled(sums, typename Channels::Value{1},
               Channels::read(lookups.terms, offset, site.channel_count));
  } while (++at % kChunk != 0 && at < lookups.count && lookups.rows[at] == row);
  return sums;
}

// Row `i` of `heads` is for the lookups with which chunk `i + 1` continues the one before.
template <class Channels>
__global__ void sum_heads(SortedLookups lookups, SiteMap sites, ImageView heads) {
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    const int64_t first = (site.image + 1) * kChunk;
    const uint64_t row = lookups.rows[first];
    if (row == lookups.row_count || row != lookups.rows[first - 1]) continue;
    Channels::write_as(heads, heads.plane_offset(site), site.channel_count,
                       sum_in_chunk<Channels>(lookups, first, site));
  }
}

template <class Channels>
__global__ void sum_rows(SortedLookups lookups, SiteMap sites, ImageView heads, bool averages,
                         ImageView result) {
  using Value = typename Channels::Value;
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    const int64_t first = site.image;
    const uint64_t row = lookups.rows[first];
    if (row == lookups.row_count || (first > 0 && lookups.rows[first - 1] == row)) continue;
    auto sums = sum_in_chunk<Channels>(lookups, first, site);
#pragma unroll 1
    for (int64_t head = first / kChunk;
         head < heads.batch && lookups.rows[(head + 1) * kChunk] == row; ++head) {
      add_scaled(
          sums, Value{1},
          Channels::template read_as<Value>(heads, in_row(heads, head, site), site.channel_count));
    }
    if (averages) {
      const int64_t end =
          first_where(first, lookups.count, [&](int64_t at) { return lookups.rows[at] > row; });
#pragma unroll
      for (int i = 0; i < Channels::kCount; ++i) sums[i] /= static_cast<Value>(end - first);
    }
    Channels::write(result, in_row(result, static_cast<int64_t>(row), site), site.channel_count,
                    sums);
  }
}

ImageView dense_matrix(void* data, ScalarType dtype, int64_t rows, int64_t columns) {
  ImageView matrix;
  matrix.data = data;
  matrix.dtype = dtype;
  matrix.batch = rows;
  matrix.channels = matrix.image_stride = columns;
  matrix.channel_stride = 1;
  return matrix;
}

void embedding_dense_backward(const TensorBase& grad_output, const TensorBase& indices,
                              int64_t num_weights, int64_t padding_idx, bool scale_grad_by_freq,
                              const TensorBase& result) {
  fill_bytes(result.data_ptr(), 0, result.nbytes());
  const int64_t count = indices.numel();
  if (count == 0) return;
  const TensorBase named = as_contiguous(indices);
  const PairBuffers pairs(count);
  launch(list_lookups, grid_stride_geometry(count), Integers(named), num_weights, padding_idx,
         pairs.keys(), pairs.values(), fault_sink(FaultKind::IndexError, kNoSuchRow));
  if (result.numel() == 0) return;
  pairs.sort(static_cast<int>(std::bit_width(static_cast<uint64_t>(num_weights))));

  const int64_t width = result.size(1);
  const TensorBase terms = as_contiguous(grad_output);
  const SortedLookups lookups{pairs.sorted_keys(), pairs.sorted_values(), count,
                              static_cast<uint64_t>(num_weights),
                              dense_matrix(terms.data_ptr(), terms.dtype(), count, width)};
  const ImageView gradient(result, 0);
  visit_channels({&gradient, &lookups.terms}, [&]<class Channels>() {
    using Value = typename Channels::Value;
    const int64_t head_count = (count - 1) / kChunk;
    const Scratch sums(head_count * width * sizeof(Value));
    const ImageView heads = dense_matrix(sums.data(), dtype_of<Value>(), head_count, width);
    const SiteMap head_sites(heads, Channels::kCount);
    launch(sum_heads<Channels>, grid_stride_geometry(head_sites.count()), lookups, head_sites,
           heads);
    const SiteMap sites(lookups.terms, Channels::kCount);
    launch(sum_rows<Channels>, grid_stride_geometry(sites.count()), lookups, sites, heads,
           scale_grad_by_freq, gradient);
  });
}

bool is_floating(const TensorBase& grad_output, const TensorBase& /*indices*/,
                 int64_t /*num_weights*/, int64_t /*padding_idx*/, bool /*scale_grad_by_freq*/) {
  return grad_output.is_floating_point();
}

// Bags. One kernel reports bad indices and offsets, and the other only stays clear of them.

struct Bags {
  ImageView weight;
  Integers indices;
  Integers offsets;
  // A channel for each index, or no data.
  ImageView factors;
  BagMode mode;
  int64_t padding_row;
  ImageView result;
  Integers sizes;
  // For `Max`, the row that each element of the result comes from. Otherwise the sizes again.
  Integers winners;
};

struct BagFaults {
  FaultSink first_offset;
  FaultSink falling_offsets;
  FaultSink last_offset;
  FaultSink no_such_row;
};

__global__ void check_and_list(Bags bags, BagFaults faults, Integers bag_of_index) {
  const Integers& offsets = bags.offsets;
  for (const int64_t at : ThreadItems(offsets.count)) {
    if (at == 0 && offsets[0] != 0) report_fault(faults.first_offset, offsets[0]);
    if (at > 0 && offsets[at] < offsets[at - 1]) report_fault(faults.falling_offsets);
    if (at + 1 == offsets.count && offsets[at] > bags.indices.count) {
      report_fault(faults.last_offset, offsets[at], bags.indices.count);
    }
  }
  for (const int64_t at : ThreadItems(bags.indices.count)) {
    const int64_t row = bags.indices[at];
    if (row < 0 || row >= bags.weight.batch)
      report_fault(faults.no_such_row, row, bags.weight.batch);
    if (bag_of_index.count == 0) continue;
    const int64_t bag =
        first_where<int64_t>(0, offsets.count, [&](int64_t i) { return offsets[i] > at; }) - 1;
    bag_of_index.set(at, bag < bags.result.batch ? bag : -1);
  }
}

template <class Channels>
__global__ void combine_bags(Bags bags, SiteMap sites) {
  using Value = typename Channels::Value;
  const int64_t width = bags.result.channels;
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    const int columns = width > 0 ? site.channel_count : 0;
    const int64_t bag = site.image;
    const int64_t first = bags.offsets[bag];
    const int64_t next = bag + 1 < bags.offsets.count ? bags.offsets[bag + 1] : bags.indices.count;
    const int64_t end = first >= 0 && next <= bags.indices.count ? next : first;
    typename Channels::Values totals{};
    int64_t winners[Channels::kCount] = {};
    int64_t size = 0;
#pragma unroll 1
    for (int64_t at = first; at < end; ++at) {
      const int64_t row = bags.indices[at];
      if (row < 0 || row >= bags.weight.batch || row == bags.padding_row) continue;
      const auto values = Channels::read(bags.weight, in_row(bags.weight, row, site), columns);
      if (bags.mode == BagMode::Max) {
#pragma unroll
        for (int i = 0; i < Channels::kCount; ++i) {
          if (size > 0 && !(values[i] > totals[i])) continue;
          totals[i] = values[i];
          winners[i] = row;
        }
      } else {
        const Value factor = bags.factors.data == nullptr
                                 ? 1
                                 : read_one<Value>(bags.factors, at * bags.factors.channel_stride);
        add_scaled(totals, factor, values);
      }
      ++size;
    }
#pragma unroll
    for (int i = 0; i < Channels::kCount; ++i) {
      if (bags.mode == BagMode::Mean && size > 0) totals[i] /= static_cast<Value>(size);
      if (bags.mode == BagMode::Max && i < columns) {
        bags.winners.set(bag * width + site.channel + i, winners[i]);
      }
    }
    Channels::write(bags.result, bags.result.plane_offset(site), columns, totals);
    if (site.channel > 0) continue;
    // A sum's backward pass needs no sizes, and PyTorch gives zeros.
    if (bags.mode == BagMode::Sum) size = 0;
    bags.sizes.set(bag, size);
    if (bags.mode != BagMode::Max) bags.winners.set(bag, size);
  }
}

void embedding_bag(const TensorBase& weight, const TensorBase& indices, const TensorBase& offsets,
                   bool /*scale_grad_by_freq*/, int64_t mode, bool /*sparse*/,
                   const TensorBase& per_sample_weights, bool /*include_last_offset*/,
                   int64_t padding_idx, const TensorBase& result, const TensorBase& offset2bag,
                   const TensorBase& bag_size, const TensorBase& max_indices) {
  const TensorBase rows = as_contiguous(indices);
  const TensorBase starts = as_contiguous(offsets);
  const Bags bags{
      .weight = ImageView(weight, 0),
      .indices = Integers(rows),
      .offsets = Integers(starts),
      .factors = per_sample_weights.defined() ? ImageView(per_sample_weights, 0) : ImageView(),
      .mode = BagMode{mode},
      .padding_row = padding_idx,
      .result = ImageView(result, 0),
      .sizes = Integers(bag_size),
      .winners = Integers(max_indices)};
  const BagFaults faults{
      fault_sink(FaultKind::Error, "the first offset must be 0, but is {}"),
      fault_sink(FaultKind::Error, "offsets must not decrease"),
      fault_sink(FaultKind::Error, "the last offset is {}, but there are only {} indices"),
      fault_sink(FaultKind::Error, kNoSuchRow)};
  launch(check_and_list, grid_stride_geometry(std::max(rows.numel(), starts.numel())), bags, faults,
         Integers(offset2bag));
  // Bags of no columns still have sizes.
  const ImageView tasks =
      dense_matrix(nullptr, result.dtype(), result.size(0), std::max<int64_t>(result.size(1), 1));
  const auto combine = [&]<class Channels>() {
    const SiteMap sites(tasks, Channels::kCount);
    launch(combine_bags<Channels>, grid_stride_geometry(sites.count()), bags, sites);
  };
  if (result.size(1) == 0) return visit_strided_channels(result.dtype(), combine);
  visit_channels({&bags.result, &bags.weight}, combine);
}

}  // namespace

void register_embedding_kernels() {
  kernels::embedding_dense_backward.set(kCUDA, embedding_dense_backward, is_floating);
  kernels::_embedding_bag.set(kCUDA, embedding_bag);
}

}  // namespace rush::cuda_backend
