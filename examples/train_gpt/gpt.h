#pragma once

// GPT-2's architecture.

#include <torch/torch.h>

namespace gpt {

namespace nn = torch::nn;
using torch::Tensor;

struct Shape {
  int64_t vocabulary;
  int64_t context;
  int64_t width;
  int64_t heads;
  int64_t layers;
};

class BlockImpl : public nn::Module {
 public:
  explicit BlockImpl(const Shape& shape)
      : heads_(shape.heads),
        attention_norm_(
            register_module("ln_1", nn::LayerNorm(nn::LayerNormOptions({shape.width})))),
        project_in_(register_module("qkv", nn::Linear(shape.width, 3 * shape.width))),
        project_out_(register_module("proj", nn::Linear(shape.width, shape.width))),
        mlp_norm_(register_module("ln_2", nn::LayerNorm(nn::LayerNormOptions({shape.width})))),
        mlp_(register_module("mlp",
                             nn::Sequential{nn::Linear(shape.width, 4 * shape.width), nn::GELU(),
                                            nn::Linear(4 * shape.width, shape.width)})) {}

  Tensor forward(Tensor x) {
    x = x + attend(attention_norm_(x));
    return x + mlp_->forward(mlp_norm_(x));
  }

 private:
  Tensor attend(const Tensor& x) {
    std::vector<Tensor> qkv = project_in_(x).split(x.size(2), 2);
    for (Tensor& part : qkv) part = part.view({x.size(0), x.size(1), heads_, -1}).transpose(1, 2);
    const Tensor mixed =
        torch::scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], {}, 0, /*is_causal=*/true);
    return project_out_(mixed.transpose(1, 2).flatten(2));
  }

  int64_t heads_;
  nn::LayerNorm attention_norm_;
  nn::Linear project_in_;
  nn::Linear project_out_;
  nn::LayerNorm mlp_norm_;
  nn::Sequential mlp_;
};
TORCH_MODULE(Block);

class ModelImpl : public nn::Module {
 public:
  explicit ModelImpl(const Shape& shape)
      : tokens_(register_module("wte", nn::Embedding(shape.vocabulary, shape.width))),
        positions_(register_module("wpe", nn::Embedding(shape.context, shape.width))),
        blocks_(register_module("h", nn::Sequential())),
        norm_(register_module("ln_f", nn::LayerNorm(nn::LayerNormOptions({shape.width})))) {
    for (int64_t layer = 0; layer < shape.layers; ++layer) blocks_->push_back(Block(shape));
    for (auto& parameter : named_parameters()) {
      if (parameter.value().dim() == 2) nn::init::normal_(parameter.value(), 0, 0.02);
      if (parameter.key().ends_with("bias")) nn::init::zeros_(parameter.value());
    }
  }

  /// From tokens, batch by time, to the scores of each one's successor.
  Tensor forward(const Tensor& tokens) {
    const Tensor x = tokens_(tokens) + positions_(torch::arange(tokens.size(1), tokens.options()));
    return torch::linear(norm_(blocks_->forward(x)), tokens_->weight);
  }

  /// Puts `wrap(block)` in the place of each block.
  template <class Wrap>
  void wrap_blocks(const Wrap& wrap) {
    nn::Sequential wrapped;
    for (size_t i = 0; i < blocks_->size(); ++i)
      wrapped->push_back(wrap(blocks_->ptr<BlockImpl>(i)));
    blocks_ = replace_module("h", wrapped);
  }

 private:
  nn::Embedding tokens_;
  nn::Embedding positions_;
  nn::Sequential blocks_;
  nn::LayerNorm norm_;
};
TORCH_MODULE(Model);

}  // namespace gpt
