#include <rushlight/optim/lbfgs.h>

#include <algorithm>
#include <cmath>

#include <rushlight/ops/cat.h>
#include <rushlight/tensor_operators.h>

#include "core/text.h"
#include "optim/line_search.h"
#include "optim/update.h"

namespace rush::optim {
namespace {

// A step along which the gradient grew by less than this says nothing about the curvature.
constexpr double kLeastCurvature = 1e-10;

double dot(const Tensor& a, const Tensor& b) { return a.dot(b).item<double>(); }
double largest_magnitude(const Tensor& vector) { return vector.abs().max().item<double>(); }

int64_t real_count(const Tensor& parameter) {
  return parameter.numel() * (parameter.is_complex() ? 2 : 1);
}

int64_t real_count(TensorList parameters) {
  int64_t count = 0;
  for (const Tensor& parameter : parameters) count += real_count(parameter);
  return count;
}

// The loss as a function of one long vector.
class Objective {
 public:
  Objective(TensorList parameters, const Optimizer::LossClosure& closure)
      : parameters_(parameters), closure_(closure) {}

  int64_t evaluations() const { return evaluations_; }

  double evaluate() {
    ++evaluations_;
    const AutoGradMode recording(true);
    return closure_().item<double>();
  }

  Tensor gradient() const {
    std::vector<Tensor> parts;
    for (const Tensor& parameter : parameters_) {
      const Tensor real = as_real(parameter);
      parts.push_back(parameter.grad().defined()
                          ? real_gradient(parameter).to(real.dtype()).reshape({-1})
                          : real.new_zeros({real.numel()}));
    }
    return cat(parts);
  }

  void move(const Tensor& direction, double distance) const {
    int64_t offset = 0;
    for (const Tensor& parameter : parameters_) {
      const Tensor real = as_real(parameter);
      real.add_(direction.narrow(0, offset, real.numel()).view(real.sizes()), distance);
      offset += real.numel();
    }
  }

  // Leaves the parameters where they are.
  LinePoint search(const LinePoint& origin, const Tensor& direction, double first_distance) {
    std::vector<Tensor> start;
    for (const Tensor& parameter : parameters_) start.push_back(parameter.clone());
    const auto probe = [&](double distance) {
      move(direction, distance);
      const double loss = evaluate();
      Tensor here = gradient();
      for (size_t i = 0; i < start.size(); ++i) parameters_[i].copy_(start[i]);
      return LinePoint{distance, loss, dot(here, direction), std::move(here)};
    };
    return search_strong_wolfe(origin, first_distance, largest_magnitude(direction), probe);
  }

