#include "runtime/plan_passes/layout_choice.h"

#include <algorithm>
#include <bit>

namespace rush {

StorageLayout preferred_layout(LayoutSet layouts, bool prefers_textures) {
  const int index =
      prefers_textures ? static_cast<int>(std::bit_width(layouts)) - 1 : std::countr_zero(layouts);
  return static_cast<StorageLayout>(index);
}

// There are so few layouts that all sets of them can be tried, in the order of preference.
LayoutChoice choose_layouts_of_value(LayoutSet offered, ArrayRef<LayoutSet> accepted,
                                     bool prefers_textures) {
  LayoutSet best = kAnyLayout;
  for (LayoutSet rank = 1; rank < kAnyLayout; ++rank) {
    const LayoutSet kept = prefers_textures ? kAnyLayout - rank : rank;
    const auto is_served = [kept](LayoutSet wanted) { return (wanted & kept) != 0; };
    if (std::popcount(kept) < std::popcount(best) && is_served(offered) &&
        std::all_of(accepted.begin(), accepted.end(), is_served)) {
      best = kept;
    }
  }
  return {preferred_layout(offered & best, prefers_textures), best};
}

}  // namespace rush
