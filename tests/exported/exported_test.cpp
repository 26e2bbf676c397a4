#include <gtest/gtest.h>

#include <rushlight/autocast.h>
#include <rushlight/autograd/grad_mode.h>
#include <rushlight/exported.h>
#include <rushlight/ops/ones.h>
#include <rushlight/ops/rand.h>
#include <rushlight/ops/zeros.h>
#include <rushlight/session.h>

#include "support/errors.h"
#include "support/scratch_folder.h"

namespace rush {
namespace {

using testing::fails_with;

const std::string kSample = "tests/io/samples/model.pt2";

struct Accumulator : nn::Module {
  Tensor forward(const Tensor& x) {
    total.add_(x.detach().mm(weight.detach()));
    return x.mm(weight).add(total).add(rand({2, 2}).mul(0));
  }

  Tensor weight = register_parameter("weight", ones({2, 2}).div(3));
  Tensor total = register_buffer("total", zeros({2, 2}));
};

ExportedModule traced(const std::function<Tensor(const Tensor&)>& function) {
  const auto forward = [&](const auto& inputs) { return std::vector{function(inputs[0])}; };
  return trace_function(nn::Module(), forward, {ones({6, 4})});
}

TEST(ExportedModule, HasTheOriginalNamesAndOneTensorForTiedOnes) {
  const ExportedModule module = load_module(kSample);
  EXPECT_EQ(module->named_parameters().keys(),
            (std::vector<std::string>{"first.weight", "second.weight"}));
  EXPECT_EQ(module->parameters().size(), 1);
  EXPECT_TRUE(module->buffers().empty());
  EXPECT_TRUE(module->forward({{"x", ones({4, 4})}})[module->output_index("y")].requires_grad());
  EXPECT_TRUE(
      fails_with({"model.pt2", "only for inputs where"}, [&] { module->forward({ones({3, 4})}); }));
}

TEST(ExportedModule, ACloneSharesNothingAndKeepsTies) {
  const ExportedModule module = load_module(kSample);
  const std::vector<Tensor> copies = module->clone()->parameters();
  ASSERT_EQ(copies.size(), 1);
  EXPECT_TRUE(copies[0].requires_grad() && copies[0].equal(module->parameters()[0]));
  EXPECT_FALSE(copies[0].is_alias_of(module->parameters()[0]));
}

TEST(ExportedModule, WeightsOfAnotherDtypeAreNeitherRunNorSaved) {
  const testing::ScratchFolder folder;
  const ExportedModule module = load_module(kSample);
  module->to(kDouble);
  EXPECT_TRUE(fails_with({"first.weight", "float64"}, [&] { module->forward({ones({4, 4})}); }));
  EXPECT_TRUE(fails_with({"export it again"}, [&] { module->save(folder.path("a.pt2")); }));
  EXPECT_TRUE(folder.file_names().empty());
}

TEST(Trace, LeavesTheModuleAndTheGeneratorAsTheyWere) {
  const auto module = std::make_shared<Accumulator>();
  const Tensor random_state = default_generator().get_state();
  const ExportedModule trace = trace_module(module, ones({2, 2}));
  EXPECT_TRUE(default_generator().get_state().equal(random_state));
  EXPECT_TRUE(module->total.equal(zeros({2, 2})));
  for (int step = 0; step < 2; ++step) {
    const Tensor x = rand({2, 2});
    EXPECT_TRUE(trace->forward({x})[0].equal(module->forward(x)));
  }
}

TEST(Trace, RefusesWhatItWouldFreeze) {
  const auto refuses = [](std::string_view words,
                          const std::function<Tensor(const Tensor&)>& function) {
    return fails_with({"tracing", words}, [&] { traced(function); });
  };
  EXPECT_TRUE(refuses("cannot read", [](auto& x) { return x.mul(x.sum().item()); }));
  EXPECT_TRUE(refuses("cannot read", [](auto& x) { return x.equal(x) ? x : x.neg(); }));
  EXPECT_TRUE(refuses("sizes depend", [](auto& x) { return x.masked_select(x.gt(0)); }));
  EXPECT_TRUE(refuses("generator", [](auto& x) { return x.clone().uniform_(0, 1, Generator(1)); }));
  EXPECT_TRUE(refuses("pointer", [](const Tensor& x) {
    const Tensor mask = zeros({4});
    mask.data_ptr<float>()[1] = 1;
    return x.mul(mask);
  }));
  EXPECT_TRUE(refuses("autocast", [](auto& x) {
    const autocast::Guard mixed(DeviceType::CPU);
    return x.mm(x.t());
  }));
  const Model model = load_model(kSample);
  EXPECT_TRUE(refuses("load_module", [&](auto& x) { return model.run({x})[0]; }));
  EXPECT_EQ(ones({1}).item<float>(), 1);
}

TEST(Trace, SeesIntoAnExportedModule) {
  const ExportedModule inner = load_module(kSample);
  const auto forward = [&](const auto& inputs) {
    return std::vector{inner->forward(inputs)[0].neg()};
  };
  const Tensor x = rand({6, 4});
  EXPECT_TRUE(trace_function(*inner, forward, {ones({6, 4})})
                  ->forward({x})[0]
                  .equal(forward(std::vector{x})[0]));
}

TEST(Model, RunsAlikeInEveryMode) {
  const testing::ScratchFolder folder;
  const auto module = std::make_shared<Accumulator>();
  trace_module(module, ones({2, 2}))->save(folder.path("a.pt2"));
  const Tensor x = rand({2, 2}).requires_grad_();
  const Tensor first = module->forward(x);
  const Tensor second = module->forward(x);

  std::optional<InferenceMode> inference(std::in_place);
  const Model model = load_model(folder.path("a.pt2"));
  Session session(model);
  EXPECT_TRUE(session.run({x})[0].allclose(first));
  Session copy = session.clone();
  inference.reset();

  const autocast::Guard mixed(DeviceType::CPU);
  EXPECT_TRUE(session.run({x})[0].allclose(second));
  copy.set_state("total", zeros({2, 2}).requires_grad_());
  for (const Tensor& output : {copy.run({x})[0], model.run({x})[0]}) {
    EXPECT_TRUE(output.allclose(first));
    EXPECT_FALSE(output.requires_grad() || output.is_inference());
  }
}

}  // namespace
}  // namespace rush
