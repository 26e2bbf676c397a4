#include "backends/cuda/arrangement/move_batch.h"

#include <cstring>

#include "backends/cuda/device/words.cuh"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

// A thread loads all its words before it stores one, to have them in flight together.
constexpr int kWordsPerThread = 4;
constexpr int kWordsPerBlock = kWordsPerThread * kBlockThreads;

enum MoveOperand { kTarget, kSource };

__global__ void move_all(const __grid_constant__ MoveBatch::Moves moves) {
  const auto block = static_cast<int32_t>(blockIdx.x);
  int which = 0;
  while (block >= moves.end_blocks[which]) ++which;
  const MoveBatch::Move& move = moves.of[which];
  const int32_t first = (block - (which > 0 ? moves.end_blocks[which - 1] : 0)) * kWordsPerBlock +
                        static_cast<int32_t>(threadIdx.x);
  Word words[kWordsPerThread] = {};
  int32_t places[kWordsPerThread] = {};
#pragma unroll
  for (int i = 0; i < kWordsPerThread; ++i) {
    if (first + i * kBlockThreads >= move.words) continue;
    const auto offsets = move.map(first + i * kBlockThreads);
    places[i] = offsets[kTarget];
    words[i] = move.source != nullptr ? load_word(move.source + offsets[kSource], move.word_bytes)
                                      : move.pattern;
  }
#pragma unroll
  for (int i = 0; i < kWordsPerThread; ++i) {
    if (first + i * kBlockThreads >= move.words) continue;
    store_word(move.target + places[i], move.word_bytes, words[i]);
  }
}

}  // namespace

void MoveBatch::copy(const DeviceView& source, const DeviceView& target) {
  if (source.dtype != target.dtype) return copy_elements(source, target);
  StridedLayout layout =
      merge_dims(target.sizes, {target.strides, source.strides}, DimOrder::Memory);
  const int word_bytes = count_in_words(layout, static_cast<int64_t>(elementSize(target.dtype)),
                                        widest_word(kPackBytes, {target.data, source.data}));
  add(layout, {.target = static_cast<std::byte*>(target.data),
               .source = static_cast<const std::byte*>(source.data),
               .word_bytes = word_bytes});
}

void MoveBatch::fill(const DeviceView& target, const void* element) {
  const size_t bytes = elementSize(target.dtype);
  if (isComplexType(target.dtype) && !is_aligned(target.data, bytes)) {
    // A complex tensor that views real numbers: a word cannot hold both parts.
    DimVector strides(target.strides);
    for (int64_t& stride : strides) stride *= 2;
    for (const size_t part : {size_t{0}, bytes / 2}) {
      fill({static_cast<std::byte*>(target.data) + part, toRealValueType(target.dtype),
            target.sizes, strides},
           static_cast<const std::byte*>(element) + part);
    }
    return;
  }
  StridedLayout layout =
      merge_dims(target.sizes, {target.strides, target.strides}, DimOrder::Memory);
  Move move{.target = static_cast<std::byte*>(target.data),
            .word_bytes = count_in_words(layout, static_cast<int64_t>(bytes),
                                         widest_word(kPackBytes, {target.data}))};
  for (size_t at = 0; at < sizeof move.pattern; at += bytes) {
    std::memcpy(reinterpret_cast<std::byte*>(&move.pattern) + at, element, bytes);
  }
  add(layout, move);
}

void MoveBatch::add(const StridedLayout& layout, const Move& move) {
  for_each_piece(layout, [&](const StridedLayout& piece, const PieceStart& start) {
    if (count_ == kMostMoves) finish();
    Move& added = moves_.of[count_] = move;
    added.target += start.offsets[kTarget];
    if (added.source != nullptr) added.source += start.offsets[kSource];
    added.map = OffsetMap<2, int32_t>(piece);
    added.words = static_cast<int32_t>(piece.numel());
    moves_.end_blocks[count_] = (count_ > 0 ? moves_.end_blocks[count_ - 1] : 0) +
                                (added.words + kWordsPerBlock - 1) / kWordsPerBlock;
    ++count_;
  });
}

void MoveBatch::finish() {
  static_assert(sizeof(Moves) <= 4096);
  if (count_ == 0) return;
  launch(move_all, {dim3(moves_.end_blocks[count_ - 1]), dim3(kBlockThreads)}, moves_);
  count_ = 0;
}

}  // namespace rush::cuda_backend
