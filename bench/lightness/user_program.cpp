// A short program of the kind that a user writes. Its compile time is what is measured.

#include <iostream>

#include "library.h"

int main() {
  lib::manual_seed(0);
  const lib::Tensor inputs = lib::randn({8, 16});
  const lib::Tensor hidden_weight = lib::randn({32, 16}) * 0.25;
  const lib::Tensor output_weight = lib::randn({32, 4}) * 0.25;
  const lib::Tensor bias = lib::zeros({32});

  const lib::Tensor hidden = lib::relu(lib::linear(inputs, hidden_weight, bias));
  const lib::Tensor probabilities = hidden.matmul(output_weight).softmax(1);
  const lib::Tensor classes = probabilities.argmax(1);

  std::cout << probabilities.slice(0, 0, 2) << '\n' << classes << '\n';
  std::cout << "total: " << probabilities.sum().item<float>() << '\n';
}
