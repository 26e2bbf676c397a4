#include "backends/cuda/indexing/lookup.h"

#include <bit>

#include "backends/cuda/device/atomics.cuh"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/memory.cuh"
#include "backends/cuda/device/offset_map.h"
#include "backends/cuda/device/visit.h"
#include "backends/cuda/device/words.cuh"
#include "backends/cuda/primitives/pair_buffers.h"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"
#include "core/shape.h"

namespace rush::cuda_backend {
namespace {

constexpr int64_t kBadOffset = -1;

// In bytes from the table's start, for entry `at` of the list.
__device__ __forceinline__ int64_t offset_of(const IndexList& list, int64_t at) {
  const int64_t index = list.is_int64 ? static_cast<const int64_t*>(list.data)[at]
                                      : static_cast<const int32_t*>(list.data)[at];
  if (index >= list.lowest && index < list.size) {
    return (index < 0 ? index + list.size : index) * list.stride;
  }
  if (list.outside.record != nullptr) report_fault(list.outside, index, list.dim, list.size);
  return kBadOffset;
}

IndexList advanced(IndexList list, int64_t entries) {
  list.data = static_cast<const std::byte*>(list.data) + entries * (list.is_int64 ? 8 : 4);
  return list;
}

IndexList list_of(const TensorBase& table, int64_t dim, const TensorBase& index, IndexStyle style) {
  const int64_t size = table.dim() > 0 ? table.size(dim) : 1;
  const FaultKind kind = style == IndexStyle::Gather ? FaultKind::Error : FaultKind::IndexError;
  return {.data = index.data_ptr(),
          .is_int64 = index.dtype() == kLong,
          .dim = dim,
          .lowest = style == IndexStyle::Python ? -size : 0,
          .size = size,
          .stride = table.dim() > 0 ? table.stride(dim) * table.element_size() : 0,
          .outside = fault_sink(kind, kIndexOutOfRange)};
}

__global__ void add_offsets(int64_t* sums, IndexList list,
                            const __grid_constant__ OffsetMap<2, int32_t> map, int64_t count,
                            bool is_first) {
  for (const int64_t item : ThreadItems(count)) {
    const auto at = map(static_cast<int32_t>(item));
    const int64_t before = is_first ? 0 : sums[at[0]];
    const int64_t offset = offset_of(list, at[1]);
    sums[at[0]] = before == kBadOffset || offset == kBadOffset ? kBadOffset : before + offset;
  }
}

enum Operand { kValues, kTable, kList };

// A piece of the pairs of a value and an element of the table.
struct Pairs {
  std::byte* values;
  std::byte* table;
  IndexList list;
  OffsetMap<3, int32_t> map;
  int32_t count;
};

struct Pair {
  std::byte* value;
  // Null for a bad index.
  std::byte* element;
};

__device__ __forceinline__ Pair pair_at(const Pairs& pairs, int64_t item) {
  const auto offsets = pairs.map(static_cast<int32_t>(item));
  const int64_t picked = offset_of(pairs.list, offsets[kList]);
  return {pairs.values + offsets[kValues],
          picked == kBadOffset ? nullptr : pairs.table + offsets[kTable] + picked};
}

__global__ void move_words(const __grid_constant__ Pairs pairs, int word_bytes, bool reads) {
  for (const int64_t item : ThreadItems(pairs.count)) {
    const Pair pair = pair_at(pairs, item);
    if (pair.element != nullptr) {
      store_word(reads ? pair.value : pair.element, word_bytes,
                 load_word(reads ? pair.element : pair.value, word_bytes));
    } else if (reads) {
      store_word(pair.value, word_bytes, Word{});
    }
  }
}

// Integers wrap, and NaN is both the largest and the smallest.
template <class T>
__device__ T combined(Combination combination, T kept, T value) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  const auto a = static_cast<Wrapping>(kept);
  const auto b = static_cast<Wrapping>(value);
  if (combination == Combination::Sum) return static_cast<T>(a + b);
  if (combination == Combination::Product) return static_cast<T>(a * b);
  if constexpr (!std::is_integral_v<T>) {
    if (isnan(value)) return value;
  }
  return (combination == Combination::Maximum ? value > kept : value < kept) ? value : kept;
}

template <class T>
__global__ void combine_atomically(const __grid_constant__ Pairs pairs, Combination combination) {
  for (const int64_t item : ThreadItems(pairs.count)) {
    const Pair pair = pair_at(pairs, item);
    if (pair.element == nullptr) continue;
    T* const element = reinterpret_cast<T*>(pair.element);
    const T value = *reinterpret_cast<const T*>(pair.value);
    if (combination == Combination::Sum) {
      atomic_add(element, value);
    } else {
      atomic_update(element, [=](T kept) {
        return narrow<T>(combined(combination, widen(kept), widen(value)));
      });
    }
  }
}

// For dtypes that have no atomics, or too few digits to round after each term, the pairs are sorted
// by element. A key is 1 more than the element's offset in bytes, or 0 for a bad index.
__global__ void list_pairs(const __grid_constant__ Pairs pairs, const std::byte* table,
                           uint64_t* keys, int64_t* value_offsets) {
  for (const int64_t item : ThreadItems(pairs.count)) {
    const Pair pair = pair_at(pairs, item);
    keys[item] = pair.element == nullptr ? 0 : pair.element - table + 1;
    value_offsets[item] = pair.value - pairs.values;
  }
}

struct SortedPairs {
  const uint64_t* keys;
  const int64_t* value_offsets;
  int64_t count;
  std::byte* table;
  const std::byte* values;
  // Of an element, or of the parts of a complex one.
  ScalarType dtype;
  bool is_inexact;
  bool is_complex;
};

__device__ void combine_integers(const SortedPairs& pairs, int64_t first, int64_t end,
                                 Combination combination, std::byte* element) {
  auto kept = load_as<int64_t>(element, pairs.dtype, 0);
  for (int64_t i = first; i < end; ++i) {
    const auto value = load_as<int64_t>(pairs.values + pairs.value_offsets[i], pairs.dtype, 0);
    kept = combined(combination, kept, value);
  }
  store_as(element, pairs.dtype, 0, kept);
}

__device__ void combine_inexact(const SortedPairs& pairs, int64_t first, int64_t end,
                                Combination combination, std::byte* element) {
  const int parts = pairs.is_complex ? 2 : 1;
  const auto part = [&](const std::byte* number, int which) -> double {
    if (which >= parts) return 0;
    return pairs.dtype == kDouble ? reinterpret_cast<const double*>(number)[which]
                                  : load_as_float(number, pairs.dtype, which);
  };
  double kept[] = {part(element, 0), part(element, 1)};
  for (int64_t i = first; i < end; ++i) {
    const double real = part(pairs.values + pairs.value_offsets[i], 0);
    const double imag = part(pairs.values + pairs.value_offsets[i], 1);
    const bool adds = combination == Combination::Sum;
    const double next_real = adds ? kept[0] + real : kept[0] * real - kept[1] * imag;
    if (pairs.is_complex) kept[1] = adds ? kept[1] + imag : kept[0] * imag + kept[1] * real;
    kept[0] = next_real;
  }
  for (int which = 0; which < parts; ++which) store_as(element, pairs.dtype, which, kept[which]);
}

__global__ void combine_in_order(SortedPairs pairs, Combination combination) {
  for (const int64_t first : ThreadItems(pairs.count)) {
    const uint64_t key = pairs.keys[first];
    if (key == 0 || (first > 0 && pairs.keys[first - 1] == key)) continue;
    int64_t end = first + 1;
    while (end < pairs.count && pairs.keys[end] == key) ++end;
    if (pairs.is_inexact) {
      combine_inexact(pairs, first, end, combination, pairs.table + (key - 1));
    } else {
      combine_integers(pairs, first, end, combination, pairs.table + (key - 1));
    }
  }
}

void sort_and_combine(const Pairs& pairs, const TensorBase& table, Combination combination) {
  const int64_t count = pairs.count;
  const PairBuffers sorted(count);
  auto* const start = static_cast<std::byte*>(table.data_ptr());
  launch(list_pairs, grid_stride_geometry(count), pairs, start, sorted.keys(), sorted.values());
  const auto largest_key =
      static_cast<uint64_t>(span_of(table.sizes(), table.strides()) * table.element_size()) + 1;
  sorted.sort(static_cast<int>(std::bit_width(largest_key)));
  launch(combine_in_order, grid_stride_geometry(count),
         SortedPairs{sorted.sorted_keys(), sorted.sorted_values(), count, start, pairs.values,
                     toRealValueType(table.dtype()),
                     table.is_floating_point() || table.is_complex(), table.is_complex()},
         combination);
}

void combine(const Pairs& pairs, const TensorBase& table, Combination combination) {
  const ScalarType dtype = table.dtype();
  const bool is_arithmetic = combination == Combination::Sum || combination == Combination::Product;
  const bool is_short_integer = dtype == kShort || dtype == kChar || dtype == kByte;
  if (is_short_integer || dtype == kBool ||
      (is_arithmetic && (table.is_complex() || isReducedFloatingType(dtype)))) {
    return sort_and_combine(pairs, table, combination);
  }
  visit_among<float, Half, BFloat16, double, int64_t, int32_t>(dtype, [&]<class T>() {
    launch(combine_atomically<T>, grid_stride_geometry(pairs.count), pairs, combination);
  });
}

// The strides of the values and the table in `layout` count bytes.
template <class Body>
void for_each_piece_of_pairs(const StridedLayout& layout, const TensorBase& values,
                             const TensorBase& table, const Lookup& lookup, const Body& body) {
  for_each_piece(layout, [&](const StridedLayout& piece, const PieceStart& start) {
    body(Pairs{static_cast<std::byte*>(values.data_ptr()) + start.offsets[kValues],
               static_cast<std::byte*>(table.data_ptr()) + start.offsets[kTable],
               advanced(lookup.list(), start.offsets[kList]), OffsetMap<3, int32_t>(piece),
               static_cast<int32_t>(piece.numel())});
  });
}

void move_indexed(StridedLayout layout, const TensorBase& values, const TensorBase& table,
                  const Lookup& lookup, bool reads) {
  const int word_bytes = count_in_words(layout, table.element_size(),
                                        widest_word(lookup.alignment(), {values.data_ptr()}));
  for_each_piece_of_pairs(layout, values, table, lookup, [&](const Pairs& pairs) {
    launch(move_words, grid_stride_geometry(pairs.count), pairs, word_bytes, reads);
  });
}

}  // namespace

