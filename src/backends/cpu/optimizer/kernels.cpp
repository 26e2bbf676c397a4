#include <algorithm>
#include <initializer_list>

#include <rushlight/parallel.h>

#include "backends/cpu/optimizer/flush_denormals.h"
#include "backends/cpu/optimizer/updates.h"
#include "ops/optimizer/update_kernels.h"

namespace rush::cpu {
namespace {

// Threads split whole blocks, so that their vectors stay aligned and share no cache line.
constexpr int64_t kBlock = 64;
constexpr int64_t kGrain = 8192;
// A square that is flushed has a root below 1e-19, which is nothing beside such an `eps`.
constexpr double kLeastEpsToFlush = 1e-15;

void update(const UpdateSettings& settings, std::initializer_list<const TensorBase*> tensors) {
  UpdateRows rows;
  std::transform(tensors.begin(), tensors.end(), rows.begin(), [](const TensorBase* tensor) {
    return tensor->defined() ? UpdateRow{tensor->data_ptr(), tensor->dtype()} : UpdateRow{};
  });
  // The averages of a gradient that stays zero decay to denormals, and rounding keeps them there.
  const bool flush =
      settings.kind == UpdateKind::Sgd ? rows[2].data != nullptr : settings.eps >= kLeastEpsToFlush;
  const int64_t count = (*tensors.begin())->numel();
  parallel_for(0, (count + kBlock - 1) / kBlock, kGrain / kBlock, [&](int64_t first, int64_t end) {
    const FlushDenormals flushing(flush);
    update_elements(settings, rows, first * kBlock, std::min(end * kBlock, count));
  });
}

}  // namespace

void register_optimizer_kernels() { UpdateKernels<update>::set(kCPU); }

}  // namespace rush::cpu
