#include <rushlight/session.h>

#include <algorithm>
#include <mutex>

#include "core/check.h"
#include "core/text.h"
#include "runtime/finish_work.h"
#include "runtime/model_impl.h"
#include "runtime/plain_modes.h"
#include "runtime/state.h"

namespace rush {

class detail::SessionImpl {
 public:
  SessionImpl(std::shared_ptr<const ModelImpl> shared_model, Stack first_state)
      : model(std::move(shared_model)), state(std::move(first_state)) {}

  Tensor named(std::string_view name) const {
    const std::vector<std::string>& names = model->executable.state_names();
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) {
      fail<ValueError>("{}: there is no state {}. The model writes to {}.", model->shown_path,
                       quoted(name), list_names(names));
    }
    return Tensor(state[found - names.begin()].to_tensor());
  }

  void finish() const { finish_work(model->executable.device()); }

  std::shared_ptr<const ModelImpl> model;
  std::mutex mutex;
  Stack state;
};

Session::Session(const Model& model)
    : Session(std::make_unique<detail::SessionImpl>(model.impl_,
                                                    model.impl_->executable.fresh_state())) {}

Session::Session(std::unique_ptr<detail::SessionImpl> impl) : impl_(std::move(impl)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

std::vector<Tensor> Session::run(const std::vector<Tensor>& inputs) {
  return run(inputs, RunOptions());
}

std::vector<Tensor> Session::run(const std::vector<Tensor>& inputs, const RunOptions& options) {
  const std::lock_guard lock(impl_->mutex);
  return impl_->model->run(inputs, &impl_->state, options);
}

std::vector<Tensor> Session::run(const NamedTensors& inputs) {
  return run(impl_->model->in_order(inputs));
}

void Session::reset() {
  const std::lock_guard lock(impl_->mutex);
  impl_->model->executable.reset(impl_->state);
}

Session Session::clone() const {
  const std::lock_guard lock(impl_->mutex);
  const LastingTensors lasting;
  Stack state = copy_state(impl_->state);
  impl_->finish();
  return Session(std::make_unique<detail::SessionImpl>(impl_->model, std::move(state)));
}

const std::vector<std::string>& Session::state_names() const {
  return impl_->model->executable.state_names();
}

Tensor Session::state(std::string_view name) const {
  const std::lock_guard lock(impl_->mutex);
  Tensor copy = impl_->named(name).clone();
  impl_->finish();
  return copy;
}

void Session::set_state(std::string_view name, const Tensor& value) {
  const std::lock_guard lock(impl_->mutex);
  const Tensor target = impl_->named(name);
  if (!value.defined() || value.dtype() != target.dtype() || value.sizes() != target.sizes()) {
    fail<ValueError>("{}: the state {} is {} {}, but got {}", impl_->model->shown_path,
                     quoted(name), target.dtype(), target.sizes(), IValue(value));
  }
  const PlainModes modes;
  target.copy_(value);
  impl_->finish();
}

}  // namespace rush
