#include <rushlight/optim/grad_scaler.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/ops/full.h>

#include "optim/gradients.h"
#include "optim/saved_numbers.h"

namespace rush::amp {
namespace {

float checked_scale(double scale) {
  check<ValueError>(scale > 0 && scale <= std::numeric_limits<float>::max(),
                    "GradScaler: the scale must be a positive float32, but is {}", scale);
  return static_cast<float>(scale);
}

}  // namespace

GradScaler::GradScaler(const GradScalerOptions& options)
    : options_(options), scale_(checked_scale(options.init_scale())) {
  if (!is_enabled()) return;
  check<ValueError>(options.growth_factor() > 1,
                    "GradScaler: growth_factor must be above 1, but is {}",
                    options.growth_factor());
  check<ValueError>(options.backoff_factor() > 0 && options.backoff_factor() < 1,
                    "GradScaler: backoff_factor must be between 0 and 1, but is {}",
                    options.backoff_factor());
}

Tensor GradScaler::scale(const Tensor& loss) const {
  if (!is_enabled()) return loss;
  // A tensor and not a number, so that a float16 loss becomes float32 and does not overflow.
  return loss.mul(full({}, scale_, TensorOptions(kFloat).device(loss.device())));
}

GradScaler::Unscaled* GradScaler::find(const optim::Optimizer& optimizer) {
  for (Unscaled& entry : unscaled_) {
    if (entry.optimizer == &optimizer) return &entry;
  }
  return nullptr;
}

void GradScaler::unscale_(optim::Optimizer& optimizer) {
  if (!is_enabled()) return;
  check(find(optimizer) == nullptr,
        "GradScaler: unscale_() or step() has already unscaled this optimizer's gradients. Call "
        "update() at the end of each iteration.");
  std::vector<Tensor> parameters;
  for (const optim::OptimizerParamGroup& group : optimizer.param_groups()) {
    parameters.insert(parameters.end(), group.params().begin(), group.params().end());
  }
  const std::vector<Tensor> gradients = optim::distinct_gradients(parameters);
  for (const Tensor& grad : gradients) {
    check<ValueError>(grad.dtype() != kHalf,
                      "GradScaler: float16 gradients would underflow when unscaled. Keep the "
                      "parameters in float32, or set their grad_dtype to it.");
  }
  const NoGradGuard no_grad;
  bool finite = true;
  std::vector<Tensor> on_gpus;
  for (const Tensor& grad : gradients) {
    grad.mul_(static_cast<float>(1.0 / scale_));
    // The CPU looks at once, while the gradient is in its cache. A GPU is waited for only once.
    if (grad.is_cpu()) {
      finite = finite && std::isfinite(optim::total_norm(grad, INFINITY));
    } else {
      on_gpus.push_back(grad);
    }
  }
  finite = finite && std::isfinite(optim::total_norm(on_gpus, INFINITY));
  unscaled_.push_back({&optimizer, finite});
}

bool GradScaler::step(optim::Optimizer& optimizer) {
  if (is_enabled()) {
    if (find(optimizer) == nullptr) unscale_(optimizer);
    Unscaled& entry = *find(optimizer);
    check(!std::exchange(entry.stepped, true),
          "GradScaler: this optimizer has already stepped. Call update() at the end of each "
          "iteration.");
    if (!entry.finite) return false;
  }
  optimizer.step();
  return true;
}

void GradScaler::update(std::optional<double> new_scale) {
  if (!is_enabled()) return;
  check(new_scale || !unscaled_.empty(), "GradScaler: call step() or unscale_() before update()");
  const auto is_finite = [](const Unscaled& entry) { return entry.finite; };
  if (new_scale) {
    scale_ = checked_scale(*new_scale);
  } else if (!std::all_of(unscaled_.begin(), unscaled_.end(), is_finite)) {
    scale_ = static_cast<float>(scale_ * options_.backoff_factor());
    finite_iterations_ = 0;
  } else if (++finite_iterations_ == options_.growth_interval()) {
    const double grown = scale_ * options_.growth_factor();
    if (grown <= std::numeric_limits<float>::max()) scale_ = static_cast<float>(grown);
    finite_iterations_ = 0;
  }
  unscaled_.clear();
}

void GradScaler::save(serialize::OutputArchive& archive) const {
  if (!is_enabled()) return;
  archive.write("scale", Variant(get_scale()));
  archive.write("growth_factor", Variant(get_growth_factor()));
  archive.write("backoff_factor", Variant(get_backoff_factor()));
  archive.write("growth_interval", Variant(get_growth_interval()));
  archive.write("_growth_tracker", Variant(finite_iterations_));
}

void GradScaler::load(serialize::InputArchive& archive) {
  if (!is_enabled()) return;
  check<FileError>(!archive.keys().empty(),
                   "GradScaler: the checkpoint is empty, as that of a disabled scaler is");
  GradScaler loaded(GradScalerOptions(optim::read_real(archive, "scale"))
                        .growth_factor(optim::read_real(archive, "growth_factor"))
                        .backoff_factor(optim::read_real(archive, "backoff_factor"))
                        .growth_interval(optim::read_count(archive, "growth_interval")));
  loaded.finite_iterations_ = optim::read_count(archive, "_growth_tracker");
  *this = std::move(loaded);
}

}  // namespace rush::amp
