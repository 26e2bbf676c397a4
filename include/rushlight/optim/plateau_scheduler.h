#pragma once

#include <vector>

#include <rushlight/optim/optimizer.h>

namespace rush::optim {

/// Multiplies the rate by `factor` once a metric has failed to improve more than `patience` times.
class ReduceLROnPlateauScheduler {
 public:
  enum SchedulerMode { min, max };
  /// Whether `threshold` is a share of the best value, or a distance from it.
  enum ThresholdMode { rel, abs };

  /// `min_lr` has one floor for each group, or one for all. With `verbose`, each reduction is
  /// reported to the warning handler.
  ReduceLROnPlateauScheduler(Optimizer& optimizer, SchedulerMode mode = min, float factor = 0.1F,
                             int patience = 10, double threshold = 1e-4,
                             ThresholdMode threshold_mode = rel, int cooldown = 0,
                             const std::vector<float>& min_lr = {}, double eps = 1e-8,
                             bool verbose = false);
  virtual ~ReduceLROnPlateauScheduler();

  void step(float metric);

  /// The best value and the counters. The rates are saved with the optimizer.
  void save(serialize::OutputArchive& archive) const;
  void load(serialize::InputArchive& archive);

 private:
  bool improves(float metric) const;
  void reduce();

  Optimizer& optimizer_;
  SchedulerMode mode_;
  float factor_;
  int patience_;
  double threshold_;
  ThresholdMode threshold_mode_;
  int cooldown_;
  std::vector<float> floors_;
  double eps_;
  bool verbose_;

  double best_;
  int64_t bad_epochs_ = 0;
  int64_t cooldown_left_ = 0;
};

}  // namespace rush::optim
