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
// From this length, counting digits beats comparing.
constexpr size_t kRadixLength = 256;

// Every dtype sorts as an int64 key.
struct Entry {
  int64_t key;
  int64_t index;
};

using Entries = Scratch<Entry>;
// Brings the `count` smallest entries to the front.
using Arrangement = void (*)(const Entries& entries, int64_t count);

// The two zeros are equal, and NaN is the largest.
int64_t key_of_double(int64_t bits) {
  if (std::isnan(std::bit_cast<double>(bits))) return INT64_MAX;
  return bits < 0 ? -(bits & INT64_MAX) : bits;
}

// A pass for each byte in which the keys differ, from the lowest.
void radix_sort(const Entries& entries) {
  uint64_t differing = 0;
  for (const Entry& entry : entries) differing |= entry.key ^ entries[0].key;
  const Entries spare(entries.size());
  Entry* from = entries.data();
  Entry* to = spare.data();
  for (int shift = 0; shift < 64; shift += 8) {
    if ((differing >> shift & 0xFF) == 0) continue;
    const auto digit = [shift](const Entry& entry) {
      return (entry.key ^ INT64_MIN) >> shift & 0xFF;
    };
    size_t places[256] = {};
    for (size_t i = 0; i < entries.size(); ++i) ++places[digit(from[i])];
    size_t place = 0;
    for (size_t& count : places) place += std::exchange(count, place);
    for (size_t i = 0; i < entries.size(); ++i) to[places[digit(from[i])]++] = from[i];
    std::swap(from, to);
  }
  if (from != entries.data()) std::copy_n(from, entries.size(), entries.data());
}

void sort_stably(const Entries& entries, int64_t /*count*/) {
  if (entries.size() >= kRadixLength) return radix_sort(entries);
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return a.key < b.key || (a.key == b.key && a.index < b.index);
  });
}

// Nothing is promised of equal elements. These are the standard algorithms that PyTorch picks, so
// with the same C++ library the two agree.
template <bool kSorted>
void select_smallest(const Entries& entries, int64_t count) {
  const auto by_key = [](const Entry& a, const Entry& b) { return a.key < b.key; };
  Entry* last = entries.begin() + count - 1;
  if (static_cast<size_t>(count) <= entries.size() / 64) {
    return std::partial_sort(entries.begin(), last + 1, entries.end(), by_key);
  }
  std::nth_element(entries.begin(), last, entries.end(), by_key);
  if (kSorted) std::sort(entries.begin(), last, by_key);
}

struct Order {
  Arrangement arrange;
  bool descending;
  int64_t count;
};

// The operands are the input, the values and the indices.
void sort_line(const Lines& lines, const Odometer& line, const Entries& entries,
               const Order& order) {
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
    entries[i] = {order.descending ? ~key : key, i};
  }
  order.arrange(entries, order.count);
  for (int64_t i = 0; i < order.count; ++i) {
    std::memcpy(element(1, i), element(0, entries[i].index), elementSize(dtype));
    std::memcpy(element(2, i), &entries[i].index, sizeof(int64_t));
  }
}

void sort_lines(const Lines& lines, const Order& order) {
  const int64_t grain = kGrain / lines.along.size + 1;
  parallel_for(0, lines.starts.steps(), grain, [&](int64_t begin, int64_t end) {
    const Entries entries(lines.along.size);
    Odometer line(lines.starts, begin);
    for (int64_t i = begin; i < end; ++i, line.advance()) sort_line(lines, line, entries, order);
  });
}

void sort(const TensorBase& self, std::optional<bool> /*stable*/, int64_t dim, bool descending,
          const TensorBase& values, const TensorBase& indices) {
  if (values.numel() == 0) return;
  const Lines lines({&self, &values, &indices}, dim);
  sort_lines(lines, {sort_stably, descending, lines.along.size});
}

void topk(const TensorBase& self, int64_t k, int64_t dim, bool largest, bool sorted,
          const TensorBase& values, const TensorBase& indices) {
  if (values.numel() == 0) return;
  // A 0-d result has its one element even if k is 0.
  sort_lines(
      Lines({&self, &values, &indices}, dim),
      {sorted ? select_smallest<true> : select_smallest<false>, largest, std::max<int64_t>(k, 1)});
}

}  // namespace

void register_sort_kernels() {
  kernels::sort_stable.set(kCPU, sort);
  kernels::topk.set(kCPU, topk);
}

}  // namespace rush::cpu
