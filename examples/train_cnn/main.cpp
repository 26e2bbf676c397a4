// Trains a convolutional network on Fashion-MNIST. It saves a checkpoint after each epoch, and goes
// on from that if it is started again. The source also compiles against libtorch.

#include <torch/torch.h>

#include <cstdio>
#include <fstream>

#include "../common/flags.h"
#include "../common/loss_curve.h"
#include "../common/progress_bar.h"

namespace {

namespace nn = torch::nn;
using torch::Tensor;
using torch::data::datasets::MNIST;

constexpr const char* kUsage =
    "usage: train_cnn [--data FOLDER] [--epochs N] [--stop-after N] [--images N] "
    "[--checkpoint FILE] [--curve FILE] [--device NAME] [--dropout PERCENT]";
constexpr int64_t kBatch = 128;

struct NetImpl : nn::Module {
  Tensor forward(Tensor x) {
    x = torch::max_pool2d(norm1(conv1(x)), 2).relu();
    x = torch::max_pool2d(norm2(conv2(x)), 2).relu();
    x = hidden(x.flatten(1)).relu();
    return output(torch::dropout(x, dropped_share, is_training()));
  }

  static nn::Conv2d convolution(int64_t in, int64_t out) {
    return nn::Conv2d(nn::Conv2dOptions(in, out, 3).padding(1).bias(false));
  }

  double dropped_share = 0;
  nn::Conv2d conv1 = register_module("conv1", convolution(1, 32));
  nn::BatchNorm2d norm1 = register_module("norm1", nn::BatchNorm2d(32));
  nn::Conv2d conv2 = register_module("conv2", convolution(32, 64));
  nn::BatchNorm2d norm2 = register_module("norm2", nn::BatchNorm2d(64));
  nn::Linear hidden = register_module("hidden", nn::Linear(64 * 7 * 7, 128));
  nn::Linear output = register_module("output", nn::Linear(128, 10));
};
TORCH_MODULE(Net);

// All that a run needs in order to go on.
struct Training {
  explicit Training(torch::Device where) : device(where) { net->to(device); }

  torch::Device device;
  Net net;
  torch::optim::AdamW optimizer{net->parameters()};
  /// One for each step so far.
  std::vector<float> losses;

  void save(const std::string& path) {
    torch::serialize::OutputArchive whole;
    torch::serialize::OutputArchive of_net;
    torch::serialize::OutputArchive of_optimizer;
    net->save(of_net);
    optimizer.save(of_optimizer);
    whole.write("net", of_net);
    whole.write("optimizer", of_optimizer);
    whole.write("losses", torch::tensor(losses));
    whole.save_to(path);
  }

  void load(const std::string& path) {
    torch::serialize::InputArchive whole;
    torch::serialize::InputArchive of_net;
    torch::serialize::InputArchive of_optimizer;
    Tensor saved;
    whole.load_from(path, device);
    whole.read("net", of_net);
    whole.read("optimizer", of_optimizer);
    whole.read("losses", saved);
    net->load(of_net);
    optimizer.load(of_optimizer);
    saved = saved.cpu();
    losses.assign(saved.data_ptr<float>(), saved.data_ptr<float>() + saved.numel());
  }

  // The rate rises for the first tenth of the steps, and then falls to zero.
  void step(const Tensor& images, const Tensor& labels, int64_t all_steps) {
    const double share =
        static_cast<double>(losses.size() + 1) / static_cast<double>(all_steps + 1);
    optimizer.param_groups()[0].options().set_lr(3e-3 * std::fmin(share / 0.1, (1 - share) / 0.9));
    optimizer.zero_grad();
    const Tensor loss = nn::functional::cross_entropy(net(images.to(device)), labels.to(device));
    loss.backward();
    optimizer.step();
    losses.push_back(loss.item<float>());
  }
};

double accuracy(Net& net, const MNIST& data, int64_t most_images, torch::Device device) {
  const torch::NoGradGuard no_grad;
  net->eval();
  std::vector<Tensor> guesses;
  for (const Tensor& images : data.images().slice(0, 0, most_images).split(kBatch)) {
    guesses.push_back(net(images.to(device)).argmax(1).cpu());
  }
  net->train();
  const Tensor labels = data.targets().slice(0, 0, most_images);
  return torch::cat(guesses).eq(labels).to(torch::kDouble).mean().item<double>();
}

}  // namespace

int main(int argc, char** argv) try {
  Flags flags(argc, argv);
  const std::string folder = flags.text("--data", "/usr/share/datasets/fashion-mnist");
  const std::string checkpoint = flags.text("--checkpoint", "train_cnn.pt");
  const std::string curve = flags.text("--curve", "train_cnn.svg");
  const torch::Device device(flags.text("--device", "cpu"));
  const int64_t epochs = flags.count("--epochs", 3);
  const int64_t last_epoch = std::min(epochs, flags.count("--stop-after", epochs));
  const int64_t most_images = flags.count("--images", INT64_MAX);
  const int64_t dropout_percent = flags.number("--dropout", 20);
  flags.words(0, kUsage);

  const MNIST train(folder);
  const MNIST test(folder, MNIST::Mode::kTest);
  const int64_t images = std::min(most_images, train.images().size(0));
  const int64_t steps = (images + kBatch - 1) / kBatch;

  torch::manual_seed(0);
  Training training(device);
  training.net->dropped_share = static_cast<double>(dropout_percent) / 100;
  if (std::ifstream(checkpoint).good()) {
    training.load(checkpoint);
    std::printf("going on from step %zu of %s\n", training.losses.size(), checkpoint.c_str());
  }
  for (auto epoch = std::ssize(training.losses) / steps + 1; epoch <= last_epoch; ++epoch) {
    // With a seed for each epoch, shuffling and dropout do not depend on where the run began.
    torch::manual_seed(epoch);
    ProgressBar bar("epoch " + std::to_string(epoch), steps);
    for (const Tensor& batch : torch::randperm(images, torch::kLong).split(kBatch)) {
      training.step(train.images().index_select(0, batch), train.targets().index_select(0, batch),
                    epochs * steps);
      bar.advance(training.losses.back());
    }
    training.save(checkpoint);
  }
  std::printf("test accuracy: %.2f%%\n", 100 * accuracy(training.net, test, most_images, device));
  save_loss_curve(training.losses, curve);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
