// Schedules of the learning rate and of the loss's scale. The expected values are those of Python's
// torch.optim.lr_scheduler and torch.amp.

#include <cmath>

#include <rushlight/ops/full.h>
#include <rushlight/ops/ones.h>

#include "optim/support.h"

namespace rush::testing {
namespace {

using namespace optim;

SGD make_sgd(double lr = 2) { return SGD(std::vector{parameter(ones({1}))}, lr); }

// Checks the rates, and that a checkpoint after any step carries on with them.
template <class Scheduler, class... Settings>
void expect_rates(const std::vector<double>& expected, const Settings&... settings) {
  SGD optimizer = make_sgd();
  Scheduler scheduler(optimizer, settings...);
  for (size_t i = 0; i + 1 < expected.size(); ++i, scheduler.step()) {
    EXPECT_NEAR(scheduler.get_last_lr()[0], expected[i], 1e-9) << i;
    SGD other = make_sgd(5);
    save_and_load(optimizer, other);
    Scheduler resumed(other, settings...);
    save_and_load(scheduler, resumed);
    resumed.step();
    EXPECT_NEAR(resumed.get_last_lr()[0], expected[i + 1], 1e-9) << i;
  }
}

struct Stages {
  explicit Stages(Optimizer& optimizer)
      : warm_up(optimizer, 0.1, 1, 3),
        cosine(optimizer, 4),
        recovery(optimizer, 0.5, 1, 2),
        sequence(optimizer, {warm_up, cosine, recovery}, {3, 6}) {}
  void step() { sequence.step(); }
  std::vector<double> get_last_lr() const { return sequence.get_last_lr(); }
  void save(serialize::OutputArchive& archive) const { sequence.save(archive); }
  void load(serialize::InputArchive& archive) { sequence.load(archive); }

