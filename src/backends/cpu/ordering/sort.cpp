#include "kernels/sort.h"

#include <algorithm>
#include <array>
#include <optional>

#include "backends/cpu/ordering/picks.h"
#include "kernels/topk.h"

namespace rush::cpu {
namespace {

// From this length, counting digits beats comparing.
constexpr int64_t kRadixLength = 64;
// A heap serves for at most this share of a line, as in PyTorch.
constexpr int64_t kHeapShare = 64;
constexpr int64_t kScreenedRun = 16;

// A pass for each byte in which the keys differ, from the lowest. It returns the sorted array.
const Entry* radix_sort(Entry* from, Entry* to, size_t count) {
  uint64_t differing = 0;
  for (size_t i = 0; i < count; ++i) differing |= from[i].key ^ from[0].key;
  for (int shift = 0; shift < 64; shift += 8) {
    if ((differing >> shift & 0xFF) == 0) continue;
    const auto digit = [shift](const Entry& entry) {
      return (entry.key ^ INT64_MIN) >> shift & 0xFF;
    };
    std::array<size_t, 256> places{};
    for (size_t i = 0; i < count; ++i) ++places[digit(from[i])];
    size_t place = 0;
    for (size_t& entries : places) place += std::exchange(entries, place);
    for (size_t i = 0; i < count; ++i) to[places[digit(from[i])]++] = from[i];
    std::swap(from, to);
  }
  return from;
}

void sort_stably(const Line& line, bool descending) {
  const Entries entries(line, descending);
  if (line.length >= kRadixLength) {
    const Scratch<Entry> spare(entries.size());
    return pick_entries(line, radix_sort(entries.data(), spare.data(), entries.size()));
  }
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return a.key < b.key || (a.key == b.key && a.index < b.index);
  });
  pick_entries(line, entries.data());
}

// False only if no element of the run beats `worst`. Most runs end here. The loop vectorises, if
// it is not unrolled first.
template <bool kLargest, class T>
bool may_beat(const T* run, T worst) {
  int beaten = 0;
#pragma GCC unroll 1
  for (int64_t i = 0; i < kScreenedRun; ++i) {
    beaten += (kLargest ? run[i] <= worst : run[i] >= worst) ? 1 : 0;
  }
  return beaten != kScreenedRun;
}

// The heap has the worst of the best so far on top, and a spare entry at its end.
template <class T>
void select_by_heap(const T* elements, const Line& line, bool largest) {
  const auto entry = [&](int64_t i) { return Entry{key_of(elements[i]) ^ (largest ? -1 : 0), i}; };
  const Scratch<Entry> heap(line.pick_count + 1);
  Entry* spare = heap.end() - 1;
  for (int64_t i = 0; i < line.pick_count; ++i) heap[i] = entry(i);
  std::make_heap(heap.begin(), spare, ByKey());
  for (int64_t start = line.pick_count; start < line.length; start += kScreenedRun) {
    if (start + kScreenedRun <= line.length) {
      const T* run = elements + start;
      const T worst = elements[heap[0].index];
      if (!(largest ? may_beat<true>(run, worst) : may_beat<false>(run, worst))) continue;
    }
    for (int64_t i = start; i < std::min(start + kScreenedRun, line.length); ++i) {
      *spare = entry(i);
      if (spare->key < heap[0].key) std::pop_heap(heap.begin(), heap.end(), ByKey());
    }
  }
  std::sort_heap(heap.begin(), spare, ByKey());
  pick_entries(line, heap.data());
}

void select_by_partition(const Line& line, bool largest, bool sorted) {
  const Entries entries(line, largest);
  Entry* last = entries.begin() + line.pick_count - 1;
  std::nth_element(entries.begin(), last, entries.end(), ByKey());
  if (sorted) std::sort(entries.begin(), last, ByKey());
  pick_entries(line, entries.data());
}

void sort(const TensorBase& self, std::optional<bool> /*stable*/, int64_t dim, bool descending,
          const TensorBase& values, const TensorBase& indices) {
  pick_from_lines(self, dim, values, indices,
                  [&](const Line& line) { sort_stably(line, descending); });
}

void topk(const TensorBase& self, int64_t /*k*/, int64_t dim, bool largest, bool sorted,
          const TensorBase& values, const TensorBase& indices) {
  pick_from_lines(self, dim, values, indices, [&](const Line& line) {
    if (line.pick_count > line.length / kHeapShare) {
      return select_by_partition(line, largest, sorted);
    }
    line.visit([&](const auto* elements) { select_by_heap(elements, line, largest); });
  });
}

}  // namespace

void register_sort_kernels() {
  kernels::sort_stable.set(kCPU, sort);
  kernels::topk.set(kCPU, topk);
}

}  // namespace rush::cpu
