// A convolutional GAN. Its critic has a gradient penalty, which takes a second derivative.

#include <torch/torch.h>

#include <iostream>

using namespace torch;

namespace {

struct ArtistImpl : nn::Module {
  Tensor forward(const Tensor& noise) {
    return torch::tanh(second(nn::functional::silu(norm(first(noise)))));
  }

  nn::ConvTranspose2d first = register_module(
      "first", nn::ConvTranspose2d(nn::ConvTranspose2dOptions(8, 12, 4).bias(false)));
  nn::BatchNorm2d norm = register_module("norm", nn::BatchNorm2d(12));
  nn::ConvTranspose2d second = register_module(
      "second", nn::ConvTranspose2d(nn::ConvTranspose2dOptions(12, 1, 4).stride(2).padding(1)));
};
TORCH_MODULE(Artist);

Tensor gradient_penalty(nn::Sequential& critic, const Tensor& real, const Tensor& fake) {
  const Tensor between =
      torch::lerp(real, fake, torch::rand({real.size(0), 1, 1, 1})).requires_grad_();
  const Tensor slope =
      autograd::grad({critic->forward(between).sum()}, {between}, {}, true, true)[0];
  return (slope.flatten(1).norm(2, 1) - 1).pow(2).mean();
}

}  // namespace

int main() {
  manual_seed(3);
  constexpr int64_t kBatch = 16;
  Artist artist;
  nn::Sequential critic{nn::Conv2d(nn::Conv2dOptions(1, 8, 4).stride(2).padding(1).bias(false)),
                        nn::BatchNorm2d(8),
                        nn::Softplus(),
                        nn::Conv2d(8, 1, 4),
                        nn::Flatten(nn::FlattenOptions().start_dim(0)),
                        nn::Sigmoid()};
  const auto options = optim::AdamOptions(2e-3).betas({0.5, 0.999});
  optim::Adam artist_optimizer(artist->parameters(), options);
  optim::Adam critic_optimizer(critic->parameters(), options);

  for (int step = 0; step < 10; ++step) {
    const Tensor real = torch::sin(torch::linspace(0, 6, 8) + 6 * torch::rand({kBatch, 1, 8, 1}));
    const Tensor fake = artist(torch::randn({kBatch, 8, 1, 1}));

    critic->zero_grad();
    const Tensor critic_loss =
        binary_cross_entropy(critic->forward(real), torch::full({kBatch}, 0.9)) +
        binary_cross_entropy(critic->forward(fake.detach()), torch::zeros(kBatch));
    const Tensor penalty = gradient_penalty(critic, real, fake.detach());
    (critic_loss + penalty).backward();
    critic_optimizer.step();

    artist->zero_grad();
    const Tensor artist_loss = binary_cross_entropy(critic->forward(fake), torch::ones(kBatch));
    artist_loss.backward();
    artist_optimizer.step();
    std::printf("step %d: critic %.6f, penalty %.6f, artist %.6f\n", step,
                critic_loss.item<float>(), penalty.item<float>(), artist_loss.item<float>());
  }
}
