// A variational autoencoder in float64, fed by a data loader over a dataset of the program's own.

#include <torch/torch.h>

#include <iostream>

namespace nn = torch::nn;
using torch::Tensor;

namespace {

class Waves : public torch::data::Dataset<Waves> {
 public:
  torch::data::Example<> get(size_t index) override {
    const auto phase = static_cast<double>(index);
    const Tensor wave = torch::sin(torch::linspace(0, 4, 16, torch::kFloat64) + phase);
    return {wave / 2 + 0.5, torch::tensor(phase)};
  }

  std::optional<size_t> size() const override { return 40; }
};

struct Encoding {
  Tensor reconstruction;
  Tensor divergence;
};

struct AutoencoderImpl : nn::Module {
  Encoding forward(const Tensor& x) {
    const std::vector<Tensor> halves = encoder->forward(x).chunk(2, 1);
    const Tensor& mean = halves[0];
    const Tensor& log_variance = halves[1];
    const Tensor code = mean + torch::randn_like(mean) * (log_variance / 2).exp();
    return {decoder->forward(code),
            (mean.pow(2) + log_variance.exp() - log_variance - 1).sum() / 2};
  }

  nn::Linear first{16, 12};
  nn::Linear second{12, 6};
  nn::Linear third{3, 16};
  nn::Sequential encoder = register_module("encoder", nn::Sequential(first, nn::ELU(), second));
  nn::Sequential decoder = register_module("decoder", nn::Sequential(third));
};
TORCH_MODULE(Autoencoder);

}  // namespace

int main() {
  torch::manual_seed(6);
  Autoencoder model;
  model->to(torch::kFloat64);
  torch::optim::Adagrad optimizer(model->parameters(), 0.1);
  const auto loader = torch::data::make_data_loader(Waves().map(torch::data::transforms::Stack<>()),
                                                    torch::data::DataLoaderOptions(16).workers(2));
  nn::BCEWithLogitsLoss criterion(nn::BCEWithLogitsLossOptions().reduction(torch::kSum));

  for (int epoch = 0; epoch < 5; ++epoch) {
    for (const auto& batch : *loader) {
      const Encoding encoding = model(batch.data);
      const Tensor loss = criterion(encoding.reconstruction, batch.data) + encoding.divergence;
      optimizer.zero_grad();
      loss.backward();
      optimizer.step();
      std::cout << "epoch " << epoch << ", " << batch.data.size(0) << " waves: loss "
                << loss.item<double>() << '\n';
    }
  }
}
