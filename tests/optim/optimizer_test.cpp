// What libtorch lacks or gets wrong. tests/compat/programs/optimizers.cpp covers the rest.

#include <cfloat>
#include <cmath>
#include <functional>

#include <rushlight/ops/ones.h>
#include <rushlight/ops/randn.h>
#include <rushlight/ops/view_as_complex.h>
#include <rushlight/ops/view_as_real.h>
#include <rushlight/parallel.h>

#include "optim/support.h"

namespace rush::testing {
namespace {

using namespace optim;
using Parameters = std::vector<Tensor>;
using Factory = std::function<std::unique_ptr<Optimizer>(Parameters)>;

template <class Kind, class Options>
Factory factory(Options options) {
  return [=](Parameters parameters) { return std::make_unique<Kind>(parameters, options); };
}

std::vector<Factory> elementwise_optimizers() {
  return {factory<SGD>(SGDOptions(0.1)),
          factory<SGD>(SGDOptions(0.1).momentum(0.9).dampening(0.5).weight_decay(0.1)),
          factory<SGD>(SGDOptions(0.1).momentum(0.5).nesterov(true)),
          factory<Adagrad>(AdagradOptions(0.1).lr_decay(0.1).initial_accumulator_value(0.5)),
          factory<RMSprop>(RMSpropOptions(0.01).alpha(0.8).eps(0.01)),
          factory<RMSprop>(RMSpropOptions(0.01).alpha(0.8).eps(0.01).centered(true).momentum(0.5)),
          factory<Adam>(AdamOptions(0.1).eps(0.01).weight_decay(0.1)),
          factory<AdamW>(
              AdamWOptions(0.1).eps(0.01).betas({0.5, 0.6}).weight_decay(0.5).amsgrad(true))};
}

// Takes `steps` steps, with gradients that are exact in every dtype.
Tensor after_steps(Optimizer& optimizer, int steps, std::optional<ScalarType> grad_dtype = {}) {
  const Tensor x = optimizer.parameters()[0];
  manual_seed(1);
  for (int i = 0; i < steps; ++i) {
    x.mutable_grad() = randn(x.sizes()).mul(8).round().div(8).to(grad_dtype.value_or(x.dtype()));
    optimizer.step();
  }
  return x.detach();
}

TEST(Updates, AgreeForEveryDtypeLayoutAndSize) {
  for (const int64_t size : {1, 15, 17, 513, 20'001}) {
    const Tensor start = randn({size}).to(kBFloat16).to(kFloat).clamp(-2, 2);
    for (const Factory& make : elementwise_optimizers()) {
      const Tensor exact = after_steps(*make({parameter(start.to(kDouble))}), 3);
      for (const auto& [dtype, tolerance] :
           {std::pair(kFloat, 2e-6), {kHalf, 6e-3}, {kBFloat16, 5e-2}}) {
        const Tensor dense = parameter(start.to(dtype));
        EXPECT_LT(distance(after_steps(*make({dense}), 3), exact), tolerance) << size;
        // Gaps send it to the composite.
        const Tensor sparse =
            start.to(dtype).repeat_interleave(2).slice(0, 0, 2 * size, 2).detach();
        EXPECT_LT(distance(after_steps(*make({sparse.requires_grad_()}), 3), exact), tolerance)
            << size;
      }
    }
  }
}

TEST(Updates, PairElementsByIndexWhenLayoutsDiffer) {
  const Tensor start = randn({5, 7});
  for (const Factory& make : elementwise_optimizers()) {
    const Tensor transposed = start.t().contiguous().t().detach().requires_grad_();
    EXPECT_LT(
        distance(after_steps(*make({transposed}), 3), after_steps(*make({parameter(start)}), 3)),
        1e-6);
  }
}

TEST(Updates, DoNotDependOnTheNumberOfThreads) {
  const Tensor start = randn({50'003});
  const int usual = get_num_threads();
  std::vector<Tensor> results;
  for (const int threads : {1, 3}) {
    set_num_threads(threads);
    Adam adam(Parameters{parameter(start)});
    results.push_back(after_steps(adam, 2));
  }
  set_num_threads(usual);
  EXPECT_TRUE(results[0].equal(results[1]));
}

TEST(Updates, TakeAGradientOfAnotherDtype) {
  const Tensor start = randn({40});
  for (const Factory& make : elementwise_optimizers()) {
    const Tensor expected = after_steps(*make({parameter(start)}), 3);
    for (const ScalarType dtype : {kBFloat16, kDouble}) {
      const Tensor x = parameter(start);
      x.set_grad_dtype(dtype);
      EXPECT_LT(distance(after_steps(*make({x}), 3, dtype), expected), 2e-6);
      EXPECT_EQ(x.dtype(), kFloat);
    }
  }
}

TEST(Updates, TreatComplexNumbersAsPairsAsPythonDoes) {
  const std::pair<Factory, std::vector<double>> cases[] = {
      {factory<Adam>(AdamOptions(0.1).weight_decay(0.1)),
       {1.2946320, 1.6997203, -3.3003874, 0.8000566}},
      {factory<RMSprop>(RMSpropOptions(0.1).weight_decay(0.1)),
       {0.9044685, 0.1663568, -5.5787907, 3.3605852}},
      {factory<Adagrad>(AdagradOptions(0.1).weight_decay(0.1)),
       {1.2072203, 1.7688863, -3.2329354, 0.7447780}}};
  for (const auto& [make, expected] : cases) {
    const Tensor x = parameter(view_as_complex(tensor({{1.0, 2.0}, {-3.0, 0.5}})));
    const auto optimizer = make({x});
    for (int i = 0; i < 3; ++i) {
      x.mutable_grad() = x.detach().mul(x.detach());
      optimizer->step();
    }
    EXPECT_LT(distance(view_as_real(x.detach()).flatten(), tensor(expected)), 1e-5);
  }
}

TEST(Updates, KeepZerosAndPassOnNaN) {
  const Tensor x = parameter(ones({3}));
  x.mutable_grad() = tensor({0.0, double{NAN}, 1e30});
  Adam(Parameters{x}).step();
  EXPECT_EQ(x[0].item<float>(), 1);
  EXPECT_TRUE(std::isnan(x[1].item<float>()));
  EXPECT_EQ(x[2].item<float>(), 1);  // Its square overflows.
}

TEST(Updates, LeaveNoDenormalInAMomentAndRestoreTheMode) {
  const Tensor x = parameter(ones({20}));
  Adam adam(Parameters{x}, AdamOptions().betas({0.6, 0.6}));
  x.mutable_grad() = ones({20});
  for (int i = 0; i < 250; ++i) {
    adam.step();
    adam.zero_grad(false);
  }
  const auto& state = static_cast<AdamParamState&>(*adam.state().at(x.unsafeGetTensorImpl()));
  EXPECT_EQ(state.exp_avg().max().item<float>(), 0);
  EXPECT_EQ(state.exp_avg_sq().max().item<float>(), 0);
  volatile float least = FLT_MIN;
  EXPECT_GT(least / 4, 0);
}

TEST(Updates, CountAsWritesForAutograd) {
  for (const Factory& make : elementwise_optimizers()) {
    const Tensor x = parameter(ones({3}));
    const Tensor loss = x.mul(x).sum();
    after_steps(*make({x}), 1);
    EXPECT_TRUE(fails_with({"version"}, [&] { loss.backward(); }));
  }
}

TEST(Optimizer, UpdatesAParameterListedTwiceOnce) {
  const Tensor x = parameter(ones({1}));
  SGD sgd(Parameters{x, x}, 0.25);
  x.mutable_grad() = ones({1});
  sgd.step();
  EXPECT_EQ(x.item<float>(), 0.75);
  EXPECT_DOUBLE_EQ(nn::utils::clip_grad_norm_({x, x}, 10), 1);
  EXPECT_TRUE(fails_with({"another group"}, [&] { sgd.add_param_group(Parameters{x}); }));
  EXPECT_EQ(sgd.param_groups().size(), 1U);
}

TEST(Optimizer, RefusesWhatItCannotUse) {
  const Parameters one{parameter(ones({1}))};
  EXPECT_TRUE(fails_with({"not a leaf"}, [&] { Adam(Parameters{one[0].mul(2)}); }));
  EXPECT_TRUE(fails_with({"undefined"}, [&] { Adam(Parameters{Tensor()}); }));
  EXPECT_TRUE(fails_with({"lr", "-1"}, [&] { Adam(one, -1); }));
  EXPECT_TRUE(fails_with({"betas"}, [&] { Adam(one, AdamOptions().betas({0.9, 1})); }));
  EXPECT_TRUE(fails_with({"nesterov"}, [&] { SGD(one, SGDOptions(1).nesterov(true)); }));
  EXPECT_TRUE(
      fails_with({"strong_wolfe"}, [&] { LBFGS(one, LBFGSOptions().line_search_fn("x")); }));
  EXPECT_TRUE(fails_with({"closure"}, [&] { LBFGS(one).step(nullptr); }));
  Adam adam(Parameters{});
  EXPECT_TRUE(fails_with({"needs AdamOptions"},
                         [&] { adam.add_param_group({one, SGDOptions(1).clone()}); }));
  EXPECT_TRUE(
      fails_with({"eps"}, [&] { adam.add_param_group({one, AdamOptions().eps(NAN).clone()}); }));
}

TEST(Optimizer, LineSearchBacksAwayFromANaNLoss) {
  const Tensor x = parameter(tensor({3.0}, kDouble));
  LBFGS lbfgs(Parameters{x}, LBFGSOptions(50).max_eval(200).line_search_fn("strong_wolfe"));
  lbfgs.step([&] {
    const Tensor at = x.detach();
    x.mutable_grad() = at.reciprocal().neg().add(1);
    return at.sub(at.log()).sum();
  });
  EXPECT_NEAR(x.item<double>(), 1, 1e-3);
}

const AdamOptions kUnusual =
    AdamOptions(0.5).betas({0.1, 0.2}).eps(0.25).weight_decay(0.1).amsgrad(true);

AdamOptions as_a_group(const AdamOptions& options) {
  Adam adam({OptimizerParamGroup({parameter(ones({1}))}, options.clone())}, kUnusual);
  return static_cast<AdamOptions&>(adam.param_groups()[0].options());
}

TEST(GroupOptions, InheritWhatIsNotSet) {
  EXPECT_EQ(as_a_group({}), kUnusual);
  EXPECT_EQ(as_a_group(AdamOptions().eps(2)), AdamOptions(kUnusual).eps(2));
}

TEST(GroupOptions, WinEvenAtTheirTypesDefault) {
  EXPECT_EQ(as_a_group(AdamOptions().weight_decay(0)), AdamOptions(kUnusual).weight_decay(0));
  EXPECT_EQ(as_a_group(AdamOptions(1e-3)), AdamOptions(kUnusual).lr(1e-3));
  AdamOptions options;
  double& kept = options.weight_decay();
  options.lr() = 1e-3;
  options.eps() = 1e-8;
  options.amsgrad() = false;
  std::get<0>(options.betas()) = 0.9;
  kept = 0;
  EXPECT_EQ(as_a_group(options), AdamOptions());
}

TEST(GroupOptions, AreNotSetByReading) {
  AdamOptions options;
  EXPECT_EQ(options.weight_decay(), 0);
  EXPECT_EQ(std::as_const(options).lr(), 1e-3);
  EXPECT_EQ(options.get_lr(), 1e-3);
  EXPECT_EQ(as_a_group(options), kUnusual);
}

TEST(GroupOptions, RememberInACheckpointWhichWereSet) {
  serialize::OutputArchive output;
  serialize::InputArchive input;
  AdamOptions().weight_decay(0).serialize(output);
  pass_through_a_file(output, input);
  AdamOptions loaded(7);
  loaded.serialize(input);
  EXPECT_EQ(as_a_group(loaded), AdamOptions(kUnusual).weight_decay(0));
}

TEST(GroupOptions, InheritWhenReplacedLater) {
  Adam adam(Parameters{parameter(ones({1}))}, kUnusual);
  adam.param_groups()[0].set_options(AdamOptions(2).clone());
  adam.step();
  EXPECT_EQ(static_cast<AdamOptions&>(adam.param_groups()[0].options()),
            AdamOptions(kUnusual).lr(2));
}

// Minimises the sum of x^4 / 4.
Tensor descend(Optimizer& optimizer, int steps) {
  const Tensor x = optimizer.parameters()[0];
  for (int i = 0; i < steps; ++i) {
    optimizer.step([&] {
      x.mutable_grad() = x.detach().pow(3);
      return x.detach().pow(4).sum().div(4);
    });
  }
  return x.detach();
}

TEST(OptimizerCheckpoint, ResumesBitForBit) {
  std::vector<Factory> all = elementwise_optimizers();
  all.push_back(factory<LBFGS>(LBFGSOptions(0.3).max_iter(1).history_size(2)));
  all.push_back(
      factory<LBFGS>(LBFGSOptions().max_iter(2).max_eval(9).line_search_fn("strong_wolfe")));
  for (const Factory& make : all) {
    for (const int steps : {0, 1, 3}) {
      const auto unbroken = make({parameter(randn({6, 7}).clamp(-1, 1)), parameter(ones({2}))});
      const auto resumed = make({parameter(descend(*unbroken, steps)), parameter(ones({2}))});
      resumed->param_groups()[0].options().set_lr(99);
      save_and_load(*unbroken, *resumed);
      EXPECT_TRUE(descend(*resumed, 3).equal(descend(*unbroken, 3)));
    }
  }
}

TEST(OptimizerCheckpoint, ThatDoesNotFitChangesNothing) {
  Adam saved(Parameters{parameter(ones({3}))}, 0.5);
  descend(saved, 1);
  Adam other_sizes(Parameters{parameter(ones({4}))});
  descend(other_sizes, 1);
  EXPECT_TRUE(
      fails_with({"parameter 0", "[3]", "[4]"}, [&] { save_and_load(saved, other_sizes); }));
  EXPECT_EQ(other_sizes.param_groups()[0].options().get_lr(), 1e-3);
  EXPECT_EQ(other_sizes.state().size(), 1U);
  Adam longer(Parameters{parameter(ones({3})), parameter(ones({3}))});
  EXPECT_TRUE(fails_with({"1 parameters", "has 2"}, [&] { save_and_load(saved, longer); }));
  longer.add_param_group(Parameters{});
  EXPECT_TRUE(fails_with({"1 parameter groups"}, [&] { save_and_load(saved, longer); }));
  AdamW other_kind(Parameters{parameter(ones({3}))});
  EXPECT_TRUE(fails_with({"\"Adam\"", "AdamW"}, [&] { save_and_load(saved, other_kind); }));
}

// See samples/make_samples.cpp.
template <class Kind, class Options>
void expect_to_resume_from_sample(const std::string& name, const Options& options) {
  for (const char* writer : {"libtorch", "version_1"}) {
    Kind unbroken(Parameters{parameter(tensor({1.0, -2.0, 3.0})), parameter(ones({2}))}, options);
    Kind resumed(Parameters{parameter(descend(unbroken, 2)), parameter(ones({2}))});
    serialize::InputArchive archive;
    archive.load_from("tests/optim/samples/" + name + "_" + writer + ".pt");
    archive >> resumed;
    EXPECT_EQ(static_cast<Options&>(resumed.param_groups()[0].options()), options);
    EXPECT_LT(distance(descend(resumed, 2), descend(unbroken, 2)), 1e-5) << name << writer;
  }
}

TEST(OptimizerCheckpoint, OfLibtorchOrAnEarlierVersionLoads) {
  expect_to_resume_from_sample<Adam>("adam", AdamOptions(0.1).betas({0.8, 0.9}));
  expect_to_resume_from_sample<LBFGS>("lbfgs",
                                      LBFGSOptions(0.5).max_iter(2).max_eval(9).history_size(2));
}

}  // namespace
}  // namespace rush::testing
