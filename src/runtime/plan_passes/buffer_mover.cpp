#include "runtime/plan_passes/buffer_mover.h"

#include <algorithm>

#include "core/make_tensor.h"
#include "core/set_storage.h"
#include "dispatch/kernel_freedoms.h"
#include "runtime/plan_passes/relocation.h"

namespace rush {
namespace {

// Between shorter rows than a cache line, every pass over the buffer would move the gaps too.
constexpr int64_t kShortestRowBytes = 64;

}  // namespace

BufferMover::BufferMover(Plan& plan, DeviceType device)
    : plan_(plan), device_(device), accesses_(plan), is_settled_(plan.buffers.size()) {}

bool BufferMover::compute_in_place(const Access& source, const Access& result,
                                   const ViewSpec& place) {
  const Buffer::Home home = plan_.buffers[result.buffer].home;
  // With one write to the result and none to the source afterwards, the two always agree.
  return (home == Buffer::Home::Arena || home == Buffer::Home::Output) &&
         accesses_.defines_buffer(result) &&
         !accesses_.is_written_from(source.buffer, source.step) && may_move(source) &&
         move(source, *result.tensor, place);
}

bool BufferMover::read_in_place(const Access& result, ArrayRef<Access> sources,
                                const ViewSpec& place) {
  const auto changes = [&](const Access& source) {
    return accesses_.is_written_from(source.buffer, source.step);
  };
  if (!accesses_.defines_buffer(result) || std::any_of(sources.begin(), sources.end(), changes) ||
      !may_move(result) || !move(result, *sources[0].tensor, place)) {
    return false;
  }
  for (const Access& source : sources) is_settled_[source.buffer] = true;
  return true;
}

bool BufferMover::may_move(const Access& whole) const {
  const Buffer& buffer = plan_.buffers[whole.buffer];
  return buffer.home == Buffer::Home::Arena && !is_settled_[whole.buffer] && buffer.bytes() > 0 &&
         whole.tensor->nbytes() == buffer.bytes() && whole.tensor->is_non_overlapping_and_dense();
}

bool BufferMover::move(const Access& whole, const TensorBase& storage, const ViewSpec& place) {
  const TensorBase& tensor = *whole.tensor;
  if (place.dtype != tensor.dtype() || place.sizes != tensor.sizes()) return false;
  const Relocation relocation(tensor, place);
  if (!relocation.is_shift() &&
      relocation.row_length() * tensor.element_size() < kShortestRowBytes) {
    return false;
  }

  const ArrayRef<Access> uses = accesses_.of_buffer(whole.buffer);
  std::vector<ViewSpec> views;
  views.reserve(uses.size());
  for (const Access& use : uses) {
    std::optional<ViewSpec> view = relocation.of(*use.tensor);
    if (!view) return false;
    views.push_back(*std::move(view));
  }

  // The buffer's own handle may be one of those that are about to change.
  TensorBase& old_storage = plan_.buffers[whole.buffer].view;
  old_storage = make_view(old_storage, ViewSpec::of(old_storage));
  const auto exchange_views = [&](const TensorBase& base) {
    for (size_t i = 0; i < uses.size(); ++i) {
      const TensorBase& used = *uses[i].tensor;
      set_storage(used, make_view(base, std::exchange(views[i], ViewSpec::of(used))));
    }
  };
  exchange_views(storage);
  // A kernel judges its launch as a whole, so it is asked once all tensors have moved.
  for (size_t i = 0; i < uses.size(); ++i) {
    const bool is_as_before = views[i].strides == uses[i].tensor->strides();
    if (is_as_before || uses[i].step == whole.step || takes_strides(uses[i].step)) continue;
    exchange_views(old_storage);
    return false;
  }
  is_settled_[whole.buffer] = true;
  return true;
}

bool BufferMover::takes_strides(size_t step) const {
  const Launch& launch = plan_.steps[step].launch;
  const auto takes = freedoms_of(*launch.op, device_).takes_strides;
  return takes != nullptr && takes(launch);
}

}  // namespace rush
