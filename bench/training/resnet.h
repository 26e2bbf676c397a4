#pragma once

#include <torch/torch.h>

namespace bench {

namespace nn = torch::nn;

inline nn::Conv2d convolution(int64_t in, int64_t out, int64_t window, int64_t stride) {
  return nn::Conv2d(
      nn::Conv2dOptions(in, out, window).stride(stride).padding(window / 2).bias(false));
}

struct BasicBlockImpl : nn::Module {
  BasicBlockImpl(int64_t in, int64_t out, int64_t stride)
      : body{convolution(in, out, 3, stride), nn::BatchNorm2d(out), nn::ReLU(nn::ReLUOptions(true)),
             convolution(out, out, 3, 1), nn::BatchNorm2d(out)} {
    register_module("body", body);
    if (stride == 1) return;
    shortcut = register_module(
        "shortcut", nn::Sequential{convolution(in, out, 1, stride), nn::BatchNorm2d(out)});
  }

  torch::Tensor forward(const torch::Tensor& x) {
    torch::Tensor y = body->forward(x);
    y += shortcut.is_empty() ? x : shortcut->forward(x);
    return y.relu_();
  }

  nn::Sequential body;
  nn::Sequential shortcut{nullptr};
};
TORCH_MODULE(BasicBlock);

/// For small images the stem does not shrink them, as is usual with CIFAR.
inline nn::Sequential resnet18(int64_t classes, bool for_small_images) {
  nn::Sequential net{for_small_images ? convolution(3, 64, 3, 1) : convolution(3, 64, 7, 2),
                     nn::BatchNorm2d(64), nn::ReLU(nn::ReLUOptions(true))};
  if (!for_small_images)
    net->push_back(nn::MaxPool2d(nn::MaxPool2dOptions(3).stride(2).padding(1)));
  int64_t width = 64;
  for (const int64_t next : {64, 128, 256, 512}) {
    net->push_back(BasicBlock(width, next, next / width));
    net->push_back(BasicBlock(next, next, 1));
    width = next;
  }
  net->push_back(nn::AdaptiveAvgPool2d(1));
  net->push_back(nn::Flatten());
  net->push_back(nn::Linear(width, classes));
  return net;
}

}  // namespace bench
