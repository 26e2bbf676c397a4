#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/row_reader.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/_embedding_bag.h"
#include "ops/embedding_bag/bag_mode.h"

namespace rush::cpu {
namespace {

// Rows lie far apart in a table that outgrows the caches, so each is asked for this many ahead.
constexpr int64_t kPrefetchDistance = 8;

struct Bags {
  const TensorBase& weight;
  IntArrayRef indices;
  IntArrayRef offsets;
  const void* factors;  // One for each index, in the dtype of the arithmetic; or null.
  BagMode mode;
  int64_t padding_row;
  const TensorBase& result;
  int64_t* sizes;
  int64_t* winners;  // For `Max`, the row that each element of the result comes from.

  int64_t end_of(int64_t bag) const {
    return bag + 1 < std::ssize(offsets) ? offsets[bag + 1] : std::ssize(indices);
  }
};

void check_bounds(const Bags& bags) {
  const IntArrayRef offsets = bags.offsets;
  if (!offsets.empty()) {
    check(offsets.front() == 0, "the first offset must be 0, but is {}", offsets.front());
    check(std::is_sorted(offsets.begin(), offsets.end()), "offsets must not decrease");
    check(offsets.back() <= std::ssize(bags.indices),
          "the last offset is {}, but there are only {} indices", offsets.back(),
          bags.indices.size());
  }
  const int64_t rows = bags.weight.size(0);
  for (const int64_t index : bags.indices) {
    check(index >= 0 && index < rows, "index {} is out of range for a weight of {} rows", index,
          rows);
  }
}

// Returns how many rows the bag has.
template <class T>
int64_t combine_bag(const Bags& bags, int64_t bag, const RowReader<T>& reader,
                    T* __restrict total) {
  const int64_t width = bags.weight.size(1);
  const auto* factors = static_cast<const T*>(bags.factors);
  std::fill_n(total, width, 0);
  int64_t count = 0;
  for (int64_t at = bags.offsets[bag], end = bags.end_of(bag); at < end; ++at) {
    if (at + kPrefetchDistance < std::ssize(bags.indices)) {
      reader.prefetch(bags.indices[at + kPrefetchDistance]);
    }
    const int64_t index = bags.indices[at];
    if (index == bags.padding_row) continue;
    const T* row = reader.read(index);
    if (bags.mode == BagMode::Max) {
      int64_t* winners = bags.winners + bag * width;
      for (int64_t i = 0; i < width; ++i) {
        const bool wins = count == 0 || row[i] > total[i];
        total[i] = wins ? row[i] : total[i];
        winners[i] = wins ? index : winners[i];
      }
    } else {
      const T factor = factors != nullptr ? factors[at] : 1;
      for (int64_t i = 0; i < width; ++i) total[i] += factor * row[i];
    }
    ++count;
  }
  if (bags.mode == BagMode::Mean && count > 0) {
    for (int64_t i = 0; i < width; ++i) total[i] /= static_cast<T>(count);
  }
  return count;
}

template <class T>
void combine_bags(const Bags& bags) {
  const TensorBase& result = bags.result;
  const int64_t count = result.size(0);
  const int64_t width = result.size(1);
  const int64_t usual_size = 1 + std::ssize(bags.indices) / std::max<int64_t>(count, 1);
  parallel_for(0, count, grain_for(usual_size * width), [&](int64_t first, int64_t end) {
    const RowReader<T> reader(RowTable::of(bags.weight));
    const Scratch<T> total(width);
    for (int64_t bag = first; bag < end; ++bag) {
      const int64_t size = combine_bag(bags, bag, reader, total.data());
      // A sum's backward pass needs no sizes, and PyTorch gives zeros.
      bags.sizes[bag] = bags.mode == BagMode::Sum ? 0 : size;
      if (bags.mode != BagMode::Max) bags.winners[bag] = bags.sizes[bag];
      if (width == 0) continue;
      convert_row(total.data(), dtype_of<T>(),
                  static_cast<std::byte*>(result.data_ptr()) + bag * width * result.element_size(),
                  result.dtype(), width);
    }
  });
}

void list_bags(const Bags& bags, const TensorBase& offset2bag) {
  if (offset2bag.numel() == 0) return;
  const StagedOutput staged(offset2bag, kLong);
  int64_t* list = staged.data<int64_t>();
  std::fill_n(list, offset2bag.numel(), -1);
  for (int64_t bag = 0; bag < bags.result.size(0); ++bag) {
    std::fill(list + bags.offsets[bag], list + bags.end_of(bag), bag);
  }
  staged.commit();
}

void embedding_bag(const TensorBase& weight, const TensorBase& indices, const TensorBase& offsets,
                   bool /*scale_grad_by_freq*/, int64_t mode, bool /*sparse*/,
                   const TensorBase& per_sample_weights, bool /*include_last_offset*/,
                   int64_t padding_idx, const TensorBase& result, const TensorBase& offset2bag,
                   const TensorBase& bag_size, const TensorBase& max_indices) {
  const StagedInput rows(indices, kLong);
  const StagedInput starts(offsets, kLong);
  const StagedInput factors(per_sample_weights, compute_dtype(weight.dtype()));
  const StagedOutput sizes(bag_size, kLong);
  const StagedOutput winners(max_indices, kLong);
  const Bags bags{.weight = weight,
                  .indices = IntArrayRef(rows.data<int64_t>(), indices.numel()),
                  .offsets = IntArrayRef(starts.data<int64_t>(), offsets.numel()),
                  .factors = factors.data<void>(),
                  .mode = BagMode{mode},
                  .padding_row = padding_idx,
                  .result = result,
                  .sizes = sizes.data<int64_t>(),
                  .winners = winners.data<int64_t>()};
  check_bounds(bags);
  std::fill_n(bags.winners, max_indices.numel(), 0);
  (weight.dtype() == kDouble ? combine_bags<double> : combine_bags<float>)(bags);
  list_bags(bags, offset2bag);
  sizes.commit();
  winners.commit();
}

}  // namespace

void register_embedding_bag_kernels() { kernels::_embedding_bag.set(kCPU, embedding_bag); }

}  // namespace rush::cpu
