#pragma once

// Schedules of the learning rate. Call `step()` after the optimizer's, once an epoch or once a
// batch. A scheduler refers to its optimizer, which must outlive it.

#include <cstdint>
#include <functional>
#include <vector>

#include <rushlight/optim/optimizer.h>

namespace rush::optim {

class LRScheduler {
 public:
  LRScheduler(Optimizer& optimizer);
  virtual ~LRScheduler();

  void step();
  /// The rate of each group.
  std::vector<double> get_last_lr() const { return get_current_lrs(); }

  /// The position in the schedule, and the optimizer's rates. The settings are not saved.
  virtual void save(serialize::OutputArchive& archive) const;
  virtual void load(serialize::InputArchive& archive);

 protected:
  /// The rates that a `step()` sets. `step_count_` does not count that call yet.
  virtual std::vector<double> get_lrs() = 0;
  std::vector<double> get_current_lrs() const;
  std::vector<double> get_initial_lrs() const;
  /// Turns the optimizer's rates into those that the schedule starts with.
  virtual void start() {}
  void set_lrs(const std::vector<double>& lrs);

  unsigned step_count_ = 0;

 private:
  friend class SequentialLR;
  void restart();

  Optimizer& optimizer_;
};

/// Multiplies the rate by `gamma` every `step_size` calls. As in libtorch, the first time is at
/// call `step_size + 1`, one later than in Python.
class StepLR : public LRScheduler {
 public:
  StepLR(Optimizer& optimizer, unsigned step_size, double gamma = 0.1);

 private:
  std::vector<double> get_lrs() override;

  unsigned step_size_;
  double gamma_;
};

/// Multiplies the rate by `gamma` when the number of calls reaches each of `milestones`.
class MultiStepLR : public LRScheduler {
 public:
  MultiStepLR(Optimizer& optimizer, std::vector<int64_t> milestones, double gamma = 0.1);

 private:
  std::vector<double> get_lrs() override;
  void start() final;
  std::vector<double> lrs_at(int64_t epoch) const;

  std::vector<int64_t> milestones_;
  double gamma_;
};

/// Multiplies the rate by `gamma` at every call.
class ExponentialLR : public LRScheduler {
 public:
  ExponentialLR(Optimizer& optimizer, double gamma);

 private:
  std::vector<double> get_lrs() override;

  double gamma_;
};

/// Lowers the rate to `eta_min` along half a cosine in `T_max` calls, and then follows it up again.
class CosineAnnealingLR : public LRScheduler {
 public:
  CosineAnnealingLR(Optimizer& optimizer, int64_t T_max, double eta_min = 0);

 private:
  std::vector<double> get_lrs() override;

  int64_t half_period_;
  double lowest_;
};

/// A warm-up: scales the rate by a factor that moves evenly from `start_factor` to `end_factor`.
class LinearLR : public LRScheduler {
 public:
  LinearLR(Optimizer& optimizer, double start_factor = 1.0 / 3, double end_factor = 1,
           int64_t total_iters = 5);

 private:
  std::vector<double> get_lrs() override;
  void start() final;

  double start_factor_;
  double end_factor_;
  int64_t total_iters_;
};

/// The initial rate times a function of the number of calls.
class LambdaLR : public LRScheduler {
 public:
  using Factor = std::function<double(int64_t)>;

  LambdaLR(Optimizer& optimizer, const Factor& lr_lambda);
  /// One function for each group.
  LambdaLR(Optimizer& optimizer, std::vector<Factor> lr_lambdas);

 private:
  std::vector<double> get_lrs() override;
  void start() final;
  std::vector<double> lrs_at(int64_t epoch) const;

  std::vector<Factor> factors_;
};

/// Hands over from one scheduler to the next at each of `milestones`, as in
/// `SequentialLR(optimizer, {warm_up, cosine}, {100})`. Each starts from the initial rate. They
/// must outlive this one, which steps and saves them.
class SequentialLR : public LRScheduler {
 public:
  SequentialLR(Optimizer& optimizer, std::vector<std::reference_wrapper<LRScheduler>> schedulers,
               std::vector<int64_t> milestones);

  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;

 private:
  std::vector<double> get_lrs() override;
  void start() final;
  size_t stage_at(int64_t epoch) const;

  std::vector<std::reference_wrapper<LRScheduler>> schedulers_;
  std::vector<int64_t> milestones_;
};

}  // namespace rush::optim
