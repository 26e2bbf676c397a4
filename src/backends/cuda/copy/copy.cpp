#include "backends/cuda/copy/copy.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cuda/copy/launches.h"
#include "backends/cuda/runtime/stream.h"
#include "core/make_tensor.h"
#include "core/visit_dtype.h"

namespace rush::cuda_backend {
namespace {

// Below this many bytes a second launch, for the last few, costs more than wide words save.
constexpr int64_t kShortestSplitRow = 1 << 16;
// With a shorter side, most of a tile's threads would have no element.
constexpr int64_t kShortestTransposedSide = 8;

// A target, and perhaps a source of the same dtype.
struct Move {
  StridedLayout layout;
  WalkOperand operands[2];

  ArrayRef<WalkOperand> present() const {
    return {&operands[0], static_cast<size_t>(layout.operand_count)};
  }
  int64_t element_bytes() const { return static_cast<int64_t>(elementSize(operands[0].dtype)); }
  bool has_consecutive_rows() const {
    return layout.strides[0][0] == 1 && layout.strides[layout.operand_count - 1][0] == 1;
  }
};

WalkOperand moved_on(WalkOperand operand, int64_t elements) {
  const int64_t bytes = elements * static_cast<int64_t>(elementSize(operand.dtype));
  return {static_cast<std::byte*>(operand.data) + bytes, operand.dtype};
}

ScalarType word_of_size(int64_t bytes) {
  constexpr ScalarType kWords[] = {kByte, kShort, kInt, kLong, kComplexDouble};
  return kWords[std::countr_zero(static_cast<uint64_t>(bytes))];
}

// The same bytes as the widest words that every row's start and length allow.
Move in_words(const Move& move) {
  const int64_t bytes = move.element_bytes();
  const int first_outer = move.has_consecutive_rows() ? 1 : 0;
  const int64_t row_bytes = first_outer == 1 ? move.layout.sizes[0] * bytes : bytes;
  uint64_t multiples = row_bytes | kPackBytes;
  for (int i = 0; i < move.layout.operand_count; ++i) {
    multiples |= reinterpret_cast<uintptr_t>(move.operands[i].data);
    for (int dim = first_outer; dim < move.layout.rank(); ++dim) {
      multiples |= move.layout.strides[i][dim] * bytes;
    }
  }
  const int64_t word = int64_t{1} << std::countr_zero(multiples);
  const bool keeps_row = row_bytes > word || first_outer == move.layout.rank();

  Move words{.layout = {.operand_count = move.layout.operand_count}};
  if (keeps_row) words.layout.sizes.push_back(row_bytes / word);
  words.layout.sizes.append(IntArrayRef(move.layout.sizes).slice(first_outer));
  for (int i = 0; i < move.layout.operand_count; ++i) {
    words.operands[i] = {move.operands[i].data, word_of_size(word)};
    if (keeps_row) words.layout.strides[i].push_back(1);
    for (int dim = first_outer; dim < move.layout.rank(); ++dim) {
      words.layout.strides[i].push_back(move.layout.strides[i][dim] * bytes / word);
    }
  }
  return words;
}

// Calls `body` with `move` in words. A long row keeps wide ones for all but its last few bytes.
template <class Body>
void for_each_part(Move move, const Body& body) {
  const int64_t count = move.layout.sizes[0];
  const int64_t rest = count % (kPackBytes / move.element_bytes());
  if (move.layout.rank() == 1 && move.has_consecutive_rows() && rest > 0 &&
      count * move.element_bytes() >= kShortestSplitRow) {
    move.layout.sizes[0] = count - rest;
    body(in_words(move));
    for (int i = 0; i < move.layout.operand_count; ++i) {
      move.operands[i] = moved_on(move.operands[i], count - rest);
    }
    move.layout.sizes[0] = rest;
  }
  body(in_words(move));
}

// The dimension along which the source is consecutive, if tiles would pay; otherwise 0.
int dim_to_transpose(const StridedLayout& layout) {
  if (layout.strides[0][0] != 1 || layout.strides[1][0] <= 1) return 0;
  for (int dim = 1; dim < layout.rank(); ++dim) {
    const int64_t shorter = std::min(layout.sizes[0], layout.sizes[dim]);
    if (layout.strides[1][dim] == 1 && shorter >= kShortestTransposedSide) return dim;
  }
  return 0;
}

void copy_words(const Move& words) {
  for_each_piece(words.layout, [&](const StridedLayout& piece, const PieceStart& start) {
    const WalkOperand target = moved_on(words.operands[0], start.offsets[0]);
    const WalkOperand source = moved_on(words.operands[1], start.offsets[1]);
    const int dim = dim_to_transpose(piece);
    if (dim != 0) return transpose_words(piece, dim, target, source);
    for_each_walk(piece, {target, source}, Packing::Never,
                  [](const Walk& walk) { move_words(walk); });
  });
}

void fill_with_bytes(const Move& move, const std::byte* element) {
  const int64_t bytes = move.element_bytes();
  if (!is_aligned(move.operands[0].data, bytes)) {
    // Complex numbers that view real ones: each part is filled by itself.
    Move parts = move;
    parts.operands[0].dtype = toRealValueType(move.operands[0].dtype);
    for (int64_t& stride : parts.layout.strides[0]) stride *= 2;
    fill_with_bytes(parts, element);
    parts.operands[0] = moved_on(parts.operands[0], 1);
    return fill_with_bytes(parts, element + bytes / 2);
  }
  FillPattern pattern;
  for (int i = 0; i < kPackBytes; ++i) pattern[i] = element[i & (bytes - 1)];
  for_each_part(move, [&](const Move& words) {
    for_each_walk(words.layout, words.present(), Packing::Never,
                  [&](const Walk& walk) { fill_words(walk, pattern); });
  });
}

}  // namespace

void copy_elements(const DeviceView& source, const DeviceView& target) {
  const DimVector strides = broadcast_strides(source.sizes, source.strides, target.sizes.size());
  const Move move{merge_dims(target.sizes, {target.strides, strides}, DimOrder::Memory),
                  {{target.data, target.dtype}, {source.data, source.dtype}}};
  if (move.layout.numel() == 0) return;
  if (source.dtype == target.dtype) return for_each_part(move, copy_words);
  if (isQIntType(source.dtype)) fail_unsupported_dtype(source.dtype);
  if (isQIntType(target.dtype)) fail_unsupported_dtype(target.dtype);
  const bool packs = casts_in_packs(source.dtype, target.dtype);
  for_each_walk(move.layout, move.present(), packs ? Packing::WherePossible : Packing::Never,
                [](const Walk& walk) { cast_elements(walk); });
}

void fill_elements(const DeviceView& target, const Scalar& value) {
  AnyElement element;
  visit_any_dtype(target.dtype, [&]<class T>() {
    const T converted = value.to<T>();
    std::memcpy(element.bytes, &converted, sizeof converted);
  });
  const Move move{merge_dims(target.sizes, {target.strides}, DimOrder::Memory),
                  {{target.data, target.dtype}}};
  if (move.layout.numel() > 0) fill_with_bytes(move, element.bytes);
}

TensorBase contiguous_as(const TensorBase& tensor, ScalarType dtype) {
  if (tensor.dtype() == dtype && tensor.is_contiguous() && !tensor.is_cpu()) return tensor;
  const Device device(kCUDA, static_cast<DeviceIndex>(current_device()));
  const TensorBase copy = allocate_tensor(TensorSpec::contiguous(tensor.sizes(), dtype), device);
  if (!tensor.is_cpu()) {
    copy_elements(tensor, copy);
  } else if (tensor.dtype() == dtype) {
    fill_elements(copy, read_scalar(tensor));
  } else {
    // A cast takes values that a fill refuses.
    copy_elements(contiguous_as(tensor, tensor.dtype()), copy);
  }
  return copy;
}

}  // namespace rush::cuda_backend
