#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <rushlight/arg.h>
#include <rushlight/optim/optimizer.h>

namespace rush::amp {

struct GradScalerOptions {
  GradScalerOptions(double init_scale = 65536) : init_scale_(init_scale) {}
  RUSH_ARG(double, init_scale);
  RUSH_ARG(double, growth_factor) = 2;
  RUSH_ARG(double, backoff_factor) = 0.5;
  /// The scale grows after this many iterations in a row with finite gradients.
  RUSH_ARG(int64_t, growth_interval) = 2000;
  /// A scaler that is not enabled only calls the optimizer.
  RUSH_ARG(bool, enabled) = true;
};

/// Scales the loss up so that float16 gradients do not underflow, and skips the steps in which they
/// overflow. An iteration is `scale(loss).backward()`, `step(optimizer)` and `update()`.
class GradScaler {
 public:
  explicit GradScaler(const GradScalerOptions& options = {});

  Tensor scale(const Tensor& loss) const;
  /// Divides the gradients by the scale, so that they can be clipped or read before `step`.
  void unscale_(optim::Optimizer& optimizer);
  /// Unscales the gradients if needed, and steps unless one is not finite. Returns whether it did.
  bool step(optim::Optimizer& optimizer);
  /// Ends the iteration: lowers the scale after an overflow, and raises it after enough without.
  void update(std::optional<double> new_scale = std::nullopt);

  double get_scale() const { return is_enabled() ? scale_ : 1; }
  double get_growth_factor() const { return options_.growth_factor(); }
  double get_backoff_factor() const { return options_.backoff_factor(); }
  int64_t get_growth_interval() const { return options_.growth_interval(); }
  bool is_enabled() const { return options_.enabled(); }

  /// The keys are those of Python's `GradScaler.state_dict()`.
  void save(serialize::OutputArchive& archive) const;
  void load(serialize::InputArchive& archive);

 private:
  /// An optimizer whose gradients were unscaled in this iteration.
  struct Unscaled {
    const optim::Optimizer* optimizer;
    bool finite;
    bool stepped = false;
  };
  Unscaled* find(const optim::Optimizer& optimizer);

  GradScalerOptions options_;
  float scale_;
  int64_t finite_iterations_ = 0;
  std::vector<Unscaled> unscaled_;
};

}  // namespace rush::amp
