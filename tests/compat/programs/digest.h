#pragma once

// Prints a few numbers that change if any element of a tensor does.

#include <torch/torch.h>

#include <cmath>
#include <cstdio>
#include <sstream>
#include <string>
#include <tuple>

inline void digest(const std::string& name, const torch::Tensor& tensor) {
  std::printf("  %s", name.c_str());
  if (!tensor.defined()) {
    std::printf(" undefined\n");
    return;
  }
  const torch::Tensor values = tensor.detach().to(torch::kDouble).contiguous();
  double magnitude = 0;
  double weighted = 0;
  for (int64_t i = 0; i < values.numel(); ++i) {
    magnitude += std::abs(values.data_ptr<double>()[i]) / values.numel();
    weighted += values.data_ptr<double>()[i] * std::cos(i) / values.numel();
  }
  for (const int64_t size : tensor.sizes()) std::printf(" %d", static_cast<int>(size));
  // Shifted by the magnitude, so that terms that cancel leave no rounding error on its own.
  std::printf(": %.6f %.6f\n", magnitude, 2 * magnitude + weighted);
}

// Digests each tensor of a result, and returns a loss that depends on them all.
inline torch::Tensor digest_result(const torch::Tensor& result) {
  digest("result", result);
  if (!result.defined() || !result.requires_grad()) return torch::zeros({});
  return (result * torch::arange(result.numel()).cos().view(result.sizes())).sum();
}

template <class First, class Second>
torch::Tensor digest_result(const std::tuple<First, Second>& result) {
  const torch::Tensor first = digest_result(std::get<0>(result));
  return first + digest_result(std::get<1>(result));
}

template <class Result>
void digest_and_differentiate(const Result& result, const torch::Tensor& input) {
  const torch::Tensor loss = digest_result(result);
  if (loss.requires_grad()) loss.backward();
  if (!input.requires_grad() || !input.is_leaf()) return;
  digest("gradient", input.grad());
  input.mutable_grad() = torch::Tensor();
}

inline void digest_state(const torch::nn::Module& module) {
  for (const auto& item : module.named_parameters()) {
    digest(item.key(), *item);
    if (item->grad().defined()) digest("its gradient", item->grad());
  }
  for (const auto& item : module.named_buffers()) digest(item.key(), *item);
}

inline void print(const torch::nn::Module& module) {
  std::ostringstream text;
  text << module;
  std::puts(text.str().c_str());
}

/// Prints a module, and digests its result, gradients and state.
template <class Holder, class... Rest>
void run(Holder module, const torch::Tensor& input, const Rest&... rest) {
  print(*module);
  digest_and_differentiate(module->forward(input, rest...), input);
  digest_state(*module);
}

/// The same, for what a function gave.
template <class Result>
void show(const char* function, const torch::Tensor& input, const Result& result) {
  std::puts(function);
  digest_and_differentiate(result, input);
}

inline torch::Tensor sample(torch::IntArrayRef sizes) {
  return torch::randn(sizes).requires_grad_();
}
