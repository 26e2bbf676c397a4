// Every optimizer with its options, the schedulers, clipping, and an optimizer of the user's own.

#include <torch/torch.h>

#include <cmath>
#include <cstdio>
#include <memory>
#include <sstream>
#include <vector>

namespace {

namespace optim = torch::optim;
using torch::Tensor;

// A small network whose sizes are no multiple of a vector.
struct Problem {
  explicit Problem(torch::Dtype dtype = torch::kFloat32) {
    torch::manual_seed(7);
    inputs = torch::randn({24, 7}, dtype);
    targets = torch::randn({24, 3}, dtype);
    parameters = {torch::randn({7, 11}, dtype) / 3, torch::randn({11}, dtype),
                  torch::randn({11, 3}, dtype) / 3};
    for (Tensor& parameter : parameters) parameter.requires_grad_();
  }

  Tensor loss() const {
    const Tensor hidden = torch::tanh(inputs.mm(parameters[0]) + parameters[1]);
    return (hidden.mm(parameters[2]) - targets).pow(2).mean();
  }

  Tensor step(optim::Optimizer& optimizer) const {
    return optimizer.step([&] {
      optimizer.zero_grad();
      Tensor value = loss();
      value.backward();
      return value;
    });
  }

  void train(const char* name, optim::Optimizer& optimizer, int steps = 20) const {
    std::printf("%s:", name);
    for (int i = 1; i <= steps; ++i) {
      const auto value = step(optimizer).item<double>();
      if (i % (steps / 4) == 0) std::printf(" %.6f", value);
    }
    for (const Tensor& parameter : parameters)
      std::printf(" %.6f", parameter.norm().item<double>());
    std::printf("\n");
  }

