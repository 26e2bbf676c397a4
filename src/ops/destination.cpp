#include "ops/destination.h"

#include "core/check.h"
#include "core/inference_mode.h"
#include "core/make_tensor.h"
#include "core/overlap.h"
#include "core/unversioned_writes.h"
#include "dispatch/operator.h"
#include "ops/check_writable.h"
#include "ops/distinct_out.h"

namespace rush {
namespace {

void fit_target(const TensorBase& target, const TensorSpec& spec, WriteMode mode) {
  check(mode.pointwise ? canCast(spec.dtype, target.dtype()) : spec.dtype == target.dtype(),
        "the result is {}, and cannot be written to a {} tensor", spec.dtype, target.dtype());
  if (spec.sizes != target.sizes()) {
    check(!mode.in_place, "the result has sizes {}, and cannot be written in place over sizes {}",
          spec.sizes, target.sizes());
    if (target.numel() != 0) {
      warn(format_message("an output of sizes {} was resized to {}. Pass an empty tensor instead.",
                          target.sizes(), spec.sizes));
    }
    resize_tensor(target, spec.sizes, spec.strides);
  }
  check_writable(target);
}

void copy_into(const TensorBase& target, const TensorBase& source) {
  static const Operator& copy = get_operator("aten::copy_");
  copy.call({target, source});
}

}  // namespace

void begin_write(const TensorBase& target, Device device) {
  if (!target.defined()) return;  // An optional argument.
  check<NotImplementedError>(!device.is_meta() || target.is_meta(),
                             "meta tensors have no data to write to a {} tensor", target.device());
  check(!target.is_inference() || in_inference_mode,
        "a tensor made in inference mode cannot be written outside it. Clone it first.");
  if (target.impl().unversioned) return note_unversioned_write(target.impl().storage);
  std::atomic<uint32_t>& version = target.impl().storage->version;
  version.store(version.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

void check_distinct(const TensorBase& target, std::initializer_list<ArrayRef<TensorBase>> inputs) {
  check_writable(target);
  for (const ArrayRef<TensorBase> group : inputs) {
    for (const TensorBase& input : group) {
      const Overlap overlap = input.defined() ? overlap_of(target, input) : Overlap::None;
      check(overlap == Overlap::None || overlap == Overlap::Possible,
            "an input shares memory with the tensor to write. Clone the input first.");
    }
  }
}

Destination::Destination(const TensorBase& target, const TensorSpec& spec, Device device,
                         WriteMode mode, std::initializer_list<ArrayRef<TensorBase>> inputs)
    : target_(target) {
  // Resizing a target that is also an input would change the input under the kernel.
  for (const ArrayRef<TensorBase> group : inputs) {
    for (const TensorBase& input : group) {
      check(mode.in_place || !input.is_same(target) || spec.sizes == target.sizes(),
            "the output is also an input, so it cannot be resized to {}", spec.sizes);
    }
  }
  const bool resizes = spec.sizes != target.sizes();
  fit_target(target, spec, mode);
  if (resizes) check_distinct(target, inputs);
  bool direct =
      spec.dtype == target.dtype() && (mode.pointwise || spec.strides == target.strides());
  for (const ArrayRef<TensorBase> group : inputs) {
    for (const TensorBase& input : group) {
      const Overlap overlap = input.defined() ? overlap_of(target, input) : Overlap::None;
      check(!mode.pointwise || overlap != Overlap::Partial,
            "an input shares part of its memory with the tensor to write. Clone the input first.");
      direct &= overlap == Overlap::None || (mode.pointwise && overlap == Overlap::Exact);
    }
  }
  if (direct) {
    begin_write(target, device);
  } else {
    temporary_ = allocate_tensor(spec, device);
  }
}

void Destination::finish() const {
  if (temporary_.defined()) copy_into(target_, temporary_);
}

void write_result(const TensorBase& target, const TensorBase& result, WriteMode mode) {
  if (target.is_same(result)) return;
  fit_target(target, TensorSpec::like(result), mode);
  copy_into(target, result);
}

}  // namespace rush
