// Modules of a user's own, containers, and what every module can do.

#include <torch/torch.h>

#include "digest.h"

using namespace torch::nn;
using torch::Tensor;

struct BlockOptions {
  BlockOptions(int64_t width) : width_(width) {}
  TORCH_ARG(int64_t, width);
  TORCH_ARG(double, scale) = 1;
};

struct BlockImpl : Cloneable<BlockImpl> {
  explicit BlockImpl(const BlockOptions& options) : options(options) { BlockImpl::reset(); }

  void reset() override {
    gain = register_parameter("gain", torch::full({options.width()}, options.scale()));
    calls = register_buffer("calls", torch::zeros({}));
    body = register_module("body", Sequential(Linear(options.width(), options.width()), Tanh()));
  }

  Tensor forward(const Tensor& input, double shift = 0.5) {
    calls += 1;
    return input + gain * body->forward(input) + shift;
  }

  BlockOptions options;
  Tensor gain;
  Tensor calls;
  Sequential body = nullptr;

 protected:
  FORWARD_HAS_DEFAULT_ARGS({1, AnyValue(0.5)})
};
TORCH_MODULE(Block);

struct LastState : Module {
  Tensor forward(std::tuple<Tensor, Tensor> result) { return std::get<1>(result); }
};

struct Count : Module {
  Count() : Module("Counter") {}
  int64_t forward(Tensor input) { return input.numel(); }
};

void sequentials(const Tensor& x) {
  run(Sequential(Linear(3, 4), Functional(torch::relu), Block(4), Functional(torch::elu, 2, 1, 1)),
      x);
  run(Sequential({{"first", Linear(3, 2)}, {"second", SigmoidImpl()}}), x);
  run(Sequential(Block(BlockOptions(3).scale(2)), ReLU()), x, -1.0);
  run(Sequential(GRU(3, 2), LastState(), std::make_shared<FlattenImpl>()), sample({4, 2, 3}));
  run(Sequential(ConvTranspose1d(2, 1, 2), Tanh()), sample({1, 2, 3}));

  Sequential grown;
  grown->push_back(Linear(3, 5));
  grown->push_back("norm", BatchNorm1d(5));
  grown->extend(*Sequential(ReLU(), Count()));
  print(*grown);
  std::printf("%d %d %d\n", static_cast<int>(grown->forward<int64_t>(x)),
              static_cast<int>(grown->size()),
              static_cast<int>(grown->at<LinearImpl>(0).options.out_features()));
  for (const AnyModule& module : *grown) std::puts(module.ptr()->name().c_str());

  AnyModule any(Bilinear(3, 3, 1));
  show("AnyModule", x, any.forward(x, x));
  digest("its weight", any.clone().get<Bilinear>()->weight);
}

void lists_and_dictionaries(const Tensor& x) {
  ModuleList list(Linear(3, 3), Block(3));
  list->push_back(Dropout(0.1));
  list->insert(2, Conv2d(1, 1, 1));
  print(*list);
  show("ModuleList", x, list[0]->as<Linear>()->forward(list->at<BlockImpl>(1).forward(x)));
  digest_state(*list->clone());

  ModuleDict dict(std::vector<std::pair<std::string, std::shared_ptr<Module>>>{
      {"b", Linear(3, 1).ptr()}, {"a", ReLU().ptr()}});
  dict->update(std::vector<std::pair<std::string, std::shared_ptr<Module>>>{{"a", Tanh().ptr()},
                                                                            {"c", PReLU().ptr()}});
  print(*dict->clone());
  show("ModuleDict", x, dict["b"]->as<Linear>()->forward(x));

  ParameterList tensors(sample({2}), torch::ones({1, 3}));
  tensors->append(sample({}));
  print(*tensors);
  ParameterDict named;
  named->insert("scale", sample({3}));
  named->insert("shift", tensors[1]);
  print(*named);
  digest_state(*named);
  for (const auto& item : *tensors)
    std::printf("%s %d\n", item.key().c_str(), item->requires_grad());
}

void trees(const Tensor& x) {
  Block block(3);
  run(block, x);
  for (const auto& item : block->named_modules("top")) std::puts(item.key().c_str());
  block->apply([](const std::string& path, const Module& module) {
    std::printf("%s is a %s\n", path.c_str(), module.name().c_str());
  });

  Block copy(std::dynamic_pointer_cast<BlockImpl>(block->clone()));
  block->apply([](Module& module) {
    if (auto* linear = module.as<Linear>()) init::xavier_normal_(linear->weight);
  });
  block->zero_grad(false);
  digest_state(*block);
  copy->to(torch::kDouble);
  copy->eval();
  run(copy, x.detach().to(torch::kDouble));
  std::printf("%d %d\n", block->body->is_training(), copy->body->is_training());

  const Tensor flat = utils::parameters_to_vector(block->parameters());
  digest("as a vector", flat);
  utils::vector_to_parameters(flat * 2, block->parameters());
  block->zero_grad();
  block->body = block->replace_module("body", Sequential(Sigmoid()));
  run(block, x);
}

int main() {
  torch::manual_seed(1);
  const Tensor x = sample({4, 3});
  sequentials(x);
  lists_and_dictionaries(x);
  trees(x);
}
