#include <rushlight/optim/optimizer.h>

#include <rushlight/autograd/grad_mode.h>

#include "core/check.h"

namespace rush::optim {
namespace {

[[noreturn]] void fail_not_overridden(const char* method) {
  fail<NotImplementedError>("{} is needed, but this optimizer's class does not override it",
                            method);
}

// Appends the new ones among `candidates` to `group`, which may be one of `groups`.
void append_parameters(const std::vector<Tensor>& candidates, OptimizerParamGroup& group,
                       const std::vector<OptimizerParamGroup>& groups) {
  std::unordered_map<const void*, const OptimizerParamGroup*> owners;
  for (const OptimizerParamGroup& owner : groups) {
    for (const Tensor& parameter : owner.params()) owners.emplace(&parameter.impl(), &owner);
  }
  std::vector<Tensor> accepted = group.params();
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Tensor& parameter = candidates[i];
    check<ValueError>(parameter.defined(), "parameter {} is an undefined tensor", i);
    check<ValueError>(parameter.is_leaf() || parameter.retains_grad(),
                      "parameter {} is not a leaf: an operator computed it, so it gets no "
                      "gradient. Use detach().requires_grad_().",
                      i);
    const auto [entry, is_new] = owners.emplace(&parameter.impl(), &group);
    check<ValueError>(entry->second == &group,
                      "parameter {} is already in another group of this optimizer", i);
    if (is_new) accepted.push_back(parameter);
  }
  group.params() = std::move(accepted);
}

}  // namespace

OptimizerParamState::~OptimizerParamState() = default;

std::unique_ptr<OptimizerParamState> OptimizerParamState::clone() const {
  fail_not_overridden("OptimizerParamState::clone");
}
void OptimizerParamState::serialize(serialize::InputArchive&) {
  fail_not_overridden("OptimizerParamState::serialize");
}
void OptimizerParamState::serialize(serialize::OutputArchive&) const {
  fail_not_overridden("OptimizerParamState::serialize");
}

OptimizerOptions::~OptimizerOptions() = default;

std::unique_ptr<OptimizerOptions> OptimizerOptions::clone() const {
  fail_not_overridden("OptimizerOptions::clone");
}
void OptimizerOptions::serialize(serialize::InputArchive&) {
  fail_not_overridden("OptimizerOptions::serialize");
}
void OptimizerOptions::serialize(serialize::OutputArchive&) const {
  fail_not_overridden("OptimizerOptions::serialize");
}
double OptimizerOptions::get_lr() const { fail_not_overridden("OptimizerOptions::get_lr"); }
void OptimizerOptions::set_lr(double) { fail_not_overridden("OptimizerOptions::set_lr"); }

OptimizerParamGroup::OptimizerParamGroup(std::vector<Tensor> params) : params_(std::move(params)) {}

OptimizerParamGroup::OptimizerParamGroup(std::vector<Tensor> params,
                                         std::unique_ptr<OptimizerOptions> options)
    : params_(std::move(params)), options_(std::move(options)) {}

OptimizerParamGroup::OptimizerParamGroup(const OptimizerParamGroup& other)
    : params_(other.params_),
      options_(other.has_options() ? other.options_->clone() : nullptr),
      initial_lr_(other.initial_lr_) {}

OptimizerParamGroup::OptimizerParamGroup(OptimizerParamGroup&&) noexcept = default;
OptimizerParamGroup& OptimizerParamGroup::operator=(OptimizerParamGroup&&) noexcept = default;
OptimizerParamGroup::~OptimizerParamGroup() = default;

const OptimizerOptions& OptimizerParamGroup::options() const {
  check(has_options(), "this parameter group has no options yet. Call set_options first.");
  return *options_;
}

OptimizerOptions& OptimizerParamGroup::options() {
  return const_cast<OptimizerOptions&>(std::as_const(*this).options());
}

void OptimizerParamGroup::set_options(std::unique_ptr<OptimizerOptions> options) {
  options_ = std::move(options);
}

Optimizer::Optimizer(const std::vector<OptimizerParamGroup>& param_groups,
                     std::unique_ptr<OptimizerOptions> defaults)
    : defaults_(std::move(defaults)) {
  check<ValueError>(defaults_ != nullptr, "an optimizer needs default options");
  defaults_->complete_from(*defaults_);
  for (const OptimizerParamGroup& group : param_groups) add_param_group(group);
}

Optimizer::Optimizer(std::vector<Tensor> parameters, std::unique_ptr<OptimizerOptions> defaults)
    : Optimizer(std::vector{OptimizerParamGroup(std::move(parameters))}, std::move(defaults)) {}

Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

void Optimizer::complete_options(OptimizerParamGroup& group) const {
  if (!group.has_options()) group.set_options(defaults_->clone());
  group.options().complete_from(*defaults_);
}

void Optimizer::add_param_group(const OptimizerParamGroup& param_group) {
  OptimizerParamGroup group = param_group;
  complete_options(group);
  group.params().clear();
  append_parameters(param_group.params(), group, param_groups_);
  param_groups_.push_back(std::move(group));
}

Tensor Optimizer::begin_step(const LossClosure& closure) {
  for (OptimizerParamGroup& group : param_groups_) complete_options(group);
  if (!closure) return {};
  const AutoGradMode recording(true);
  return closure();
}

void Optimizer::zero_grad(bool set_to_none) {
  for (const OptimizerParamGroup& group : param_groups_) {
    for (const Tensor& parameter : group.params()) {
      const Tensor& grad = parameter.grad();
      if (!grad.defined()) continue;
      if (set_to_none) {
        parameter.mutable_grad().reset();
        continue;
      }
      // A backward pass with `create_graph` leaves a gradient with a history.
      if (grad.requires_grad()) parameter.mutable_grad() = grad.detach();
      parameter.grad().zero_();
    }
  }
}

void Optimizer::add_parameters(const std::vector<Tensor>& parameters) {
  if (param_groups_.empty()) return add_param_group(parameters);
  append_parameters(parameters, param_groups_.front(), param_groups_);
}

const std::vector<Tensor>& Optimizer::parameters() const {
  check(!param_groups_.empty(), "this optimizer has no parameter group");
  return param_groups_.front().params();
}

std::vector<Tensor>& Optimizer::parameters() {
  return const_cast<std::vector<Tensor>&>(std::as_const(*this).parameters());
}

size_t Optimizer::size() const noexcept {
  size_t count = 0;
  for (const OptimizerParamGroup& group : param_groups_) count += group.params().size();
  return count;
}

void Optimizer::save(serialize::OutputArchive&) const {
  if (state_.empty()) return;
  warn("this optimizer's class does not override save(), so its state is not saved");
}

void Optimizer::load(serialize::InputArchive&) {}

serialize::OutputArchive& operator<<(serialize::OutputArchive& archive,
                                     const Optimizer& optimizer) {
  optimizer.save(archive);
  return archive;
}

serialize::InputArchive& operator>>(serialize::InputArchive& archive, Optimizer& optimizer) {
  optimizer.load(archive);
  return archive;
}

}  // namespace rush::optim
