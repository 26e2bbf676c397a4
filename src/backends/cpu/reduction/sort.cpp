#include "kernels/sort.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>

#include "backends/cpu/copy.h"
#include "backends/cpu/reduction/lines.h"
#include "backends/cpu/scratch.h"
#include "kernels/topk.h"

namespace rush::cpu {
namespace {

constexpr int64_t kGrain = 2048;

// Every dtype sorts as an int64 key. The index breaks ties, so every sort is stable.
struct Entry {
  int64_t key;
  int64_t index;

  bool operator<(const Entry& other) const {
    return key < other.key || (key == other.key && index < other.index);
  }
};

// The two zeros are equal, and NaN is the largest.
int64_t key_of_double(int64_t bits) {
  if (std::isnan(std::bit_cast<double>(bits))) return INT64_MAX;
  return bits < 0 ? -(bits & INT64_MAX) : bits;
}

// Brings the `count` smallest entries to the front, in order.
void sort_first(const Scratch<Entry>& entries, int64_t count) {
  Entry* middle = entries.begin() + count;
  // A small heap rejects most entries with one comparison.
  if (static_cast<size_t>(count) <= entries.size() / 64) {
    return std::partial_sort(entries.begin(), middle, entries.end());
  }
  std::nth_element(entries.begin(), middle, entries.end());
  std::sort(entries.begin(), middle);
}

// The operands are the input, the values and the indices.
void sort_line(const Lines& lines, const Odometer& line, const Scratch<Entry>& entries,
               int64_t count, bool descending) {
  const auto element = [&](size_t operand, int64_t index) {
    return lines.operands[operand].at(line.offset(operand) + index * lines.along.strides[operand]);
  };
  const ScalarType dtype = lines.operands[0].dtype;
  const bool is_real = isFloatingType(dtype);
  const Scratch<std::byte> wide(entries.size() * sizeof(int64_t));
  const TileSize size{1, lines.along.size};
  copy_tile({element(0, 0), dtype, 0, lines.along.strides[0]},
            Tile::packed(wide.data(), is_real ? kDouble : kLong, size), size);
  for (int64_t i = 0; i < size.columns; ++i) {
    int64_t key = 0;
    std::memcpy(&key, &wide[i * sizeof key], sizeof key);
    if (is_real) key = key_of_double(key);
    entries[i] = {descending ? ~key : key, i};
  }
  sort_first(entries, count);
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(element(1, i), element(0, entries[i].index), elementSize(dtype));
    std::memcpy(element(2, i), &entries[i].index, sizeof(int64_t));
  }
}

// Keeps as many elements of each line as `values` has room for.
void sort(const TensorBase& self, std::optional<bool> /*stable*/, int64_t dim, bool descending,
          const TensorBase& values, const TensorBase& indices) {
  if (values.numel() == 0) return;
  const Lines lines({&self, &values, &indices}, dim);
  const int64_t count = values.dim() == 0 ? 1 : values.size(dim);
  parallel_for(0, lines.starts.steps(), kGrain / lines.along.size + 1,
               [&](int64_t begin, int64_t end) {
                 const Scratch<Entry> entries(lines.along.size);
                 Odometer line(lines.starts, begin);
                 for (int64_t i = begin; i < end; ++i, line.advance())
                   sort_line(lines, line, entries, count, descending);
               });
}

void topk(const TensorBase& self, int64_t /*k*/, int64_t dim, bool largest, bool /*sorted*/,
          const TensorBase& values, const TensorBase& indices) {
  sort(self, std::nullopt, dim, /*descending=*/largest, values, indices);
}

}  // namespace

void register_sort_kernels() {
  kernels::sort_stable.set(kCPU, sort);
  kernels::topk.set(kCPU, topk);
}

}  // namespace rush::cpu