  LinearLR warm_up;
  CosineAnnealingLR cosine;
  LinearLR recovery;
  SequentialLR sequence;
};

TEST(Schedulers, GivePythonsRates) {
  expect_rates<CosineAnnealingLR>({2, 1.625, 0.875, 0.5, 0.875, 1.625, 2, 1.625, 0.875, 0.5}, 3,
                                  0.5);
  expect_rates<LinearLR>({0.5, 0.75, 1, 1.25, 1.5, 1.5, 1.5}, 0.25, 0.75, 4);
  expect_rates<ExponentialLR>({2, 1, 0.5, 0.25}, 0.5);
  expect_rates<MultiStepLR>({1, 1, 0.5, 0.5, 0.5, 0.125, 0.125}, std::vector<int64_t>{0, 2, 5, 5},
                            0.5);
  expect_rates<LambdaLR>({1, 2.0 / 3, 0.5, 0.4}, [](int64_t epoch) { return 1.0 / (epoch + 2); });
  expect_rates<Stages>({0.2, 0.8, 1.4, 2, 1.707106781, 1, 1, 1.5, 2, 2});
}

TEST(Schedulers, RefuseSettingsThatCannotWork) {
  SGD sgd = make_sgd();
  SGD other = make_sgd();
  ExponentialLR own(sgd, 1);
  ExponentialLR foreign(other, 1);
  EXPECT_TRUE(fails_with({"step_size"}, [&] { StepLR(sgd, 0); }));
  EXPECT_TRUE(fails_with({"T_max"}, [&] { CosineAnnealingLR(sgd, 0); }));
  EXPECT_TRUE(fails_with({"start_factor"}, [&] { LinearLR(sgd, 0); }));
  EXPECT_TRUE(fails_with({"one more"}, [&] { SequentialLR(sgd, {own}, {1}); }));
  EXPECT_TRUE(fails_with({"its optimizer"}, [&] { SequentialLR(sgd, {own, foreign}, {1}); }));
}

TEST(Schedulers, PlateauAddsAnAbsoluteThresholdToAMaximum) {
  using Plateau = ReduceLROnPlateauScheduler;
  SGD sgd = make_sgd();
  Plateau plateau(sgd, Plateau::max, 0.5, 0, 0.25, Plateau::abs);
  for (const float metric : {-3.0F, -2.0F, 5.0F, 5.125F}) plateau.step(metric);
  EXPECT_EQ(sgd.param_groups()[0].options().get_lr(), 1);
}

TEST(Schedulers, PlateauResumesItsCount) {
  SGD sgd = make_sgd();
  ReduceLROnPlateauScheduler first(sgd, ReduceLROnPlateauScheduler::min, 0.5, 1);
  first.step(1);
  first.step(2);
  ReduceLROnPlateauScheduler resumed(sgd, ReduceLROnPlateauScheduler::min, 0.5, 1);
  save_and_load(first, resumed);
  resumed.step(1.5);
  EXPECT_EQ(sgd.param_groups()[0].options().get_lr(), 1);
}

TEST(GradScaler, SkipsOverflowsAndMovesItsScaleAsInPython) {
  struct Iteration {
    double slope, scale, value;
  };
  SGD sgd = make_sgd(0.5);
  const Tensor x = sgd.parameters()[0];
  amp::GradScaler scaler(amp::GradScalerOptions(8).growth_interval(2));
  for (const auto [slope, scale, value] : {Iteration{1, 8, 0.5},
                                           {1, 16, 0},
                                           {INFINITY, 8, 0},
                                           {1, 8, -0.5},
                                           {NAN, 4, -0.5},
                                           {1, 4, -1},
                                           {1, 8, -1.5}}) {
    sgd.zero_grad();
    scaler.scale(x.mul(slope)).backward();
    EXPECT_EQ(scaler.step(sgd), slope == 1);
    scaler.update();
    EXPECT_EQ(scaler.get_scale(), scale);
    EXPECT_EQ(x.item<double>(), value);
    amp::GradScaler resumed;
    save_and_load(scaler, resumed);
    scaler = resumed;
  }
}

TEST(GradScaler, UnscalesOnceAnIteration) {
  SGD sgd = make_sgd(1);
  const Tensor x = sgd.parameters()[0];
  amp::GradScaler scaler;
  EXPECT_TRUE(fails_with({"before update"}, [&] { scaler.update(); }));
  x.mutable_grad() = full({1}, 3 * 65536.0);
  scaler.unscale_(sgd);
  EXPECT_TRUE(fails_with({"already unscaled"}, [&] { scaler.unscale_(sgd); }));
  scaler.step(sgd);
  EXPECT_EQ(x.item<double>(), -2);
  EXPECT_TRUE(fails_with({"already stepped"}, [&] { scaler.step(sgd); }));
  EXPECT_EQ(scaler.scale(full({}, 2, kHalf)).item<double>(), 131072);
}

TEST(GradScaler, WhenDisabledOnlySteps) {
  SGD sgd = make_sgd(1);
  const Tensor x = sgd.parameters()[0];
  amp::GradScaler scaler(amp::GradScalerOptions().enabled(false));
  scaler.scale(x.mul(3)).backward();
  scaler.step(sgd);
  scaler.update();
  EXPECT_EQ(x.item<double>(), -2);
}

TEST(Clipping, HandlesHalfGradientsWhoseNormOverflowsAndNaN) {
  const Tensor x = parameter(ones({4}, kHalf));
  x.mutable_grad() = full({4}, 60000, kHalf);
  EXPECT_NEAR(nn::utils::clip_grad_norm_(x, 2), 120000, 1);
  EXPECT_NEAR(x.grad()[0].item<double>(), 1, 1e-3);
  x.grad().fill_(NAN);
  EXPECT_TRUE(fails_with({"non-finite"}, [&] { nn::utils::clip_grad_norm_(x, 1, 2, true); }));
}

}  // namespace
}  // namespace rush::testing
