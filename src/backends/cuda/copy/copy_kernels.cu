#include <cstring>

#include "backends/cuda/copy/launches.h"
#include "backends/cuda/device/share.cuh"
#include "backends/cuda/device/visit.h"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

constexpr int kTarget = 0;
constexpr int kSource = 1;

template <class Word>
using WordShare = StridedShare<sizeof(Word) == kPackBytes ? 2 : 4>;

template <class Word>
__global__ void move_kernel(const Walk walk) {
  const WordShare<Word> share(walk);
  if (share.is_idle()) return;
  Word words[WordShare<Word>::kItems];
#pragma unroll
  for (int i = 0; i < WordShare<Word>::kItems; ++i) {
    words[i] = *share.template address<const Word>(kSource, i);
  }
#pragma unroll
  for (int i = 0; i < WordShare<Word>::kItems; ++i) {
    *share.template address<Word>(kTarget, i) = words[i];
  }
}

template <class Word>
__global__ void fill_kernel(const Walk walk, const Word word) {
  const WordShare<Word> share(walk);
  if (share.is_idle()) return;
#pragma unroll
  for (int i = 0; i < WordShare<Word>::kItems; ++i)
    *share.template address<Word>(kTarget, i) = word;
}

constexpr int kTileSide = 32;

// The target's rows are the source's columns.
struct Transposition {
  static constexpr int kFirstColumn = 2;
  static constexpr int kFirstRow = 3;

  // For each block: where its tile starts in the target and the source, and those two indices.
  OffsetMap<4, int32_t> tiles;
  int32_t rows;
  int32_t columns;
  int32_t target_row_stride;
  int32_t source_column_stride;
};

template <class Word>
__global__ void transpose_kernel(const Transposition plan, Word* target, const Word* source) {
  // The spare column puts a column's words in different banks.
  __shared__ Word tile[kTileSide][kTileSide + 1];
  constexpr int kWarps = kBlockThreads / kTileSide;
  const auto start = plan.tiles(static_cast<int32_t>(blockIdx.x));
  const int rows = plan.rows - start[Transposition::kFirstRow];
  const int columns = plan.columns - start[Transposition::kFirstColumn];
  const int lane = static_cast<int>(threadIdx.x % kTileSide);
  const int warp = static_cast<int>(threadIdx.x / kTileSide);
#pragma unroll
  for (int pass = 0; pass < kTileSide; pass += kWarps) {
    const int column = pass + warp;
    if (column < columns && lane < rows) {
      tile[column][lane] = source[start[kSource] + column * plan.source_column_stride + lane];
    }
  }
  __syncthreads();
#pragma unroll
  for (int pass = 0; pass < kTileSide; pass += kWarps) {
    const int row = pass + warp;
    if (row < rows && lane < columns) {
      target[start[kTarget] + row * plan.target_row_stride + lane] = tile[lane][row];
    }
  }
}

StridedLayout tiles_of(StridedLayout layout, int source_dim) {
  layout.operand_count = 4;
  layout.strides[Transposition::kFirstColumn] = DimVector(layout.rank());
  layout.strides[Transposition::kFirstRow] = DimVector(layout.rank());
  layout.strides[Transposition::kFirstColumn][0] = 1;
  layout.strides[Transposition::kFirstRow][source_dim] = 1;
  for (const int dim : {0, source_dim}) {
    layout.sizes[dim] = (layout.sizes[dim] - 1) / kTileSide + 1;
    for (int i = 0; i < layout.operand_count; ++i) layout.strides[i][dim] *= kTileSide;
  }
  return layout;
}

// `Middle` holds every `From` exactly, so that each value is rounded as by a direct cast.
template <class Share, class From, class Middle, class To>
__global__ void cast_kernel(const Walk walk) {
  const Share share(walk);
  if (share.is_idle()) return;
  share.template write<To>(kTarget, share.template read<From, Middle>(kSource));
}

