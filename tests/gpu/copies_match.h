#pragma once

#include <rushlight/ops/zeros.h>

#include "gpu/matches_cpu.h"

namespace rush::testing {

using Layout = Tensor (*)(const Tensor&);

// Each takes a [6, 10] tensor, and gives a view of sizes [3, 5] or one that broadcasts to them.
inline const Layout kTargetLayouts[] = {
    [](const Tensor& all) { return all.flatten().narrow(0, 1, 15).view({3, 5}); },
    [](const Tensor& all) { return all.flatten().narrow(0, 0, 15).view({5, 3}).t(); },
    [](const Tensor& all) { return all.slice(0, 0, 6, 2).slice(1, 1, 10, 2); },
};
inline const Layout kBroadcastLayouts[] = {
    [](const Tensor& all) { return all[2].narrow(0, 0, 5); },
    [](const Tensor& all) { return all[1].narrow(0, 0, 3).unsqueeze(1).expand({3, 5}); },
    [](const Tensor& all) { return all[4][4]; },
};

inline void expect_copies_match(Device to, Device from) {
  std::vector<Layout> sources(std::begin(kTargetLayouts), std::end(kTargetLayouts));
  sources.insert(sources.end(), std::begin(kBroadcastLayouts), std::end(kBroadcastLayouts));
  const Tensor values = random_tensor({6, 10});
  for (const Layout target_layout : kTargetLayouts) {
    for (const Layout source_layout : sources) {
      for (const ScalarType dtype : {kFloat, kHalf, kLong}) {
        const Tensor expected = zeros({6, 10}, dtype);
        const Tensor actual = expected.to(to, dtype, false, /*copy=*/true);
        target_layout(expected).copy_(source_layout(values));
        target_layout(actual).copy_(source_layout(values.to(from)));
        EXPECT_TRUE(is_close(actual, expected, kExactly));
      }
    }
  }
}

}  // namespace rush::testing