 private:
  TensorList parameters_;
  const Optimizer::LossClosure& closure_;
  // The step has made the first.
  int64_t evaluations_ = 1;
};

// Learns from how the gradient changed over the last step.
void remember_step(LBFGSParamState& state, const Tensor& gradient, int64_t history_size) {
  Tensor change = gradient - state.prev_flat_grad();
  Tensor step = state.d() * state.t();
  const Tensor curvature = change.dot(step);
  if (!(curvature.item<double>() > kLeastCurvature)) return;
  state.H_diag(curvature / change.dot(change));
  state.old_dirs().push_back(std::move(change));
  state.old_stps().push_back(std::move(step));
  state.ro().push_back(curvature.reciprocal());
  while (std::ssize(state.ro()) > history_size) {
    for (auto* list : {&state.old_dirs(), &state.old_stps(), &state.ro()}) list->pop_front();
  }
}

// Minus the gradient, times the inverse Hessian that the history implies: the two-loop recursion.
Tensor descent_direction(const LBFGSParamState& state, const Tensor& gradient) {
  const auto& changes = state.old_dirs();
  const auto& steps = state.old_stps();
  Tensor direction = -gradient;
  std::vector<double> shares(steps.size());
  for (size_t i = steps.size(); i-- > 0;) {
    shares[i] = dot(steps[i], direction) * state.ro()[i].item<double>();
    direction.add_(changes[i], -shares[i]);
  }
  if (state.H_diag().defined()) direction.mul_(state.H_diag());
  for (size_t i = 0; i < steps.size(); ++i) {
    const double returned = dot(changes[i], direction) * state.ro()[i].item<double>();
    direction.add_(steps[i], shares[i] - returned);
  }
  return direction;
}

int64_t evaluation_limit(const LBFGSOptions& options) {
  return options.max_eval().value_or(
      options.max_iter() + std::min(options.max_iter() / 4, INT64_MAX - options.max_iter()));
}

void minimize(Objective& objective, double loss, const LBFGSOptions& options,
              LBFGSParamState& state) {
  Tensor gradient = objective.gradient();
  for (int64_t iteration = 1; iteration <= options.max_iter(); ++iteration) {
    if (largest_magnitude(gradient) <= options.tolerance_grad()) return;
    const bool is_first = !state.d().defined();
    ++state.n_iter();
    if (!is_first) remember_step(state, gradient, options.history_size());
    const Tensor direction = descent_direction(state, gradient);
    // With no curvature to go by, the first step is a short one.
    const double caution = is_first ? std::min(1.0, 1 / gradient.abs().sum().item<double>()) : 1;
    state.d(direction).t(caution * options.lr()).prev_flat_grad(gradient).prev_loss(loss);

    const double slope = dot(gradient, direction);
    if (slope > -options.tolerance_change()) return;
    if (options.line_search_fn()) {
      const LinePoint best = objective.search({0, loss, slope, gradient}, direction, state.t());
      state.t(best.distance);
      loss = best.loss;
      gradient = best.gradient;
    }
    objective.move(direction, state.t());
    if (iteration == options.max_iter()) return;
    if (!options.line_search_fn()) {
      loss = objective.evaluate();
      gradient = objective.gradient();
    }
    if (objective.evaluations() >= evaluation_limit(options) ||
        largest_magnitude(direction) * std::abs(state.t()) <= options.tolerance_change() ||
        std::abs(loss - state.prev_loss()) < options.tolerance_change()) {
      return;
    }
  }
}

void check_one_group(const Optimizer& optimizer) {
  check<ValueError>(optimizer.param_groups().size() == 1,
                    "LBFGS takes one parameter group, but has {}", optimizer.param_groups().size());
}

}  // namespace

Fields LBFGSOptions::fields() {
  return {{"lr", lr_},
          {"max_iter", max_iter_},
          {"max_eval", max_eval_},
          {"tolerance_grad", tolerance_grad_},
          {"tolerance_change", tolerance_change_},
          {"history_size", history_size_},
          {"line_search_fn", line_search_fn_}};
}

void LBFGSOptions::validate() const {
  check_not_negative("max_iter", static_cast<double>(max_iter()));
  check<ValueError>(history_size() > 0, "history_size must be 1 or more, but is {}",
                    history_size());
  if (line_search_fn() && *line_search_fn() != "strong_wolfe") {
    fail<ValueError>("line_search_fn must be \"strong_wolfe\" or none, but is {}",
                     rush::quoted(*line_search_fn()));
  }
}

Fields LBFGSParamState::fields() {
  return {{"func_evals", func_evals()},
          {"n_iter", n_iter()},
          {"t", t()},
          {"prev_loss", prev_loss()},
          {"d", d()},
          {"H_diag", H_diag()},
          {"prev_flat_grad", prev_flat_grad()},
          {"old_dirs", old_dirs()},
          {"old_stps", old_stps()},
          {"ro", ro()}};
}

void LBFGSParamState::fit_to(TensorList parameters) {
  check<FileError>(old_dirs().size() == ro().size() && old_stps().size() == ro().size() &&
                       d().defined() == prev_flat_grad().defined(),
                   "the saved history of LBFGS is incomplete");
  const int64_t count = real_count(parameters);
  ScalarType dtype = as_real(parameters.front()).dtype();
  for (const Tensor& parameter : parameters)
    dtype = promoteTypes(dtype, as_real(parameter).dtype());
  const auto fit = [&](Tensor& vector) {
    if (!vector.defined()) return;
    check<FileError>(vector.sizes() == IntArrayRef(count),
                     "the saved state has sizes {}, but the parameters have {} elements",
                     vector.sizes(), count);
    vector = vector.to(parameters.front().device(), dtype);
  };
  fit(d());
  fit(prev_flat_grad());
  std::for_each(old_dirs().begin(), old_dirs().end(), fit);
  std::for_each(old_stps().begin(), old_stps().end(), fit);
}

LBFGS::LBFGS(const std::vector<OptimizerParamGroup>& param_groups, LBFGSOptions defaults)
    : Optimizer(param_groups, defaults.clone()) {
  check_one_group(*this);
  for (OptimizerOptions* any : {defaults_.get(), &param_groups_.front().options()}) {
    if (auto* options = dynamic_cast<LBFGSOptions*>(any)) {
      options->max_eval(evaluation_limit(*options));
    }
  }
}

LBFGS::LBFGS(std::vector<Tensor> params, LBFGSOptions defaults)
    : LBFGS(std::vector{OptimizerParamGroup(std::move(params))}, std::move(defaults)) {}

Tensor LBFGS::step(LossClosure closure) {
  check<ValueError>(closure != nullptr,
                    "LBFGS::step needs a closure that computes the loss and its gradients");
  check_one_group(*this);
  Tensor loss = begin_step(closure);
  const OptimizerParamGroup& group = param_groups_.front();
  if (real_count(group.params()) == 0) return loss;

  const NoGradGuard no_grad;
  auto& state = state_of<LBFGSParamState>(*this, group.params().front());
  Objective objective(group.params(), closure);
  minimize(objective, loss.item<double>(), options_of<LBFGSOptions>(group), state);
  state.func_evals() += objective.evaluations();
  return loss;
}

void LBFGS::save(serialize::OutputArchive& archive) const {
  serialize<LBFGSParamState, LBFGSOptions>(archive, *this);
}

void LBFGS::load(serialize::InputArchive& archive) {
  serialize<LBFGSParamState, LBFGSOptions>(archive, *this);
}

}  // namespace rush::optim
