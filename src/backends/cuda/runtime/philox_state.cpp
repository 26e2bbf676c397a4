#include "backends/cuda/runtime/philox_state.h"

#include <utility>

#include "backends/cuda/runtime/stream.h"
#include "core/generator_state.h"

namespace rush::cuda_backend {

PhiloxState reserve_philox(const std::optional<Generator>& generator, uint64_t count) {
  refuse_capture("draw random numbers");
  detail::GeneratorState& state = detail::GeneratorState::on(kCUDA, generator);
  const std::lock_guard lock(state.mutex);
  uint64_t& offset = state.sequence.offset;
  return {state.sequence.seed, std::exchange(offset, offset + (count + 3) / 4 * 4)};
}

}  // namespace rush::cuda_backend
