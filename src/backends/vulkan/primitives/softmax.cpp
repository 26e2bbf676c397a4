#include "backends/vulkan/primitives/softmax.h"

#include "backends/vulkan/runtime/api.h"
#include "backends/vulkan/runtime/dispatch.h"

namespace rush::vulkan_backend {

void Softmax::run() const {
  const int64_t quads = divided_up<int64_t>(scores.size(-1), 4);
  const int32_t team = team_size(scores.selected(-1, 0).numel(), quads);
  Dispatch("softmax", arithmetic_of(scores.dtype))
      .reads(scores, 1, 0)
      .reads(mask.expanded(scores.sizes), 1, 0)
      .reads(last_column)
      .writes(statistics, 1)
      .writes(result, 1, 0)
      .chooses({team, kind, mask_kind})
      .loops(2 * quads / team)
      .run(team);
}

}  // namespace rush::vulkan_backend
