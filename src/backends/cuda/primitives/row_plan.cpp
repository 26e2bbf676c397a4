#include "backends/cuda/primitives/row_plan.h"

#include <algorithm>
#include <bit>

#include "backends/cuda/primitives/whole_numbers.h"
#include "backends/cuda/runtime/stream.h"

namespace rush::cuda_backend {
namespace {

// The size of a block of several teams.
constexpr int kSharedBlockThreads = 128;
// So many neighbouring float32 fill a sector, the least that memory moves.
constexpr int kSectorElements = 8;

int team_size(const RowShape& shape, ScalarType dtype, bool is_packed) {
  const int items = dtype == kDouble ? kHeldItems<double> : kHeldItems<float>;
  const int holding = power_of_two_for(pieces_for(shape.width, items), kMostTeamThreads);
  if (shape.stride >= kSectorElements) {
    // These rows lie side by side, so the smaller the teams, the better a warp's loads coalesce.
    const int64_t busy = int64_t{device_limits().multiprocessors} * kBlockThreads;
    return power_of_two_for(busy / std::max<int64_t>(shape.count, 1), holding);
  }
  // A team should read at least two sectors at once.
  return std::max(holding, is_packed ? power_of_two_for(shape.width / kQuad, kSectorElements)
                                     : power_of_two_for(shape.width, 2 * kSectorElements));
}

}  // namespace

RowPlan::RowPlan(const RowShape& shape, std::initializer_list<Elements> operands, bool may_pack)
    : shape(shape),
      is_packed(may_pack && shape.stride == 1 && shape.width % kQuad == 0 &&
                std::all_of(operands.begin(), operands.end(), is_aligned_for_quads)),
      team_shift(std::countr_zero(
          static_cast<unsigned>(team_size(shape, operands.begin()->dtype, is_packed)))) {}

Geometry RowPlan::geometry() const {
  const int team = 1 << team_shift;
  const int64_t threads = shape.count * team;
  const int block =
      team > kWarpSize ? team : std::max(power_of_two_for(threads, kSharedBlockThreads), kWarpSize);
  return {dim3(block_count(pieces_for(threads, block))), dim3(block)};
}

}  // namespace rush::cuda_backend
