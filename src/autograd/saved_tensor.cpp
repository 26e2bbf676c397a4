#include "autograd/saved_tensor.h"

#include <rushlight/autograd/grad_mode.h>

#include "autograd/history.h"
#include "core/check.h"
#include "core/make_tensor.h"

namespace rush::autograd {
namespace {

constinit thread_local const SavedTensorHooks::Pack* current_pack = nullptr;
constinit thread_local const RebuiltStorages* innermost_rebuilt = nullptr;

Tensor without_history(const Tensor& tensor) {
  const bool is_special = is_wrapped_number(tensor) || tensor.impl().kind != nullptr;
  return is_special ? tensor : Tensor(make_view(tensor, ViewSpec::of(tensor)));
}

Tensor made_by(Edge history, const Tensor& values) {
  Tensor tensor = without_history(values);
  set_history(tensor, std::move(history));
  return tensor;
}

}  // namespace

SavedTensorHooks::SavedTensorHooks(Pack pack)
    : pack_(std::move(pack)), outer_(std::exchange(current_pack, pack_ ? &pack_ : nullptr)) {}

SavedTensorHooks::~SavedTensorHooks() { current_pack = outer_; }

RebuiltStorages::RebuiltStorages(TensorList tensors, Rebuild rebuild)
    : tensors_(tensors),
      rebuild_(std::move(rebuild)),
      outer_(std::exchange(innermost_rebuilt, this)) {}

RebuiltStorages::~RebuiltStorages() { innermost_rebuilt = outer_; }

SavedTensorHooks::Unpack RebuiltStorages::way_back_to(const Tensor& view) {
  if (innermost_rebuilt == nullptr || view.is_conj() || view.is_neg()) return nullptr;
  for (const RebuiltStorages* scope = innermost_rebuilt; scope != nullptr; scope = scope->outer_) {
    for (size_t i = 0; i < scope->tensors_.size(); ++i) {
      if (!view.is_alias_of(scope->tensors_[i])) continue;
      return [rebuild = scope->rebuild_, i, spec = ViewSpec::of(view)] {
        return Tensor(make_view(rebuild(i), spec));
      };
    }
  }
  return nullptr;
}

SavedTensor::SavedTensor(const Tensor& tensor) {
  if (!tensor.defined()) return;
  history_ = gradient_edge(tensor);
  keep(without_history(tensor));
}

SavedTensor::SavedTensor(const Tensor& tensor, uint32_t number) {
  if (!tensor.defined()) return;
  if (tensor.requires_grad()) result_number_ = number;
  keep(without_history(tensor));
}

void SavedTensor::keep(Tensor values) {
  check(!values.is_inference(),
        "a tensor made in inference mode cannot be saved for a backward pass. Clone it first.");
  unpack_ = RebuiltStorages::way_back_to(values);
  if (unpack_ != nullptr) return;
  if (current_pack == nullptr || is_wrapped_number(values)) {
    version_ = values._version();
    values_ = std::move(values);
    return;
  }
  const SavedTensorHooks::Pack& pack = *current_pack;
  const SavedTensorHooks none(nullptr);
  const NoGradGuard no_grad;
  unpack_ = pack(values);
  check<ValueError>(unpack_ != nullptr, "a hook for saved tensors returned no function");
}

Tensor SavedTensor::checked_values() const {
  Tensor values = unpack_ ? without_history(unpack_()) : values_;
  if (values_.defined()) {
    check(
        values._version() == version_,
        "a {} tensor of sizes {} is needed, but an in-place operator has written to it since: its "
        "version is {}, not {}. Use the operator that returns a new tensor, or write to a clone.",
        values.dtype(), values.sizes(), values._version(), version_);
  }
  return values;
}

Tensor SavedTensor::unpack(Step& owner, bool with_history) const {
  if (!with_history) return checked_values();
  if (!result_number_) return unpack_argument();
  return made_by({owner.shared_from_this(), *result_number_}, checked_values());
}

Tensor SavedTensor::unpack_argument() const {
  return history_.is_valid() ? made_by(history_, checked_values()) : checked_values();
}

void fail_released() {
  fail(
      "the saved tensors were freed by an earlier backward pass. To go through a graph a second "
      "time, give the first pass retain_graph.");
}

}  // namespace rush::autograd