Lookup::Lookup(const TensorBase& table, IntArrayRef dims, ArrayRef<TensorBase> indices,
               IndexStyle style)
    : list_(list_of(table, dims[0], indices[0], style)),
      strides_(indices[0].strides()),
      alignment_(widest_word(list_.stride, {table.data_ptr()})) {
  // An empty table may give no later kernel the occasion to look at the indices.
  if (indices.size() == 1 && table.numel() > 0) return;
  const DimVector sizes = distinct_sizes(indices);
  strides_ = contiguous_strides(sizes);
  offsets_ = Scratch(checked_numel(sizes) * sizeof(int64_t));
  for (size_t i = 0; i < indices.size(); ++i) {
    const IndexList list = list_of(table, dims[i], indices[i], style);
    alignment_ = widest_word(alignment_ | list.stride, {});
    for_each_piece(merge_dims(sizes, {strides_, indices[i].strides()}),
                   [&](const StridedLayout& piece, const PieceStart& start) {
                     launch(add_offsets, grid_stride_geometry(piece.numel()),
                            offsets_.as<int64_t>() + start.offsets[0],
                            advanced(list, start.offsets[1]), OffsetMap<2, int32_t>(piece),
                            piece.numel(), i == 0);
                   });
  }
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] == 1) strides_[dim] = 0;
  }
  list_ = {.data = offsets_.data(), .is_int64 = true, .size = INT64_MAX, .stride = 1};
}

void read_indexed(const TensorBase& table, const Lookup& lookup, const IndexedShape& shape,
                  const TensorBase& out) {
  move_indexed(merge_dims(shape.sizes, {out.strides(), shape.table_strides, shape.offset_strides},
                          DimOrder::Memory),
               out, table, lookup, /*reads=*/true);
}

void write_indexed(const TensorBase& table, const Lookup& lookup, const IndexedShape& shape,
                   const TensorBase& values, IntArrayRef value_strides, Combination combination) {
  StridedLayout layout =
      merge_dims(shape.sizes, {value_strides, shape.table_strides, shape.offset_strides});
  if (combination == Combination::Assign) {
    return move_indexed(layout, values, table, lookup, /*reads=*/false);
  }
  for (const Operand operand : {kValues, kTable}) {
    for (int64_t& stride : layout.strides[operand]) stride *= table.element_size();
  }
  for_each_piece_of_pairs(layout, values, table, lookup,
                          [&](const Pairs& pairs) { combine(pairs, table, combination); });
}

}  // namespace rush::cuda_backend
