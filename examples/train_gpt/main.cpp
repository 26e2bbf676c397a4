// Trains a small GPT on the bytes of a text file, and lets it write.

#include <torch/torch.h>

#include <cstdio>
#include <fstream>
#include <sstream>

#include "../common/flags.h"
#include "../common/loss_curve.h"
#include "../common/progress_bar.h"
#include "gpt.h"

namespace {

using torch::Tensor;

constexpr const char* kUsage = "usage: train_gpt TEXT [--steps N] [--save FILE] [--curve FILE]";
constexpr gpt::Shape kShape{
    .vocabulary = 256, .context = 64, .width = 128, .heads = 4, .layers = 4};
constexpr int64_t kBatch = 16;

Tensor read_bytes(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  TORCH_CHECK(file.good(), "cannot read ", path);
  std::ostringstream contents;
  contents << file.rdbuf();
  std::string text = contents.str();
  TORCH_CHECK(std::ssize(text) > 10 * (kShape.context + 1), path, " is too short: it needs over ",
              10 * (kShape.context + 1), " bytes");
  return torch::from_blob(text.data(), {std::ssize(text)}, torch::kByte).clone();
}

Tensor loss_on_random_passages(gpt::Model& model, const Tensor& text) {
  const Tensor passages = text.unfold(0, kShape.context + 1, 1);
  const Tensor chosen = torch::randint(passages.size(0), {kBatch}, torch::kLong);
  const Tensor tokens = passages.index({chosen}).to(torch::kLong);
  const Tensor scores = model(tokens.slice(1, 0, -1));
  return torch::nn::functional::cross_entropy(scores.flatten(0, 1), tokens.slice(1, 1).flatten());
}

void write_sample(gpt::Model& model, Tensor tokens, int length) {
  for (int i = 0; i < length; ++i) {
    const Tensor scores = model(tokens.unsqueeze(0))[0][-1];
    const Tensor next = torch::multinomial(torch::softmax(scores / 0.8, 0), 1);
    tokens = torch::cat({tokens, next}).slice(0, -kShape.context);
    // A terminal would obey control codes.
    const int byte = next.item<int>();
    std::putchar(byte == '\n' || (byte >= ' ' && byte <= '~') ? byte : '?');
  }
  std::putchar('\n');
}

}  // namespace

int main(int argc, char** argv) try {
  Flags flags(argc, argv);
  const int64_t steps = flags.count("--steps", 1000);
  const std::string weights = flags.text("--save", "train_gpt.pt");
  const std::string curve = flags.text("--curve", "train_gpt.svg");
  const Tensor text = read_bytes(flags.words(1, kUsage)[0]);
  const Tensor train = text.slice(0, 0, text.size(0) * 9 / 10);
  const Tensor held_out = text.slice(0, train.size(0));

  torch::manual_seed(0);
  gpt::Model model(kShape);
  torch::optim::AdamW optimizer(model->parameters(), torch::optim::AdamWOptions(2e-3));
  rush::optim::CosineAnnealingLR schedule(optimizer, steps);
  std::vector<float> losses;
  ProgressBar bar("training", steps);
  for (int64_t step = 0; step < steps; ++step) {
    optimizer.zero_grad();
    const Tensor loss = loss_on_random_passages(model, train);
    loss.backward();
    torch::nn::utils::clip_grad_norm_(model->parameters(), 1);
    optimizer.step();
    schedule.step();
    losses.push_back(loss.item<float>());
    bar.advance(losses.back());
  }
  torch::save(model, weights);
  save_loss_curve(losses, curve);

  const torch::InferenceMode inference;
  std::printf("loss on held-out text: %.3f\n\n",
              loss_on_random_passages(model, held_out).item<double>());
  write_sample(model, held_out.slice(0, 0, kShape.context).to(torch::kLong), 300);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
