// Errors, and what libtorch lacks or gets wrong. tests/compat compares the rest with libtorch.

#include <gtest/gtest.h>

#include <rushlight/from_data.h>
#include <rushlight/nn.h>
#include <rushlight/ops/allclose.h>
#include <rushlight/ops/ones.h>
#include <rushlight/ops/randn.h>
#include <rushlight/tensor_operators.h>

#include "support/errors.h"

namespace rush::nn {
namespace {

using rush::testing::fails_with;
using Names = std::vector<std::string>;

Names state_names(const Module& module) {
  Names names;
  for (const auto& [name, tensor] : module.state_dict()) names.push_back(name);
  return names;
}

bool close(const Tensor& a, const Tensor& b) {
  return a.sizes() == b.sizes() && allclose(a, b, 1e-4, 1e-5);
}

TEST(OrderedDict, FindsKeysAfterInsertionsAndErasures) {
  OrderedDict<std::string, int> dict{{"c", 1}, {"a", 2}, {"d", 3}, {"b", 4}};
  dict.erase("a");
  dict.insert("a", 5);
  EXPECT_EQ(dict.keys(), (Names{"c", "d", "b", "a"}));
  for (const auto& item : dict) EXPECT_EQ(dict[item.key()], *item);
  EXPECT_TRUE(fails_with({"\"b\"", "already"}, [&] { dict.insert("b", 0); }));
  EXPECT_TRUE(fails_with({"\"e\"", "not defined"}, [&] { dict["e"]; }));
  dict.clear();
  EXPECT_THROW(dict.back(), IndexError);
}

TEST(Module, ListsATiedParameterOnceButSavesBothNames) {
  const Linear head(LinearOptions(3, 5).bias(false));
  const Sequential model(Embedding(EmbeddingOptions(5, 3)._weight(head->weight)), head);
  EXPECT_EQ(model->parameters().size(), 1);
  EXPECT_EQ(state_names(*model), (Names{"0.weight", "1.weight"}));
}

TEST(Module, OrdersItsStateAsPythonDoes) {
  EXPECT_EQ(state_names(*Sequential(BatchNorm1d(2), PReLU())),
            (Names{"0.weight", "0.bias", "0.running_mean", "0.running_var", "0.num_batches_tracked",
                   "1.weight"}));
}

TEST(Module, ConvertsGradientsButNotCounters) {
  const BatchNorm1d norm(2);
  norm(randn({3, 2})).sum().backward();
  norm->to(kDouble);
  EXPECT_EQ(norm->weight.grad().dtype(), kDouble);
  EXPECT_EQ(norm->running_var.dtype(), kDouble);
  EXPECT_EQ(norm->num_batches_tracked.dtype(), kLong);
}

TEST(Module, ClonesKeepNamesAndModesAndShareNothing) {
  const Sequential model({{"table", Embedding(EmbeddingOptions(4, 2)._weight(ones({4, 2})))},
                          {"inner", Sequential(Dropout())}});
  model->eval();
  const Sequential copy(std::dynamic_pointer_cast<SequentialImpl>(model->clone()));
  init::zeros_(model->parameters()[0]);
  EXPECT_EQ(state_names(*copy), Names{"table.weight"});
  EXPECT_TRUE(close(copy(tensor({1, 2})), ones({2, 2})));

  const ParameterList list(randn({2}).requires_grad_());
  const Tensor cloned = list->clone()->parameters()[0];
  EXPECT_TRUE(close(cloned, list[0]) && cloned.requires_grad() && !cloned.is_alias_of(list[0]));
}

TEST(Module, RefusesMisuse) {
  struct Forgetful : Cloneable<Forgetful> {
    Forgetful() { register_parameter("weight", ones({1})); }
    void reset() override {}
  };
  Module module;
  EXPECT_TRUE(fails_with({"dot", "a.b"}, [&] { module.register_buffer("a.b", ones({1})); }));
  EXPECT_TRUE(
      fails_with({"null"}, [&] { module.register_module("a", std::shared_ptr<Module>()); }));
  EXPECT_TRUE(fails_with({"include_self"}, [&] { module.modules(); }));
  EXPECT_TRUE(fails_with({"Cloneable"}, [&] { module.clone(); }));
  EXPECT_TRUE(fails_with({"Forgetful", "reset()"}, [] { Forgetful().clone(); }));
  EXPECT_TRUE(fails_with({"empty"}, [] { Linear(nullptr)(ones({1})); }));
}

TEST(Containers, KeepTheirRegisteredChildrenInStep) {
  const ModuleList list{ReLU(), Tanh(), Sigmoid()};
  list->insert(0, PReLU());
  list->extend(*list);
  EXPECT_EQ(list->size(), 8);
  EXPECT_EQ(list->children(), std::vector(list->begin(), list->end()));

  const ModuleDict dict;
  dict->update({{"a", PReLU().ptr()}, {"b", PReLU().ptr()}});
  dict->pop("a");
  EXPECT_EQ(state_names(*dict), Names{"b.weight"});
}

TEST(Containers, NameWhatDoesNotFit) {
  const Tensor x = ones({1, 2});
  const Sequential model{Linear(2, 2)};
  EXPECT_TRUE(fails_with<TypeError>({"given 2", "at most 1"}, [&] { model(x, x); }));
  EXPECT_TRUE(
      fails_with<TypeError>({"given 1", "up to 2"}, [&] { AnyModule(MSELoss()).forward(x); }));
  EXPECT_TRUE(fails_with<TypeError>({"Tensor", "double"}, [&] { model(1.0); }));
  EXPECT_TRUE(fails_with<TypeError>({"ReLUImpl", "LinearImpl"}, [&] { model->at<ReLUImpl>(0); }));
  EXPECT_TRUE(fails_with<IndexError>({"no item 1"}, [&] { model[1]; }));
}

TEST(Layers, RefuseBadOptionsAndInputs) {
  EXPECT_TRUE(fails_with({"2 values", "3"}, [] { Conv2dOptions(1, 1, {1, 2, 3}); }));
  EXPECT_TRUE(fails_with({"groups"}, [] { Conv2d(Conv2dOptions(3, 4, 1).groups(2)); }));
  EXPECT_TRUE(
      fails_with({"stride"}, [] { Conv1d(Conv1dOptions(1, 1, 3).padding(kSame).stride(2)); }));
  EXPECT_TRUE(fails_with({"1.5"}, [] { Dropout(1.5); }));
  EXPECT_TRUE(fails_with({"num_heads"}, [] { MultiheadAttention(6, 0); }));
  EXPECT_TRUE(fails_with({"proj_size"}, [] { LSTM(LSTMOptions(2, 2).proj_size(2)); }));
  EXPECT_TRUE(
      fails_with({"padding_idx"}, [] { Embedding(EmbeddingOptions(3, 2).padding_idx(3)); }));
  EXPECT_TRUE(fails_with({"cutoffs"}, [] { AdaptiveLogSoftmaxWithLossImpl(4, 5, {3, 5}); }));
  EXPECT_TRUE(fails_with({"BatchNorm2d", "[2, 3]"}, [] { BatchNorm2d(3)(ones({2, 3})); }));
  EXPECT_TRUE(fails_with({"one value", "eval()"}, [] { BatchNorm1d(3)(ones({1, 3})); }));
  EXPECT_TRUE(fails_with({"size or scale_factor"}, [] { Upsample()(ones({1, 1, 2})); }));
  EXPECT_TRUE(fails_with({"dimensions"}, [] { AdaptiveAvgPool3d(1)(ones({2})); }));
}

TEST(Layers, PadUnevenKernelsToTheSameSize) {
  const Conv2d conv(Conv2dOptions(1, 1, {2, 5}).padding(kSame).padding_mode(kReflect));
  EXPECT_EQ(conv(ones({1, 1, 6, 7})).sizes(), IntArrayRef({1, 1, 6, 7}));
}

TEST(Layers, TakeASequenceWithNoBatch) {
  const LSTM lstm(LSTMOptions(3, 2).batch_first(true));
  const Tensor steps = randn({4, 3});
  const auto [output, state] = lstm(steps);
  EXPECT_TRUE(close(output, std::get<0>(lstm(steps.unsqueeze(0)))[0]));
  EXPECT_TRUE(close(std::get<0>(state)[0], output[3]));
}

TEST(Attention, TakesBoolMasksAsPythonDoes) {
  const MultiheadAttention attention(4, 2);
  const Tensor x = randn({3, 2, 4});
  const Tensor causal = TransformerImpl::generate_square_subsequent_mask(3);
  const Tensor expected = std::get<0>(attention(x, x, x, Tensor(), true, causal));
  for (const bool need_weights : {false, true}) {
    for (const Tensor& mask : {causal < 0, (causal < 0).expand({4, 3, 3})}) {
      EXPECT_TRUE(close(std::get<0>(attention(x, x, x, Tensor(), need_weights, mask)), expected));
    }
  }
  EXPECT_TRUE(fails_with({"attn_mask"}, [&] { attention(x, x, x, Tensor(), true, ones({2, 2})); }));
}

TEST(WeightNorm, LearnsMagnitudeAndDirectionUnderPythonsNames) {
  const Conv1d plain(2, 3, 2);
  const WeightNorm<Conv1d> layer = utils::weight_norm(plain);
  const Tensor x = randn({1, 2, 5});
  EXPECT_EQ(state_names(*layer), (Names{"bias", "weight_g", "weight_v"}));
  EXPECT_TRUE(close(layer(x), plain(x)));

  plain(x).square().sum().backward();
  Sequential{layer}(x).square().sum().backward();
  const Tensor along = (plain->weight.grad() * plain->weight / layer->weight_g).sum({1, 2}, true);
  EXPECT_TRUE(close(layer->weight_g.grad(), along));
  EXPECT_TRUE(close(layer->weight_v.grad(),
                    plain->weight.grad() - along * plain->weight / layer->weight_g));

  const std::shared_ptr<Module> copy = layer->clone();
  init::zeros_(layer->weight_g);
  EXPECT_TRUE(close(copy->as<WeightNorm<Conv1d>>()->forward(x), plain(x)));
}

}  // namespace
}  // namespace rush::nn
