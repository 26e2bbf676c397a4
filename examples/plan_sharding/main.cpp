// Tells what one rank of a fully sharded GPT needs for a step of AdamW in float32.
//
//   plan_sharding RANKS WIDTH LAYERS VOCABULARY TOKENS     simulates it, in one process
//   mpirun -np N plan_sharding real WIDTH LAYERS VOCABULARY TOKENS     measures it

#include <torch/torch.h>

#include <iostream>

#include <rushlight/distributed.h>

#include "../train_gpt/gpt.h"

namespace {

namespace dist = rush::distributed;
using torch::Tensor;

constexpr int64_t kHeadWidth = 64;

void report(const char* what, uint64_t amount) {
  if (dist::get_rank() == 0) std::cout << what << ": " << amount << '\n';
}

gpt::Model build(const gpt::Shape& shape, torch::Device device) {
  const rush::nn::ParameterDeviceGuard guard(device);
  return gpt::Model(shape);
}

void plan(const gpt::Shape& shape, torch::Device device) {
  const gpt::Model whole = build(shape, device);
  uint64_t parameters = 0;
  for (const Tensor& parameter : whole->parameters()) parameters += parameter.numel();
  whole->wrap_blocks([](const auto& block) { return dist::fully_shard(block); });
  const auto model = dist::fully_shard(whole);
  torch::optim::AdamW optimizer(model->parameters());

  // The optimizer has its state only from the second step on.
  for (int step = 0; step < 2; ++step) {
    optimizer.zero_grad();
    dist::reset_peak_memory(device);
    dist::reset_traffic();
    const Tensor tokens =
        torch::zeros({1, shape.context}, torch::dtype(torch::kLong).device(device));
    torch::cross_entropy_loss(model->forward(tokens)[0], tokens[0]).backward();
    optimizer.step();
  }
  report("parameters", parameters);
  report("bytes of state", dist::memory_use(device).current);
  report("bytes at the peak", dist::memory_use(device).peak);
  report("bytes sent", dist::traffic().bytes_sent);
  report("collectives", dist::traffic().calls);
}

}  // namespace

int main(int argc, char** argv) try {
  TORCH_CHECK(argc == 6, "usage: plan_sharding RANKS|real WIDTH LAYERS VOCABULARY TOKENS");
  const int64_t width = std::stoll(argv[2]);
  TORCH_CHECK(width > 0 && width % kHeadWidth == 0, "WIDTH must be a multiple of ", kHeadWidth);
  const gpt::Shape shape{std::stoll(argv[4]), std::stoll(argv[5]), width, width / kHeadWidth,
                         std::stoll(argv[3])};
  if (std::string(argv[1]) == "real") {
    dist::init_process_group();
    plan(shape, torch::kCPU);
  } else {
    dist::init_process_group("fake", {.world_size = std::stoi(argv[1])});
    plan(shape, torch::kMeta);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