template <class Share, class From, class Middle, class To>
void cast_with(const Walk& walk) {
  launch(cast_kernel<Share, From, Middle, To>, Share::geometry(walk), walk);
}

using PackedTypes = ElementTypes<float, Half, BFloat16, bool, uint8_t>;
using AnyIntegerTypes =
    ElementTypes<int64_t, bool, int32_t, uint8_t, int8_t, int16_t, uint16_t, uint32_t>;
template <class... Others>
using FractionsAnd = ElementTypes<float, Half, BFloat16, double, Complex<float>, Complex<double>,
                                  Complex<Half>, Float8_e4m3fn, Float8_e5m2, Float8_e4m3fnuz,
                                  Float8_e5m2fnuz, Float8_e8m0fnu, Others...>;
using AnyTypes =
    FractionsAnd<int64_t, bool, int32_t, uint8_t, int8_t, int16_t, uint16_t, uint32_t, uint64_t>;

}  // namespace

void move_words(const Walk& walk) {
  visit_word(elementSize(walk.operands[kTarget].dtype), [&]<class Word>() {
    launch(move_kernel<Word>, WordShare<Word>::geometry(walk), walk);
  });
}

void fill_words(const Walk& walk, const FillPattern& pattern) {
  visit_word(elementSize(walk.operands[kTarget].dtype), [&]<class Word>() {
    Word word;
    std::memcpy(&word, &pattern, sizeof word);
    launch(fill_kernel<Word>, WordShare<Word>::geometry(walk), walk, word);
  });
}

void transpose_words(const StridedLayout& layout, int source_dim, WalkOperand target,
                     WalkOperand source) {
  const StridedLayout tiles = tiles_of(layout, source_dim);
  const Transposition plan{
      .tiles = OffsetMap<4, int32_t>(tiles),
      .rows = static_cast<int32_t>(layout.sizes[source_dim]),
      .columns = static_cast<int32_t>(layout.sizes[0]),
      .target_row_stride = static_cast<int32_t>(layout.strides[kTarget][source_dim]),
      .source_column_stride = static_cast<int32_t>(layout.strides[kSource][0])};
  const Geometry geometry{dim3(static_cast<unsigned>(tiles.numel())), dim3(kBlockThreads)};
  visit_word(elementSize(target.dtype), [&]<class Word>() {
    launch(transpose_kernel<Word>, geometry, plan, static_cast<Word*>(target.data),
           static_cast<const Word*>(source.data));
  });
}

bool casts_in_packs(ScalarType from, ScalarType to) {
  return PackedTypes::has(from) && PackedTypes::has(to);
}

void cast_elements(const Walk& walk) {
  const ScalarType from = walk.operands[kSource].dtype;
  const ScalarType to = walk.operands[kTarget].dtype;
  if (walk.kind != WalkKind::Strided) {
    cast_with<PackedShare, PackedTypes, float, PackedTypes>(walk);
  } else if (casts_in_packs(from, to)) {
    cast_with<StridedShare<4>, PackedTypes, float, PackedTypes>(walk);
  } else if (IntegerTypes::has(from) && OrdinaryTypes::has(to)) {
    cast_with<StridedShare<4>, IntegerTypes, int64_t, OrdinaryTypes>(walk);
  } else if (FloatingTypes::has(from) && OrdinaryTypes::has(to)) {
    cast_with<StridedShare<4>, FloatingTypes, double, OrdinaryTypes>(walk);
  } else if (AnyIntegerTypes::has(from)) {
    cast_with<StridedShare<1>, AnyIntegerTypes, int64_t, AnyTypes>(walk);
  } else if (from == kUInt64) {
    cast_with<StridedShare<1>, ElementTypes<uint64_t>, uint64_t, AnyTypes>(walk);
  } else {
    cast_with<StridedShare<1>, FractionsAnd<>, Complex<double>, AnyTypes>(walk);
  }
}

}  // namespace rush::cuda_backend
