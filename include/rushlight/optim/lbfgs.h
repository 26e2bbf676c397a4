#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include <rushlight/detail/optimizer_fields.h>

namespace rush::optim {

struct LBFGSOptions : OptimizerCloneableOptions<LBFGSOptions, rush::detail::BuiltInOptions> {
  LBFGSOptions() { lr_.value = 1; }
  LBFGSOptions(double lr) { set_lr(lr); }
  RUSH_OPTION_ACCESSORS(double, lr);
  RUSH_OPTION(int64_t, max_iter) { 20 };
  /// By default 1.25 times `max_iter`.
  RUSH_OPTION(std::optional<int64_t>, max_eval) {};
  RUSH_OPTION(double, tolerance_grad) { 1e-7 };
  RUSH_OPTION(double, tolerance_change) { 1e-9 };
  RUSH_OPTION(int64_t, history_size) { 100 };
  /// "strong_wolfe", or none for steps of a fixed length.
  RUSH_OPTION(std::optional<std::string>, line_search_fn) {};

  const char* kind() const override { return "LBFGS"; }
  std::vector<rush::detail::OptimizerField> fields() override;
  void validate() const override;
};

/// The state of all parameters, flattened and joined. It is kept under the first one.
struct LBFGSParamState : OptimizerCloneableParamState<LBFGSParamState, rush::detail::BuiltInState> {
  RUSH_ARG(int64_t, func_evals) = 0;
  RUSH_ARG(int64_t, n_iter) = 0;
  /// The last step's length.
  RUSH_ARG(double, t) = 0;
  RUSH_ARG(double, prev_loss) = 0;
  /// The last step's direction.
  RUSH_ARG(Tensor, d);
  RUSH_ARG(Tensor, H_diag);
  RUSH_ARG(Tensor, prev_flat_grad);
  /// Past changes of the gradient and of the parameters, and one over their dot products.
  RUSH_ARG(std::deque<Tensor>, old_dirs);
  RUSH_ARG(std::deque<Tensor>, old_stps);
  RUSH_ARG(std::deque<Tensor>, ro);

  std::vector<rush::detail::OptimizerField> fields() override;
  void fit_to(TensorList parameters) override;
};

/// Takes one parameter group, and needs a closure, which it calls several times a step.
class LBFGS : public Optimizer {
 public:
  explicit LBFGS(const std::vector<OptimizerParamGroup>& param_groups, LBFGSOptions defaults = {});
  explicit LBFGS(std::vector<Tensor> params, LBFGSOptions defaults = {});

  Tensor step(LossClosure closure) override;
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;
};

}  // namespace rush::optim
