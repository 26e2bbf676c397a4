#include "backends/cpu/copy.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/cast.h"
#include "backends/cpu/cast_in_steps.h"
#include "core/dtype_set.h"
#include "core/visit_dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/copy.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/target.h"
#include "backends/cpu/vector_memory-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

// Between float32 and a half type, in either direction.
void convert_half_row(const void* source, ScalarType from, void* target, ScalarType to,
                      size_t count) {
  if (from == kHalf) {
    convert_floats(static_cast<const Half*>(source), static_cast<float*>(target), count);
  } else if (from == kBFloat16) {
    convert_floats(static_cast<const BFloat16*>(source), static_cast<float*>(target), count);
  } else if (to == kHalf) {
    convert_floats(static_cast<const float*>(source), static_cast<Half*>(target), count);
  } else {
    convert_floats(static_cast<const float*>(source), static_cast<BFloat16*>(target), count);
  }
}

// Elements move as unsigned words of their size, through memcpy or vectors, which may alias.
template <class Word>
HWY_INLINE void move_row(const Word* source, int64_t source_stride, Word* target,
                         int64_t target_stride, int64_t count) {
  HWY_UNROLL(4)
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(target + i * target_stride, source + i * source_stride, sizeof(Word));
  }
}

template <class Word>
HWY_INLINE void fill_row(const Word* source, Word* target, size_t count) {
  const hn::ScalableTag<Word> d;
  Word word;
  std::memcpy(&word, source, sizeof word);
  const auto words = hn::Set(d, word);
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) hn::StoreU(words, d, target + i);
  if (i < count) store_partial(words, d, target + i, count - i);
}

// With its strides known, the loop vectorises.
template <class Word>
HWY_INLINE void reverse_row(const Word* HWY_RESTRICT source, Word* HWY_RESTRICT target,
                            int64_t count) {
  for (int64_t i = 0; i < count; ++i) std::memcpy(target + i, source - i, sizeof(Word));
}

// A square of 16 bytes a side. Each round interleaves its upper half of rows with the lower.
template <class Word>
HWY_INLINE void transpose_square(const Word* source, int64_t source_stride, Word* target,
                                 int64_t target_stride) {
  constexpr int kSide = 16 / sizeof(Word);
  const hn::FixedTag<Word, kSide> d;
  hn::Vec<decltype(d)> rows[kSide];
  for (int i = 0; i < kSide; ++i) rows[i] = hn::LoadU(d, source + i * source_stride);
  for (int round = 1; round < kSide; round *= 2) {
    hn::Vec<decltype(d)> mixed[kSide];
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + kSide / 2]);
    }
    for (int i = 0; i < kSide; ++i) rows[i] = mixed[i];
  }
  for (int i = 0; i < kSide; ++i) hn::StoreU(rows[i], d, target + i * target_stride);
}

// Both sizes are at least a square's side. The last squares overlap their neighbours.
template <class Word>
void transpose(const Word* source, int64_t source_stride, Word* target, int64_t target_stride,
               TileSize size) {
  constexpr int64_t kSide = 16 / sizeof(Word);
  for (int64_t r = 0; r < size.rows; r += kSide) {
    const int64_t row = std::min(r, size.rows - kSide);
    for (int64_t c = 0; c < size.columns; c += kSide) {
      const int64_t column = std::min(c, size.columns - kSide);
      transpose_square(source + column * source_stride + row, source_stride,
                       target + row * target_stride + column, target_stride);
    }
  }
}

template <class Word>
void move_words(const Tile source, const Tile target, const TileSize size) {
  const auto* from = reinterpret_cast<const Word*>(source.data);
  auto* to = reinterpret_cast<Word*>(target.data);
  const bool wide = size.columns * sizeof(Word) >= 16;
  const bool tall = size.rows * sizeof(Word) >= 16;
  if (target.column_stride == 1 && source.column_stride == 1 && wide) {
    for (int64_t row = 0; row < size.rows; ++row) {
      std::memmove(to + row * target.row_stride, from + row * source.row_stride,
                   size.columns * sizeof(Word));
    }
  } else if (target.column_stride == 1 && source.column_stride == 0 && wide) {
    for (int64_t row = 0; row < size.rows; ++row) {
      fill_row(from + row * source.row_stride, to + row * target.row_stride, size.columns);
    }
  } else if (target.column_stride == 1 && source.column_stride == -1 && wide) {
    for (int64_t row = 0; row < size.rows; ++row) {
      reverse_row(from + row * source.row_stride, to + row * target.row_stride, size.columns);
    }
  } else if (target.column_stride == 1 && source.row_stride == 1 && wide && tall) {
    transpose(from, source.column_stride, to, target.row_stride, size);
  } else if (target.row_stride == 1 && source.column_stride == 1 && wide && tall) {
    transpose(from, source.row_stride, to, target.column_stride, {size.columns, size.rows});
  } else if (size.rows > size.columns) {
    for (int64_t column = 0; column < size.columns; ++column) {
      move_row(from + column * source.column_stride, source.row_stride,
               to + column * target.column_stride, target.row_stride, size.rows);
    }
  } else {
    for (int64_t row = 0; row < size.rows; ++row) {
      move_row(from + row * source.row_stride, source.column_stride, to + row * target.row_stride,
               target.column_stride, size.columns);
    }
  }
}

