// Datasets, transforms, samplers and loaders give the same examples in the same order.

#include <torch/torch.h>

#include <cstdio>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace {

namespace data = torch::data;
namespace samplers = data::samplers;
namespace transforms = data::transforms;
using torch::Tensor;

struct Squares : data::Dataset<Squares> {
  data::Example<> get(size_t index) override {
    if (index == broken) throw std::out_of_range("unreadable");
    const auto number = static_cast<int64_t>(index);
    return {torch::full({2, 1, 1}, static_cast<double>(number * number)), torch::tensor(number)};
  }
  std::optional<size_t> size() const override { return 11; }

  size_t broken = 99;
};

struct Counter : data::datasets::StreamDataset<Counter, std::vector<size_t>> {
  std::vector<size_t> get_batch(size_t count) override {
    std::vector<size_t> batch(count);
    for (size_t& number : batch) number = next++;
    return batch;
  }
  std::optional<size_t> size() const override { return std::nullopt; }

  size_t next = 0;
};

struct Countdown : data::datasets::StatefulDataset<Countdown, std::vector<size_t>> {
  std::optional<std::vector<size_t>> get_batch(size_t count) override {
    if (left == 0) return std::nullopt;
    return std::vector<size_t>(count, left--);
  }
  std::optional<size_t> size() const override { return std::nullopt; }
  void reset() override { left = 3; }
  void save(torch::serialize::OutputArchive&) const override {}
  void load(torch::serialize::InputArchive&) override {}

  size_t left = 0;
};

struct Shards : data::datasets::ChunkDataReader<size_t> {
  using BatchType = ChunkType;

  ChunkType read_chunk(size_t chunk) override {
    ChunkType examples(chunk * 2 % 7);
    for (size_t i = 0; i < examples.size(); ++i) examples[i] = chunk * 10 + i;
    return examples;
  }
  size_t chunk_count() override { return 5; }
  void reset() override {}
};

void show(const std::vector<size_t>& batch) {
  for (const size_t number : batch) std::printf(" %zu", number);
}
void show(const Tensor& batch) {
  const Tensor flat = batch.flatten();
  for (int64_t i = 0; i < flat.numel(); ++i) std::printf(" %.3f", flat[i].item<double>());
}
void show(const data::Example<>& batch) {
  show(batch.target);
  std::printf(" sum %.4f", batch.data.sum().item<double>());
}

template <class Loader>
void print_epochs(const char* name, const Loader& loader) {
  for (int epoch = 0; epoch < 2; ++epoch) {
    std::printf("%s:", name);
    for (auto& batch : *loader) {
      show(batch);
      std::printf(" |");
    }
    std::printf("\n");
  }
}

void load_by_index() {
  auto stacked = Squares().map(transforms::Normalize<>({1, 2}, {2, 4})).map(transforms::Stack<>());
  for (const size_t workers : {0, 1, 3}) {
    torch::manual_seed(3);
    print_epochs("shuffled",
                 data::make_data_loader(stacked, data::DataLoaderOptions(4).workers(workers)));
    std::printf("next random number: %.6f\n", torch::rand({}).item<double>());
  }
  print_epochs("drop last", data::make_data_loader<samplers::SequentialSampler>(
                                stacked, data::DataLoaderOptions(5).drop_last(true).workers(2)));

  const transforms::TensorLambda<> noise([](Tensor x) { return x + torch::randn_like(x); });
  print_epochs("noise", data::make_data_loader(Squares().map(noise).map(transforms::Stack<>()), 6));

  const transforms::Lambda<data::Example<>, Tensor> label(
      [](data::Example<> x) { return x.target; });
  const transforms::Collate<Tensor> total(
      [](std::vector<Tensor> x) { return torch::stack(x).sum(); });
  print_epochs("collated", data::make_data_loader(Squares().map(label).map(total), 3));

  print_epochs("tensor",
               data::make_data_loader(data::datasets::TensorDataset(torch::arange(10).view({5, 2}))
                                          .map(transforms::Stack<data::TensorExample>()),
                                      2));
}

void load_streams() {
  print_epochs("stream", data::make_data_loader(Counter(), samplers::StreamSampler(7), 3));
  print_epochs("stateful",
               data::make_data_loader(Countdown(), data::DataLoaderOptions(2).workers(1)));
  using Chunks = data::datasets::ChunkDataset<Shards, samplers::SequentialSampler,
                                              samplers::SequentialSampler>;
  const auto chunks = data::datasets::make_shared_dataset<Chunks>(
      Shards(), samplers::SequentialSampler(0), samplers::SequentialSampler(0),
      data::datasets::ChunkDatasetOptions(1, 5));
  print_epochs("chunks", data::make_data_loader(chunks, 5));
}

// Takes a batch, and the rest from a checkpoint.
template <class Sampler>
void sample(const char* name, Sampler sampler, Sampler resumed) {
  std::printf("%s:", name);
  show(*sampler.next(2));
  std::stringstream checkpoint;
  torch::save(sampler, checkpoint);
  torch::load(resumed, checkpoint);
  std::printf(" at %zu:", resumed.index());
  while (const auto batch = resumed.next(3)) show(*batch);
  std::printf("\n");
}

void use_samplers() {
  sample("sequential", samplers::SequentialSampler(6), samplers::SequentialSampler(6));
  const samplers::RandomSampler random(9);
  sample("random", random, samplers::RandomSampler(9));
  for (const bool duplicates : {true, false}) {
    for (size_t rank = 0; rank < 3; ++rank) {
      const samplers::DistributedSequentialSampler ordered(10, 3, rank, duplicates);
      sample("distributed", ordered, ordered);
      const samplers::DistributedRandomSampler fresh(10, 3, rank, duplicates);
      samplers::DistributedRandomSampler shuffled = fresh;
      shuffled.set_epoch(5);
      shuffled.reset();
      sample("distributed random", shuffled, fresh);
    }
  }
}

void fail_in_a_worker() {
  Squares squares;
  squares.broken = 5;
  const auto loader = data::make_data_loader<samplers::SequentialSampler>(
      squares, data::DataLoaderOptions(2).workers(2));
  try {
    for (const auto& batch : *loader) std::printf("batch of %zu\n", batch.size());
  } catch (const data::WorkerException& failure) {
    try {
      std::rethrow_exception(failure.original_exception);
    } catch (const std::out_of_range& original) {
      std::printf("caught: %s\n", original.what());
    }
  }
}

}  // namespace

int main() {
  load_by_index();
  load_streams();
  use_samplers();
  fail_in_a_worker();
}
