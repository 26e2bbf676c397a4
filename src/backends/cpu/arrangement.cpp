#include <algorithm>
#include <cstring>

#include "backends/cpu/copy.h"
#include "backends/cpu/scratch.h"
#include "core/check.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_combination_positions.h"
#include "kernels/_repeat_positions.h"
#include "kernels/cat.h"
#include "kernels/flip.h"
#include "kernels/tril.h"
#include "kernels/triu.h"
#include "ops/arrangement/combinations.h"

namespace rush::cpu {
namespace {

constexpr int64_t kGrain = 32768;
// For fewer elements, a call to memcpy costs more than a strided copy.
constexpr int64_t kShortestPiece = 4;

// Each row of `out` is a row of each input in turn. One pass writes them all, in memory order.
void join_rows(ArrayRef<TensorBase> tensors, int64_t row_length, const TensorBase& out) {
  const int64_t rows = out.numel() / row_length;
  struct Piece {
    const std::byte* data;
    size_t bytes;
  };
  const Scratch<Piece> pieces(tensors.size());
  Piece* last = pieces.data();
  for (const TensorBase& tensor : tensors) {
    if (tensor.numel() != 0) *last++ = {StridedView(tensor).data, tensor.nbytes() / rows};
  }
  parallel_for(0, rows, kGrain / row_length, [&](int64_t begin, int64_t end) {
    std::byte* target = StridedView(out).at(begin * row_length);
    for (int64_t row = begin; row < end; ++row) {
      for (const Piece piece : ArrayRef<Piece>(pieces.data(), last)) {
        std::memcpy(target, piece.data + row * piece.bytes, piece.bytes);
        target += piece.bytes;
      }
    }
  });
}

void cat(ArrayRef<TensorBase> tensors, int64_t dim, const TensorBase& out) {
  if (out.numel() == 0) return;
  const int64_t row_length = out.size(dim) * out.stride(dim);
  const DimVector order = dim_order_of(out.suggest_memory_format(), out.dim());
  const auto has_rows = [&](const TensorBase& tensor) {
    if (tensor.numel() == 0) return true;
    return tensor.dtype() == out.dtype() && tensor.size(dim) * out.stride(dim) >= kShortestPiece &&
           is_dense_in_order(tensor.sizes(), tensor.strides(), order);
  };
  if (row_length <= kGrain && has_rows(out) && std::ranges::all_of(tensors, has_rows)) {
    return join_rows(tensors, row_length, out);
  }

  StridedView piece(out);
  for (const TensorBase& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    piece.sizes = tensor.sizes();
    copy_elements(tensor, piece);
    piece.data = piece.at(tensor.size(dim) * out.stride(dim));
  }
}

void flip(const TensorBase& self, IntArrayRef dims, const TensorBase& out) {
  if (out.numel() == 0) return;
  StridedView backwards(self);
  DimVector strides(self.strides());
  for (const int64_t dim : self.dim() > 0 ? wrap_dims(dims, self.dim()) : DimVector()) {
    backwards.data = backwards.at((self.size(dim) - 1) * strides[dim]);
    strides[dim] = -strides[dim];
  }
  backwards.strides = strides;
  copy_elements(backwards, out);
}

template <bool kLower>
void keep_triangle(const TensorBase& self, int64_t diagonal, const TensorBase& out) {
  if (out.numel() == 0) return;
  copy_elements(self, out);
  const int64_t rows = out.size(-2);
  const int64_t columns = out.size(-1);
  const int64_t shift = std::clamp(diagonal, -rows - 1, columns) + (kLower ? 1 : 0);
  const StridedView elements(out);
  parallel_for(0, out.numel() / columns, kGrain / columns + 1, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t edge = std::clamp<int64_t>(row % rows + shift, 0, columns);
      std::memset(elements.at(row * columns + (kLower ? edge : 0)), 0,
                  (kLower ? columns - edge : edge) * out.itemsize());
    }
  });
}

template <class Index>
void write_positions(const TensorBase& repeats, const TensorBase& out) {
  const Index* counts = repeats.data_ptr<Index>();
  int64_t written = 0;
  for (int64_t position = 0; position < repeats.numel(); ++position) {
    const int64_t count = counts[position * repeats.stride(0)];
    check(count >= 0, "repeats must not be negative, but got {}", count);
    check(count <= out.numel() - written, "output_size is {}, but the repeats make more",
          out.numel());
    std::fill_n(out.data_ptr<Index>() + written, count, static_cast<Index>(position));
    written += count;
  }
  check(written == out.numel(), "output_size is {}, but the repeats make {}", out.numel(), written);
}

void repeat_positions(const TensorBase& repeats, int64_t /*total*/, const TensorBase& out) {
  (repeats.dtype() == kLong ? write_positions<int64_t> : write_positions<int32_t>)(repeats, out);
}

// Each row follows from the one before: the last position that can grow does, and those after it
// become as small as they may.
void combination_positions(const TensorBase& self, int64_t r, bool with_replacement,
                           const TensorBase& out) {
  if (out.numel() == 0) return;
  list_combinations(self.numel(), r, with_replacement,
                    std::span(out.data_ptr<int64_t>(), out.numel()));
}

}  // namespace

void register_arrangement_kernels() {
  kernels::cat.set(kCPU, cat);
  declare_freedoms(kernels::cat, kCPU, {.takes_strides = any_strides});
  kernels::flip.set(kCPU, flip);
  kernels::tril.set(kCPU, keep_triangle<true>);
  kernels::triu.set(kCPU, keep_triangle<false>);
  kernels::_repeat_positions.set(kCPU, repeat_positions);
  kernels::_combination_positions.set(kCPU, combination_positions);
}

}  // namespace rush::cpu