// Elements of 16 bytes.
void move_word_pairs(const Tile& source, const Tile& target, TileSize size) {
  for (int64_t row = 0; row < size.rows; ++row) {
    move_row(reinterpret_cast<const Complex<double>*>(source.data) + row * source.row_stride,
             source.column_stride,
             reinterpret_cast<Complex<double>*>(target.data) + row * target.row_stride,
             target.column_stride, size.columns);
  }
}

// Between tiles of one dtype.
void move_tile(const Tile& source, const Tile& target, TileSize size) {
  switch (elementSize(source.dtype)) {
    case 1:
      return move_words<uint8_t>(source, target, size);
    case 2:
      return move_words<uint16_t>(source, target, size);
    case 4:
      return move_words<uint32_t>(source, target, size);
    case 8:
      return move_words<uint64_t>(source, target, size);
    default:
      return move_word_pairs(source, target, size);
  }
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {
namespace {

// A transposed tile of float32 and its target fill half of a 32 kB L1 cache.
constexpr int64_t kTileElements = 2048;
constexpr int64_t kGrain = 32768;

void move_tile(const Tile& source, const Tile& target, TileSize size) {
  static const auto move = RUSH_FOR_THIS_CPU(move_tile);
  move(source, target, size);
}

std::byte* row_of(const Tile& tile, int64_t row) {
  return tile.data + row * tile.row_stride * static_cast<int64_t>(elementSize(tile.dtype));
}

Tile one_row(const void* data, ScalarType dtype, int64_t stride) {
  return {static_cast<std::byte*>(const_cast<void*>(data)), dtype, 0, stride};
}

void cast_tile(const Tile& source, const Tile& target, TileSize size) {
  const bool half_and_float = (source.dtype == kFloat && isReducedFloatingType(target.dtype)) ||
                              (target.dtype == kFloat && isReducedFloatingType(source.dtype));
  if (half_and_float && source.column_stride == 1 && target.column_stride == 1) {
    static const auto convert = RUSH_FOR_THIS_CPU(convert_half_row);
    for (int64_t row = 0; row < size.rows; ++row) {
      convert(row_of(source, row), source.dtype, row_of(target, row), target.dtype, size.columns);
    }
    return;
  }
  if (!is_ordinary(source.dtype) || !is_ordinary(target.dtype)) {
    for (int64_t row = 0; row < size.rows; ++row) {
      cast_in_steps({row_of(source, row), source.dtype, source.column_stride},
                    {row_of(target, row), target.dtype, target.column_stride}, size.columns);
    }
    return;
  }
  const CastLoop cast = cast_loop(source.dtype, target.dtype);
  for (int64_t row = 0; row < size.rows; ++row) {
    if (source.column_stride == 0 && size.columns > 1) {
      int64_t element = 0;
      cast(row_of(source, row), 0, &element, 0, 1);
      move_tile(one_row(&element, target.dtype, 0),
                one_row(row_of(target, row), target.dtype, target.column_stride),
                {1, size.columns});
    } else {
      cast(row_of(source, row), source.column_stride, row_of(target, row), target.column_stride,
           size.columns);
    }
  }
}

bool is_one_run(const Tile& tile, TileSize size) {
  return tile.row_stride == tile.column_stride * size.columns;
}

}  // namespace

void copy_tile(const Tile& source, const Tile& target, TileSize size) {
  if (is_one_run(source, size) && is_one_run(target, size)) size = {1, size.elements()};
  if (source.dtype == target.dtype) {
    move_tile(source, target, size);
  } else {
    cast_tile(source, target, size);
  }
}

void copy_elements(const StridedView& source, const StridedView& target) {
  const StridedView operands[] = {target, source};
  const StridedIterator iterator(operands, {kTileElements, kTileElements});
  iterator.run(kGrain, [](StridedIterator::Cursor& cursor) {
    for (; !cursor.done(); cursor.advance()) {
      copy_tile(cursor.tile(1), cursor.tile(0), cursor.size());
    }
  });
}

void fill_elements(const StridedView& target, const Scalar& value) {
  visit_any_dtype(target.dtype, [&]<class T>() {
    const T element = value.to<T>();
    copy_elements({&element, target.dtype, {}, {}}, target);
  });
}

void convert_row(const void* source, ScalarType from, void* target, ScalarType to, int64_t count) {
  copy_tile(one_row(source, from, 1), one_row(target, to, 1), {1, count});
}

void gather_floats(const void* source, ScalarType dtype, int64_t stride, float* target,
                   int64_t count) {
  copy_tile(one_row(source, dtype, stride), one_row(target, kFloat, 1), {1, count});
}

void scatter_floats(const float* source, void* target, ScalarType dtype, int64_t stride,
                    int64_t count) {
  copy_tile(one_row(source, kFloat, 1), one_row(target, dtype, stride), {1, count});
}

}  // namespace rush::cpu
#endif
