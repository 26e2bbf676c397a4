// Most schedules scale the current rate rather than set it, so that several can act on one
// optimizer, and a rate that the user changes stays changed.

#include <rushlight/optim/schedulers.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "optim/saved_numbers.h"

namespace rush::optim {
namespace {

std::vector<double> scaled(std::vector<double> lrs, double factor) {
  for (double& lr : lrs) lr *= factor;
  return lrs;
}

// For a group that was added after the scheduler, the initial rate is the first that it sees.
void note_initial_lrs(Optimizer& optimizer) {
  for (OptimizerParamGroup& group : optimizer.param_groups()) {
    if (!group.initial_lr()) group.initial_lr() = group.options().get_lr();
  }
}

}  // namespace

LRScheduler::LRScheduler(Optimizer& optimizer) : optimizer_(optimizer) {
  note_initial_lrs(optimizer_);
}

LRScheduler::~LRScheduler() = default;

void LRScheduler::step() {
  note_initial_lrs(optimizer_);
  set_lrs(get_lrs());
  ++step_count_;
}

void LRScheduler::restart() {
  step_count_ = 0;
  set_lrs(get_initial_lrs());
  start();
}

std::vector<double> LRScheduler::get_current_lrs() const {
  std::vector<double> lrs;
  for (const auto& group : optimizer_.param_groups()) lrs.push_back(group.options().get_lr());
  return lrs;
}

std::vector<double> LRScheduler::get_initial_lrs() const {
  std::vector<double> lrs;
  for (const auto& group : optimizer_.param_groups()) {
    lrs.push_back(group.initial_lr().value_or(group.options().get_lr()));
  }
  return lrs;
}

void LRScheduler::set_lrs(const std::vector<double>& lrs) {
  std::vector<OptimizerParamGroup>& groups = optimizer_.param_groups();
  check(lrs.size() == groups.size(),
        "the scheduler has {} learning rates, but the optimizer has {} parameter groups",
        lrs.size(), groups.size());
  for (size_t i = 0; i < lrs.size(); ++i) groups[i].options().set_lr(lrs[i]);
}

void LRScheduler::save(serialize::OutputArchive& archive) const {
  archive.write("last_epoch", Variant(int64_t{step_count_}));
  archive.write("base_lrs", Variant(get_initial_lrs()));
  archive.write("last_lrs", Variant(get_current_lrs()));
}

void LRScheduler::load(serialize::InputArchive& archive) {
  const int64_t steps = read_count(archive, "last_epoch");
  const std::vector<double> initial = read_value(archive, "base_lrs").toDoubleVector();
  const std::vector<double> current = read_value(archive, "last_lrs").toDoubleVector();
  check<FileError>(initial.size() == current.size() && std::in_range<unsigned>(steps),
                   "the scheduler's checkpoint is damaged");
  set_lrs(current);
  for (size_t i = 0; i < initial.size(); ++i)
    optimizer_.param_groups()[i].initial_lr() = initial[i];
  step_count_ = static_cast<unsigned>(steps);
}

StepLR::StepLR(Optimizer& optimizer, unsigned step_size, double gamma)
    : LRScheduler(optimizer), step_size_(step_size), gamma_(gamma) {
  check<ValueError>(step_size > 0, "StepLR: step_size must be 1 or more");
}

std::vector<double> StepLR::get_lrs() {
  return scaled(get_current_lrs(), step_count_ > 0 && step_count_ % step_size_ == 0 ? gamma_ : 1);
}

MultiStepLR::MultiStepLR(Optimizer& optimizer, std::vector<int64_t> milestones, double gamma)
    : LRScheduler(optimizer), milestones_(std::move(milestones)), gamma_(gamma) {
  start();
}

std::vector<double> MultiStepLR::lrs_at(int64_t epoch) const {
  const auto hits = std::count(milestones_.begin(), milestones_.end(), epoch);
  return scaled(get_current_lrs(), std::pow(gamma_, hits));
}

void MultiStepLR::start() { set_lrs(lrs_at(0)); }
std::vector<double> MultiStepLR::get_lrs() { return lrs_at(step_count_ + 1); }

ExponentialLR::ExponentialLR(Optimizer& optimizer, double gamma)
    : LRScheduler(optimizer), gamma_(gamma) {}

std::vector<double> ExponentialLR::get_lrs() { return scaled(get_current_lrs(), gamma_); }

CosineAnnealingLR::CosineAnnealingLR(Optimizer& optimizer, int64_t T_max, double eta_min)
    : LRScheduler(optimizer), half_period_(T_max), lowest_(eta_min) {
  check<ValueError>(T_max > 0, "CosineAnnealingLR: T_max must be 1 or more, but is {}", T_max);
}

std::vector<double> CosineAnnealingLR::get_lrs() {
  // From 1 at the start to 0 at the trough. The square keeps its digits where 1 + cos loses them.
  const auto height = [&](int64_t epoch) {
    const double share = static_cast<double>(epoch) / static_cast<double>(half_period_);
    return std::pow(std::cos(std::numbers::pi / 2 * share), 2);
  };
  const int64_t last = step_count_;
  const bool leaves_trough = last % half_period_ == 0 && last / half_period_ % 2 == 1;
  const std::vector<double> initial = get_initial_lrs();
  std::vector<double> lrs = get_current_lrs();
  for (size_t i = 0; i < lrs.size(); ++i) {
    lrs[i] = leaves_trough ? lrs[i] + (initial[i] - lowest_) * height(last + 1)
                           : lowest_ + (lrs[i] - lowest_) * height(last + 1) / height(last);
  }
  return lrs;
}

LinearLR::LinearLR(Optimizer& optimizer, double start_factor, double end_factor,
                   int64_t total_iters)
    : LRScheduler(optimizer),
      start_factor_(start_factor),
      end_factor_(end_factor),
      total_iters_(total_iters) {
  check<ValueError>(start_factor > 0 && start_factor <= 1,
                    "LinearLR: start_factor must be above 0 and at most 1, but is {}",
                    start_factor);
  check<ValueError>(end_factor >= 0 && end_factor <= 1,
                    "LinearLR: end_factor must be from 0 to 1, but is {}", end_factor);
  start();
}

void LinearLR::start() { set_lrs(scaled(get_current_lrs(), start_factor_)); }

std::vector<double> LinearLR::get_lrs() {
  if (step_count_ >= total_iters_) return get_current_lrs();
  const auto factor = [&](double epoch) {
    return std::lerp(start_factor_, end_factor_, epoch / static_cast<double>(total_iters_));
  };
  return scaled(get_current_lrs(), factor(step_count_ + 1) / factor(step_count_));
}

LambdaLR::LambdaLR(Optimizer& optimizer, const Factor& lr_lambda)
    : LambdaLR(optimizer, std::vector{lr_lambda}) {}

LambdaLR::LambdaLR(Optimizer& optimizer, std::vector<Factor> lr_lambdas)
    : LRScheduler(optimizer), factors_(std::move(lr_lambdas)) {
  start();
}

std::vector<double> LambdaLR::lrs_at(int64_t epoch) const {
  std::vector<double> lrs = get_initial_lrs();
  check<ValueError>(factors_.size() == 1 || factors_.size() == lrs.size(),
                    "LambdaLR has {} functions, but the optimizer has {} parameter groups",
                    factors_.size(), lrs.size());
  for (size_t i = 0; i < lrs.size(); ++i) lrs[i] *= factors_[i % factors_.size()](epoch);
  return lrs;
}

void LambdaLR::start() { set_lrs(lrs_at(0)); }
std::vector<double> LambdaLR::get_lrs() { return lrs_at(step_count_ + 1); }

SequentialLR::SequentialLR(Optimizer& optimizer,
                           std::vector<std::reference_wrapper<LRScheduler>> schedulers,
                           std::vector<int64_t> milestones)
    : LRScheduler(optimizer),
      schedulers_(std::move(schedulers)),
      milestones_(std::move(milestones)) {
  check<ValueError>(schedulers_.size() == milestones_.size() + 1,
                    "SequentialLR needs one more scheduler than milestones, but has {} and {}",
                    schedulers_.size(), milestones_.size());
  check<ValueError>(std::is_sorted(milestones_.begin(), milestones_.end()) &&
                        (milestones_.empty() || milestones_.front() >= 0),
                    "SequentialLR: the milestones must rise from 0 or more, but are {}",
                    IntArrayRef(milestones_));
  for (const LRScheduler& scheduler : schedulers_) {
    check<ValueError>(&scheduler.optimizer_ == &optimizer,
                      "SequentialLR: all the schedulers must belong to its optimizer");
  }
  start();
}

// A stage of no length, such as a warm-up of 0 steps, is passed over.
size_t SequentialLR::stage_at(int64_t epoch) const {
  return std::upper_bound(milestones_.begin(), milestones_.end(), epoch) - milestones_.begin();
}

void SequentialLR::start() { schedulers_[stage_at(0)].get().restart(); }

std::vector<double> SequentialLR::get_lrs() {
  const size_t stage = stage_at(step_count_ + 1);
  LRScheduler& active = schedulers_[stage];
  if (stage == stage_at(step_count_)) {
    active.step();
  } else {
    active.restart();
  }
  return get_current_lrs();
}

void SequentialLR::save(serialize::OutputArchive& archive) const {
  LRScheduler::save(archive);
  for (size_t i = 0; i < schedulers_.size(); ++i) {
    serialize::OutputArchive stage;
    schedulers_[i].get().save(stage);
    archive.write(format_message("schedulers/{}", i), stage);
  }
}

void SequentialLR::load(serialize::InputArchive& archive) {
  for (size_t i = 0; i < schedulers_.size(); ++i) {
    serialize::InputArchive stage;
    archive.read(format_message("schedulers/{}", i), stage);
    schedulers_[i].get().load(stage);
  }
  LRScheduler::load(archive);
}

}  // namespace rush::optim
