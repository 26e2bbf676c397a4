#include <rushlight/optim/plateau_scheduler.h>

#include <algorithm>
#include <limits>

#include "optim/saved_numbers.h"

namespace rush::optim {

ReduceLROnPlateauScheduler::ReduceLROnPlateauScheduler(Optimizer& optimizer, SchedulerMode mode,
                                                       float factor, int patience, double threshold,
                                                       ThresholdMode threshold_mode, int cooldown,
                                                       const std::vector<float>& min_lr, double eps,
                                                       bool verbose)
    : optimizer_(optimizer),
      mode_(mode),
      factor_(factor),
      patience_(patience),
      threshold_(threshold),
      threshold_mode_(threshold_mode),
      cooldown_(std::max(cooldown, 0)),
      floors_(min_lr.empty() ? std::vector<float>{0} : min_lr),
      eps_(eps),
      verbose_(verbose),
      best_((mode == min ? 1 : -1) * std::numeric_limits<double>::infinity()) {
  check<ValueError>(factor >= 0 && factor < 1, "factor must be at least 0 and below 1, but is {}",
                    factor);
  const size_t groups = optimizer.param_groups().size();
  check<ValueError>(floors_.size() == 1 || floors_.size() >= groups,
                    "min_lr has {} rates, but the optimizer has {} parameter groups",
                    floors_.size(), groups);
}

ReduceLROnPlateauScheduler::~ReduceLROnPlateauScheduler() = default;

bool ReduceLROnPlateauScheduler::improves(float metric) const {
  const double margin = mode_ == min ? -threshold_ : threshold_;
  const double goal = threshold_mode_ == rel ? best_ * (1 + margin) : best_ + margin;
  return mode_ == min ? metric < goal : metric > goal;
}

void ReduceLROnPlateauScheduler::reduce() {
  for (size_t i = 0; i < optimizer_.param_groups().size(); ++i) {
    OptimizerOptions& options = optimizer_.param_groups()[i].options();
    const double floor = floors_[std::min(i, floors_.size() - 1)];
    const double lowered = std::max(options.get_lr() * factor_, floor);
    if (options.get_lr() - lowered <= eps_) continue;
    options.set_lr(lowered);
    if (verbose_) warn(format_message("the learning rate of group {} is now {:.4g}", i, lowered));
  }
}

void ReduceLROnPlateauScheduler::step(float metric) {
  ++bad_epochs_;
  if (improves(metric)) {
    best_ = metric;
    bad_epochs_ = 0;
  }
  if (cooldown_left_ > 0) {
    --cooldown_left_;
    bad_epochs_ = 0;
  }
  if (bad_epochs_ <= patience_) return;
  reduce();
  cooldown_left_ = cooldown_;
  bad_epochs_ = 0;
}

void ReduceLROnPlateauScheduler::save(serialize::OutputArchive& archive) const {
  archive.write("best", Variant(best_));
  archive.write("num_bad_epochs", Variant(bad_epochs_));
  archive.write("cooldown_counter", Variant(cooldown_left_));
}

void ReduceLROnPlateauScheduler::load(serialize::InputArchive& archive) {
  std::tie(best_, bad_epochs_, cooldown_left_) =
      std::tuple(read_real(archive, "best"), read_count(archive, "num_bad_epochs"),
                 read_count(archive, "cooldown_counter"));
}

}  // namespace rush::optim
