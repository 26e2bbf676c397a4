// Trains a small GPT to count, on any number of ranks, and resumes from its last checkpoint.
//
//   mpirun -np 4 train_distributed replicated|sharded STEPS FOLDER

#include <torch/torch.h>

#include <iostream>

#include <rushlight/distributed.h>

#include "../train_gpt/gpt.h"

namespace {

namespace dist = rush::distributed;
using torch::Tensor;

constexpr gpt::Shape kShape{.vocabulary = 50, .context = 16, .width = 32, .heads = 2, .layers = 2};
constexpr int64_t kBatch = 12;
constexpr int64_t kStepsPerSave = 5;

// This rank's rows of a batch that depends only on the step. Each row counts in strides of its own.
Tensor own_rows(int64_t step) {
  const Tensor rows = torch::arange(kBatch).unsqueeze(1) + step * kBatch;
  const Tensor batch =
      (rows * 7 + torch::arange(kShape.context + 1) * (rows % 3 + 1)) % kShape.vocabulary;
  return batch.chunk(dist::get_world_size())[dist::get_rank()];
}

template <class Model>
void train(const Model& model, int64_t steps, const std::string& folder) {
  // After sharding, these are the shards.
  torch::optim::AdamW optimizer(model->parameters(), 1e-2);
  const Tensor done = torch::zeros({}, torch::kLong);
  const dist::checkpoint::State state{
      dist::sharded_state_dict(*model), &optimizer, {{"step", done}}};
  if (dist::checkpoint::exists(folder)) dist::checkpoint::load(folder, state);

  for (auto step = done.item<int64_t>(); step < steps; ++step) {
    const Tensor tokens = own_rows(step);
    optimizer.zero_grad();
    const Tensor scores = model->forward(tokens.slice(1, 0, -1));
    const Tensor loss =
        torch::cross_entropy_loss(scores.flatten(0, 1), tokens.slice(1, 1).flatten());
    loss.backward();
    dist::clip_grad_norm_(model->parameters(), 1);
    optimizer.step();

    dist::all_reduce(loss.detach(), dist::ReduceOp::AVG);
    if (dist::get_rank() == 0)
      std::cout << "step " << step << ": loss " << loss.item<float>() << '\n' << std::flush;
    done.fill_(step + 1);
    if ((step + 1) % kStepsPerSave == 0) dist::checkpoint::save(folder, state);
  }
  if (dist::get_rank() == 0 && dist::checkpoint::exists(folder)) {
    dist::checkpoint::merge(folder, folder + "/model.safetensors");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string mode = argc == 4 ? argv[1] : "";
  TORCH_CHECK(mode == "replicated" || mode == "sharded",
              "usage: train_distributed replicated|sharded STEPS FOLDER");
  dist::init_process_group();
  TORCH_CHECK(kBatch % dist::get_world_size() == 0, "the number of ranks must divide ", kBatch);
  torch::manual_seed(0);
  const gpt::Model model(kShape);
  if (mode == "sharded") {
    model->wrap_blocks([](const auto& block) { return dist::fully_shard(block); });
    train(dist::fully_shard(model), std::stoll(argv[2]), argv[3]);
  } else {
    train(dist::data_parallel(model), std::stoll(argv[2]), argv[3]);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
