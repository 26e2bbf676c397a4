// Classifies the 10,000 test images of Fashion-MNIST with a model exported from PyTorch.

#include <rushlight/data.h>
#include <rushlight/rushlight.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <exception>
#include <string>

namespace {

constexpr std::array kClasses{"T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
                              "Sandal",      "Shirt",   "Sneaker",  "Bag",   "Ankle boot"};
constexpr int64_t kImages = 10'000;
constexpr int64_t kBatch = 100;
constexpr int64_t kImagesShown = 10;

void classify(const std::string& model_path, const std::string& folder) {
  using rush::data::datasets::MNIST;
  const MNIST test_set(folder, MNIST::Mode::kTest);
  const rush::Tensor& images = test_set.images();
  const rush::Tensor& labels = test_set.targets();

  const rush::Model model = rush::load_model(model_path);
  rush::Tensor guesses = rush::empty_like(labels);
  const auto start = std::chrono::steady_clock::now();
  for (int64_t first = 0; first < kImages; first += kBatch) {
    const rush::Tensor logits = model.run({images.narrow(0, first, kBatch)})[0];
    guesses.narrow(0, first, kBatch).copy_(logits.argmax(1));
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  std::printf("image  %-12s label\n", "prediction");
  for (int image = 0; image < kImagesShown; ++image) {
    std::printf("%5d  %-12s %s\n", image, kClasses.at(guesses[image].item<int64_t>()),
                kClasses.at(labels[image].item<int64_t>()));
  }
  const double accuracy = guesses.eq(labels).sum().item<double>() / kImages;
  std::printf("\naccuracy: %.2f%% of %d test images\n", 100 * accuracy, static_cast<int>(kImages));
  std::printf("time: %.0f ms, %.1f us for each image (threads: %d)\n", 1e3 * time.count(),
              1e6 * time.count() / kImages, rush::get_num_threads());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 && argc != 3) {
    std::fprintf(stderr, "usage: %s MODEL.pt2 [DATA_FOLDER]\n", argv[0]);
    return 2;
  }
  try {
    classify(argv[1], argc == 3 ? argv[2] : "/usr/share/datasets/fashion-mnist");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
