// Usage: mpirun -np N distributed_bench all_reduce BYTES CALLS | step BATCH STEPS
//
// The first rank prints the median seconds of a call or a step. gloo_rank.py does the same.

#include <torch/torch.h>

#include <algorithm>
#include <chrono>
#include <iostream>

#include <rushlight/distributed.h>

#include "../../examples/train_gpt/gpt.h"

namespace {

namespace dist = rush::distributed;
using torch::Tensor;

constexpr gpt::Shape kSmallGpt{4096, 128, 256, 4, 6};
constexpr int kUntimed = 2;

double median_seconds(int count, const std::function<void()>& work) {
  std::vector<double> seconds;
  for (int i = -kUntimed; i < count; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (i >= 0) seconds.push_back(taken.count());
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds.at(seconds.size() / 2);
}

double time_all_reduce(int64_t bytes, int calls) {
  const Tensor values = torch::zeros({bytes / 4});
  return median_seconds(calls, [&] { dist::all_reduce(values); });
}

// One rank alone trains the plain model.
double time_step(int64_t batch, int steps) {
  const gpt::Model model(kSmallGpt);
  const auto parallel = dist::get_world_size() > 1 ? dist::data_parallel(model) : nullptr;
  torch::optim::AdamW optimizer(model->parameters(), 1e-4);
  const Tensor tokens =
      torch::randint(kSmallGpt.vocabulary, {batch, kSmallGpt.context}, torch::kLong);
  return median_seconds(steps, [&] {
    optimizer.zero_grad();
    const Tensor scores = parallel ? parallel(tokens) : model(tokens);
    torch::cross_entropy_loss(scores.flatten(0, 1), tokens.flatten()).backward();
    optimizer.step();
  });
}

}  // namespace

int main(int argc, char** argv) try {
  TORCH_CHECK(argc == 4, "usage: distributed_bench all_reduce BYTES CALLS | step BATCH STEPS");
  torch::set_num_threads(1);
  dist::init_process_group();
  const auto time = std::string(argv[1]) == "step" ? time_step : time_all_reduce;
  const double seconds = time(std::stoll(argv[2]), std::stoi(argv[3]));
  if (dist::get_rank() == 0) std::cout << seconds << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
