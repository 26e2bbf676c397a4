// Elements that are picked by their rank in a line, or in the part of it so far.

#include <algorithm>

#include "backends/cpu/ordering/picks.h"
#include "kernels/cummax.h"
#include "kernels/cummin.h"
#include "kernels/kthvalue.h"
#include "kernels/median.h"
#include "kernels/mode.h"
#include "kernels/nanmedian.h"

namespace rush::cpu {
namespace {

void kthvalue(const TensorBase& self, int64_t k, int64_t dim, bool /*keepdim*/,
              const TensorBase& values, const TensorBase& indices) {
  pick_from_lines(self, dim, values, indices, [k](const Line& line) {
    const Entries entries(line);
    std::nth_element(entries.begin(), &entries[k - 1], entries.end(), ByKey());
    pick_entries(line, &entries[k - 1]);
  });
}

// Of values that are equally frequent, the smallest.
void mode(const TensorBase& self, int64_t dim, bool /*keepdim*/, const TensorBase& values,
          const TensorBase& indices) {
  pick_from_lines(self, dim, values, indices, [](const Line& line) {
    const Entries entries(line);
    std::sort(entries.begin(), entries.end(), ByKey());
    line.visit([&](const auto* elements) {
      int64_t longest = 0;
      for (int64_t i = 0, run = 0; i < line.length; ++i) {
        run = i > 0 && elements[entries[i].index] == elements[entries[i - 1].index] ? run + 1 : 1;
        if (run > std::exchange(longest, std::max(longest, run))) pick_entries(line, &entries[i]);
      }
    });
  });
}

// The lower middle of the numbers, where equal ones count in the order of their indices.
void pick_median(const Line& line, bool skips_nan) {
  const Entries entries(line);
  const int64_t nan_key = line.dtype == kFloat ? key_of(NAN) : key_of(double{NAN});
  const auto is_nan = [nan_key, is_real = line.dtype != kLong](const Entry& entry) {
    return is_real && entry.key == nan_key;
  };
  const int64_t numbers = line.length - std::ranges::count_if(entries, is_nan);
  if (numbers < line.length && !skips_nan) {
    return pick_entries(line, std::ranges::find_if(entries, is_nan));
  }
  Entry* middle = &entries[std::max<int64_t>(numbers - 1, 0) / 2];
  std::nth_element(entries.begin(), middle, entries.end(), [&](const Entry& a, const Entry& b) {
    return a.key < b.key || (a.key == b.key && a.index < b.index && !is_nan(a));
  });
  pick_entries(line, middle);
}

template <bool kSkipsNan>
void median(const TensorBase& self, int64_t dim, bool /*keepdim*/, const TensorBase& values,
            const TensorBase& indices) {
  pick_from_lines(self, dim, values, indices,
                  [](const Line& line) { pick_median(line, kSkipsNan); });
}

// The latest of equal elements wins, and a NaN beats every number.
template <bool kLargest>
void running_extreme(const TensorBase& self, int64_t dim, const TensorBase& values,
                     const TensorBase& indices) {
  pick_from_lines(self, dim, values, indices, [](const Line& line) {
    line.visit([picks = line.picks, length = line.length](const auto* elements) {
      auto best = elements[0];
      for (int64_t i = 0, index = 0; i < length; ++i) {
        const auto x = elements[i];
        if ((kLargest ? x >= best : x <= best) || std::isnan(x)) {
          best = x;
          index = i;
        }
        picks[i] = index;
      }
    });
  });
}

}  // namespace

void register_rank_kernels() {
  kernels::kthvalue.set(kCPU, kthvalue);
  kernels::mode.set(kCPU, mode);
  kernels::median_dim.set(kCPU, median<false>);
  kernels::nanmedian_dim.set(kCPU, median<true>);
  kernels::cummax.set(kCPU, running_extreme<true>);
  kernels::cummin.set(kCPU, running_extreme<false>);
}

}  // namespace rush::cpu
