// Names the object in a photograph with the ResNet-50 that export.py writes.

#include <rushlight/rushlight.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include <stb_image.h>

namespace {

constexpr int64_t kSide = 224;
constexpr int kGuesses = 3;

// The photograph's central square, as 1 x 3 x kSide x kSide with values from 0 to 1.
rush::Tensor read_photograph(const std::string& path) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load(path.c_str(), &width, &height, nullptr, STBI_rgb), stbi_image_free);
  if (!pixels) throw std::runtime_error("cannot read " + path + ": " + stbi_failure_reason());

  const int side = std::min(width, height);
  const rush::Tensor square = rush::from_blob(pixels.get(), {1, height, width, 3}, rush::kUInt8)
                                  .narrow(1, (height - side) / 2, side)
                                  .narrow(2, (width - side) / 2, side)
                                  .permute({0, 3, 1, 2});
  // Averaging shrinks without aliasing.
  return rush::adaptive_avg_pool2d(square.to(rush::kFloat32) / 255, {kSide, kSide});
}

std::vector<std::string> read_lines(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fprintf(stderr, "usage: %s MODEL.pt2 LABELS.txt PHOTOGRAPH.jpg\n", argv[0]);
    return 2;
  }
  try {
    const rush::Model model = rush::load_model(argv[1]);
    const std::vector<std::string> labels = read_lines(argv[2]);
    const rush::Tensor probabilities = model.run({read_photograph(argv[3])})[0][0].softmax(0);
    for (int guess = 0; guess < kGuesses; ++guess) {
      const auto best = probabilities.argmax().item<int64_t>();
      std::printf("%5.1f%%  %s\n", 100 * probabilities[best].item<double>(),
                  labels.at(best).c_str());
      probabilities[best].fill_(0);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
