#include <rushlight/rushlight.h>

#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

// It learns which third of the vocabulary a sequence begins in.
std::vector<double> lstm_losses(Device device) {
  manual_seed(0);
  nn::Embedding words(12, 8);
  nn::LSTM lstm(nn::LSTMOptions(8, 12).num_layers(2).batch_first(true));
  nn::Linear head(12, 3);
  nn::ModuleList all(words, lstm, head);
  const Tensor tokens = randint(12, {10, 5}, kLong).to(device);
  const Tensor labels = tokens.select(1, 0).div(4, "floor");
  all->to(device);
  optim::Adam optimizer(all->parameters(), 0.03);
  std::vector<double> losses;
  for (int step = 0; step < 20; ++step) {
    optimizer.zero_grad();
    const Tensor states = std::get<0>(lstm->forward(words->forward(tokens)));
    const Tensor loss = cross_entropy_loss(head->forward(states.select(1, -1)), labels);
    loss.backward();
    optimizer.step();
    losses.push_back(loss.item<double>());
  }
  return losses;
}

TEST(VulkanTraining, AnLstmHasTheLossesOfTheCpu) {
  const std::vector<double> losses = lstm_losses(kVulkan);
  EXPECT_LT(losses.back(), losses.front() / 2);
  EXPECT_TRUE(is_close(tensor_with(losses), tensor_with(lstm_losses(kCPU)), Tolerance{2e-4, 2e-5}));
}

}  // namespace
}  // namespace rush::testing
