// Fine-tunes an exported image classifier on a folder of images, and saves it as a .pt2 again.

#include <cstdio>

#include <rushlight/rushlight.h>

#include "../common/flags.h"
#include "../common/loss_curve.h"
#include "../common/progress_bar.h"

namespace {

namespace data = rush::data;
using rush::Tensor;

constexpr const char* kUsage =
    "usage: fine_tune MODEL.pt2 FOLDER TUNED.pt2 [--epochs N] [--batch N] [--curve FILE]\n"
    "FOLDER has train/ and test/, each with a folder of images for each class.";

auto loader_of(const data::datasets::ImageFolder& images, rush::IntArrayRef sizes, int64_t batch) {
  const auto resize = [sizes = sizes.vec()](const Tensor& image) {
    return rush::_upsample_bilinear2d_aa(image.unsqueeze(0), sizes, false)[0];
  };
  auto dataset = data::datasets::ImageFolder(images)
                     .map(data::transforms::TensorLambda<>(resize))
                     .map(data::transforms::Stack<>());
  return data::make_data_loader(std::move(dataset), data::DataLoaderOptions(batch).workers(1));
}

}  // namespace

int main(int argc, char** argv) try {
  Flags flags(argc, argv);
  const int64_t epochs = flags.count("--epochs", 2);
  const int64_t batch = flags.count("--batch", 16);
  const std::string curve = flags.text("--curve", "fine_tune.svg");
  const std::vector<std::string> paths = flags.words(3, kUsage);

  rush::manual_seed(0);
  rush::ExportedModule model = rush::load_module(paths[0]);
  const data::datasets::ImageFolder train(paths[1] + "/train");
  const data::datasets::ImageFolder test(paths[1] + "/test");
  if (train.classes() != test.classes()) throw rush::Error("train/ and test/ have other classes");
  const Tensor example = model->example_inputs().at(0);
  const rush::IntArrayRef sizes = example.sizes().slice(2);
  const int64_t steps = (std::ssize(train.samples()) + batch - 1) / batch;

  rush::optim::AdamW optimizer(model->parameters(), 2e-4);
  rush::optim::CosineAnnealingLR schedule(optimizer, epochs * steps);
  const auto loader = loader_of(train, sizes, batch);
  std::vector<float> losses;
  for (int64_t epoch = 1; epoch <= epochs; ++epoch) {
    ProgressBar bar("epoch " + std::to_string(epoch), steps);
    for (const auto& [images, labels] : *loader) {
      optimizer.zero_grad();
      const Tensor loss = rush::nn::functional::cross_entropy(model->forward({images})[0], labels);
      loss.backward();
      optimizer.step();
      schedule.step();
      losses.push_back(loss.item<float>());
      bar.advance(losses.back());
    }
  }
  model->save(paths[2]);
  save_loss_curve(losses, curve);

  // The saved file runs as any other, with its weights packed and its layers fused.
  const rush::Model tuned = rush::load_model(paths[2]);
  const auto test_loader = loader_of(test, sizes, batch);
  double correct = 0;
  for (const auto& [images, labels] : *test_loader) {
    correct += tuned.run({images})[0].argmax(1).eq(labels).sum().item<double>();
  }
  std::printf("test accuracy: %.2f%%\n",
              100 * correct / static_cast<double>(test.samples().size()));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
