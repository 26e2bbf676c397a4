// A program written for libtorch's CPU runs on a GPU after `to(device)`.

#include <cmath>
#include <sstream>

#include <rushlight/rushlight.h>

#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

// As for a model: errors add up over layers and steps.
constexpr Tolerance kTrained{.relative = 2e-4, .absolute = 2e-5};

nn::Sequential small_cnn() {
  manual_seed(0);
  return nn::Sequential(nn::Conv2d(nn::Conv2dOptions(1, 4, 3).padding(1).bias(false)),
                        nn::BatchNorm2d(4), nn::ReLU(), nn::MaxPool2d(2), nn::Flatten(),
                        nn::Linear(4 * 3 * 3, 3));
}

struct Batch {
  Tensor images = random_tensor({6, 1, 6, 6});
  Tensor labels = tensor_with({0, 1, 2, 2, 1, 0}, kLong);
};

std::vector<double> train(nn::Sequential& model, optim::Optimizer& optimizer, const Batch& batch,
                          int steps) {
  const Device device = model->parameters()[0].device();
  std::vector<double> losses;
  for (int step = 0; step < steps; ++step) {
    optimizer.zero_grad();
    const Tensor loss =
        cross_entropy_loss(model->forward(batch.images.to(device)), batch.labels.to(device));
    loss.backward();
    nn::utils::clip_grad_norm_(model->parameters(), 1.0);
    optimizer.step();
    losses.push_back(loss.item<double>());
  }
  return losses;
}

void expect_same_state(const nn::Module& actual, const nn::Module& expected) {
  const auto wanted = expected.state_dict();
  const auto got = actual.state_dict();
  for (size_t i = 0; i < wanted.size(); ++i) {
    EXPECT_TRUE(is_close(got[i].second, wanted[i].second, kTrained)) << wanted[i].first;
  }
}

TEST(GpuTraining, ACnnLearnsAsOnTheCpu) {
  const Batch batch;
  nn::Sequential reference = small_cnn();
  nn::Sequential model = small_cnn();
  // An optimizer that was made before the move follows it.
  optim::SGD expected(reference->parameters(), optim::SGDOptions(0.1).momentum(0.9));
  optim::SGD actual(model->parameters(), optim::SGDOptions(0.1).momentum(0.9));
  model->to(kGpu);
  train(reference, expected, batch, 6);
  const std::vector<double> losses = train(model, actual, batch, 6);
  EXPECT_LT(losses.back(), losses.front() / 2);
  EXPECT_TRUE(model->parameters()[0].grad().device().type() == kGpu);
  expect_same_state(*model, *reference);
}

TEST(GpuTraining, ACheckpointGoesFromAGpuToEitherDevice) {
  const Batch batch;
  nn::Sequential model = small_cnn();
  model->to(kGpu);
  optim::Adam optimizer(model->parameters(), 1e-2);
  train(model, optimizer, batch, 1);
  std::stringstream weights;
  std::stringstream state;
  save(model, weights);
  save(optimizer, state);
  train(model, optimizer, batch, 1);
  for (const DeviceType device : {kCPU, kGpu}) {
    nn::Sequential resumed = small_cnn();
    resumed->to(device);
    optim::Adam resumed_optimizer(resumed->parameters(), 1e-2);
    load(resumed, weights);
    load(resumed_optimizer, state);
    train(resumed, resumed_optimizer, batch, 1);
    EXPECT_EQ(resumed->parameters()[0].device().type(), device);
    expect_same_state(*resumed, *model);
  }
}

TEST(GpuTraining, AGradientFlowsBackAcrossDevices) {
  const Tensor weight = random_tensor({5}).requires_grad_();
  const Tensor scale = full({}, 3.0).requires_grad_();
  (weight.to(kGpu) * scale).sum().backward();
  EXPECT_TRUE(weight.grad().is_cpu() && scale.grad().is_cpu());
  EXPECT_TRUE(is_close(weight.grad(), full({5}, 3.0)));
  EXPECT_TRUE(is_close(scale.grad(), weight.detach().sum()));
}

TEST(GpuTraining, RecomputedDropoutDropsTheSameElements) {
  const Tensor input = ones({64}, kGpu).requires_grad_();
  const Tensor output =
      autograd::checkpoint([](const Tensor& x) { return dropout(x, 0.5, true); }, input);
  output.sum().backward();
  EXPECT_TRUE(is_close(input.grad(), output.detach(), kExactly));
}

TEST(GpuTraining, AScalerSkipsAStepWithAnInfiniteGradient) {
  const Tensor weight = ones({3}, kGpu).requires_grad_();
  optim::SGD optimizer({weight}, 0.5);
  amp::GradScaler scaler;
  for (const double slope : {double{INFINITY}, 1.0}) {
    optimizer.zero_grad();
    scaler.scale((weight * slope).sum()).backward();
    EXPECT_EQ(scaler.step(optimizer), slope == 1);
    scaler.update();
  }
  EXPECT_TRUE(is_close(weight.detach(), full({3}, 0.5)));
}

TEST(GpuTraining, AnExportedModuleMovesWithItsConstantsAndTies) {
  ExportedModule reference = load_module("tests/io/samples/model.pt2");
  ExportedModule model(std::dynamic_pointer_cast<ExportedModuleImpl>(reference->clone(kGpu)));
  const Tensor input = random_tensor({4, 4});
  const size_t output = model->output_index("y");
  reference->forward({input})[output].square().sum().backward();
  model->forward({input.to(kGpu)})[output].square().sum().backward();
  ASSERT_EQ(model->parameters().size(), 1U);
  EXPECT_TRUE(model->parameters()[0].grad().device().type() == kGpu);
  EXPECT_TRUE(is_close(model->parameters()[0].grad(), reference->parameters()[0].grad(), kTrained));
  model->to(kCPU);
  EXPECT_TRUE(model->forward({input})[output].equal(reference->forward({input})[output]));
}

}  // namespace
}  // namespace rush::testing