  Tensor inputs;
  Tensor targets;
  std::vector<Tensor> parameters;
};

// Trains, and then carries on in a new optimizer from a checkpoint.
template <class Optimizer, class Options>
void run(const char* name, const Options& options, torch::Dtype dtype = torch::kFloat32,
         int steps = 20) {
  const Problem problem(dtype);
  Optimizer optimizer(problem.parameters, options);
  problem.train(name, optimizer, steps);
  std::stringstream checkpoint;
  torch::save(optimizer, checkpoint);
  Optimizer resumed(problem.parameters, Options(123));
  torch::load(resumed, checkpoint);
  problem.train("  resumed", resumed, 4);
}

void run_all_optimizers() {
  using optim::SGDOptions;
  run<optim::SGD>("SGD", SGDOptions(0.1));
  run<optim::SGD>("SGD momentum", SGDOptions(0.05).momentum(0.9).dampening(0.2).weight_decay(0.01));
  run<optim::SGD>("SGD Nesterov", SGDOptions(0.05).momentum(0.8).nesterov(true));
  using optim::AdamOptions;
  run<optim::Adam>("Adam", AdamOptions());
  run<optim::Adam>("Adam float64", AdamOptions(0.02).eps(1e-3), torch::kFloat64);
  run<optim::Adam>("Adam AMSGrad",
                   AdamOptions(0.03).betas({0.8, 0.7}).weight_decay(0.02).amsgrad(true));
  using optim::AdamWOptions;
  run<optim::AdamW>("AdamW", AdamWOptions(0.02));
  run<optim::AdamW>("AdamW AMSGrad",
                    AdamWOptions(0.02).betas({0.9, 0.8}).weight_decay(0.5).amsgrad(true));
  using optim::AdagradOptions;
  run<optim::Adagrad>("Adagrad", AdagradOptions());
  run<optim::Adagrad>(
      "Adagrad decay",
      AdagradOptions(0.2).lr_decay(0.1).weight_decay(0.01).initial_accumulator_value(0.3).eps(
          1e-2));
  using optim::RMSpropOptions;
  run<optim::RMSprop>("RMSprop", RMSpropOptions());
  run<optim::RMSprop>(
      "RMSprop centered",
      RMSpropOptions(0.005).alpha(0.9).eps(1e-4).weight_decay(0.01).momentum(0.5).centered(true));
  // In float64, since L-BFGS magnifies rounding. libtorch can save only a full history.
  using optim::LBFGSOptions;
  run<optim::LBFGS>("LBFGS", LBFGSOptions(0.3).max_iter(4).history_size(3), torch::kFloat64, 4);
  for (const double lr : {0.01, 1.0, 40.0}) {
    run<optim::LBFGS>("LBFGS Wolfe",
                      LBFGSOptions(lr).max_iter(5).history_size(4).line_search_fn("strong_wolfe"),
                      torch::kFloat64, 4);
  }
}

void use_groups() {
  const Problem problem;
  const std::vector<Tensor>& all = problem.parameters;
  std::vector<optim::OptimizerParamGroup> groups;
  groups.emplace_back(std::vector{all[0]});
  groups.emplace_back(std::vector{all[1]}, std::make_unique<optim::AdamOptions>(0.1));
  optim::Adam optimizer(groups, optim::AdamOptions(0.01).weight_decay(0.1).eps(1e-4));
  optimizer.add_param_group(optim::OptimizerParamGroup(
      {all[2]}, std::make_unique<optim::AdamOptions>(optim::AdamOptions().weight_decay(0.3))));
  for (auto& group : optimizer.param_groups()) {
    auto& options = static_cast<optim::AdamOptions&>(group.options());
    std::printf("group: lr %.4f, weight decay %.4f, eps %.4f, beta %.4f\n", options.lr(),
                options.weight_decay(), options.eps(), std::get<1>(options.betas()));
    options.lr() *= 2;
  }
  problem.train("groups", optimizer);
  auto& state =
      static_cast<optim::AdamParamState&>(*optimizer.state().at(all[1].unsafeGetTensorImpl()));
  std::printf("state: step %d, %.6f\n", static_cast<int>(state.step()),
              state.exp_avg().sum().item<double>());
  optimizer.zero_grad(false);
  std::printf("zeroed: %.1f", all[0].grad().abs().sum().item<double>());
  optimizer.zero_grad();
  std::printf(", defined: %d\n", static_cast<int>(all[0].grad().defined()));
}

struct Halving : optim::LRScheduler {
  using LRScheduler::LRScheduler;
  std::vector<double> get_lrs() override { return {get_current_lrs()[0] / 2 + step_count_}; }
};

template <class Step>
void print_rates(const char* name, optim::Optimizer& optimizer, const Step& step) {
  optimizer.param_groups()[0].options().set_lr(1);
  std::printf("%s:", name);
  for (const float metric :
       {5.0F, 4.0F, 4.0F, 3.9F, 4.5F, 6.0F, 6.1F, 6.0F, 2.0F, 3.0F, 3.0F, 3.0F, 3.0F}) {
    step(metric);
    std::printf(" %.5f", optimizer.param_groups()[0].options().get_lr());
  }
  std::printf("\n");
}

void use_schedulers() {
  optim::SGD optimizer(Problem().parameters, 1);
  optim::StepLR steps(optimizer, 3, 0.5);
  print_rates("StepLR", optimizer, [&](float) { steps.step(); });
  Halving halving(optimizer);
  print_rates("own scheduler", optimizer, [&](float) { halving.step(); });
  using Plateau = optim::ReduceLROnPlateauScheduler;
  Plateau falling(optimizer, Plateau::min, 0.5, 1, 0.15, Plateau::abs);
  print_rates("plateau min", optimizer, [&](float metric) { falling.step(metric); });
  Plateau rising(optimizer, Plateau::max, 0.5, 0, 0.05, Plateau::rel, 2, {0.2F});
  print_rates("plateau max", optimizer, [&](float metric) { rising.step(metric); });
}

void clip() {
  const Problem problem;
  problem.loss().backward();
  using torch::nn::utils::clip_grad_norm_;
  for (const double order : {1.0, 2.0, 3.5, double{INFINITY}}) {
    const double before = clip_grad_norm_(problem.parameters, 100, order);
    clip_grad_norm_(problem.parameters, before / 2, order);
    std::printf("norm: %.6f, clipped: %.6f\n", before,
                clip_grad_norm_(problem.parameters, 100, order));
  }
  torch::nn::utils::clip_grad_value_(problem.parameters, 0.004);
  std::printf("by value: %.6f\n", clip_grad_norm_(problem.parameters[2], 100, 1));
}

struct SignOptions : optim::OptimizerCloneableOptions<SignOptions> {
  TORCH_ARG(double, lr) = 0.02;
};

struct SignState : optim::OptimizerCloneableParamState<SignState> {
  TORCH_ARG(Tensor, average);
};

struct SignDescent : optim::Optimizer {
  explicit SignDescent(std::vector<Tensor> parameters)
      : Optimizer(std::move(parameters), std::make_unique<SignOptions>()) {}

  Tensor step(LossClosure closure) override {
    Tensor loss = closure();
    const torch::NoGradGuard no_grad;
    for (auto& group : param_groups_) {
      for (Tensor& parameter : group.params()) {
        auto& slot = state_[parameter.unsafeGetTensorImpl()];
        if (!slot)
          slot = std::make_unique<SignState>(SignState().average(torch::zeros_like(parameter)));
        Tensor& average = static_cast<SignState&>(*slot).average();
        average.lerp_(parameter.grad(), 0.3);
        parameter.sub_(average.sign(), static_cast<SignOptions&>(group.options()).lr());
      }
    }
    return loss;
  }
};

}  // namespace

int main() {
  run_all_optimizers();
  use_groups();
  use_schedulers();
  clip();
  const Problem problem;
  SignDescent own(problem.parameters);
  problem.train("own optimizer", own);
}
