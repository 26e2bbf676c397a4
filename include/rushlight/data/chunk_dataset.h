#pragma once

// A dataset that is too large for memory, and is read a chunk (such as a file) at a time.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <rushlight/data/dataset.h>
#include <rushlight/data/samplers.h>
#include <rushlight/detail/worker_pool.h>

namespace rush::data::datasets {

template <class SingleExample, class Chunk = std::vector<SingleExample>>
class ChunkDataReader {
 public:
  using ExampleType = SingleExample;
  using ChunkType = Chunk;

  ChunkDataReader() = default;
  ChunkDataReader(const ChunkDataReader&) = default;
  ChunkDataReader& operator=(const ChunkDataReader&) = default;
  virtual ~ChunkDataReader() = default;

  /// Several preloaders may call it at once.
  virtual ChunkType read_chunk(size_t chunk_index) = 0;
  virtual size_t chunk_count() = 0;
  virtual void reset() = 0;
};

struct ChunkDatasetOptions {
  ChunkDatasetOptions(size_t preloader_count, size_t batch_size, size_t cache_size = 2048,
                      size_t cross_chunk_shuffle_count = 1);

  /// The threads that read, each of which stays one read ahead.
  RUSH_ARG(size_t, preloader_count);
  RUSH_ARG(size_t, batch_size);
  /// Must hold a batch. It has no other effect: `preloader_count` bounds the memory.
  RUSH_ARG(size_t, cache_size);
  /// How many chunks are read together, and have their examples shuffled as one.
  RUSH_ARG(size_t, cross_chunk_shuffle_count);
};

/// `ChunkSampler` orders the chunks, and `ExampleSampler` the examples of each. Give it to a loader
/// through `make_shared_dataset`.
template <class ChunkReader, class ChunkSampler = samplers::RandomSampler,
          class ExampleSampler = samplers::RandomSampler>
class ChunkDataset final
    : public StatefulDataset<ChunkDataset<ChunkReader, ChunkSampler, ExampleSampler>,
                             typename ChunkReader::ChunkType> {
 public:
  using UnwrappedBatchType = typename ChunkReader::ChunkType;
  using BatchType = std::optional<UnwrappedBatchType>;
  using ChunkSamplerType = ChunkSampler;
  using ExampleSamplerType = ExampleSampler;

  /// `preprocessing_policy` may change what each read gave, in the preloader's thread.
  ChunkDataset(ChunkReader chunk_reader, ChunkSampler chunk_sampler, ExampleSampler example_sampler,
               const ChunkDatasetOptions& options,
               std::function<void(UnwrappedBatchType&)> preprocessing_policy = nullptr)
      : reader_(std::move(chunk_reader)),
        chunk_sampler_(std::move(chunk_sampler)),
        example_sampler_(std::move(example_sampler)),
        options_(options),
        preprocess_(std::move(preprocessing_policy)),
        preloaders_(FullDataLoaderOptions(DataLoaderOptions().workers(options.preloader_count()))) {
  }

  BatchType get_batch(size_t batch_size) override {
    rush::detail::require_of_data(batch_size == options_.batch_size(),
                                  "a ChunkDataset and its loader need the same batch_size");
    BatchType batch;
    exclusive_.run([&] { batch = next_batch(); });
    return batch;
  }
  BatchType get_batch() { return get_batch(options_.batch_size()); }
  std::optional<size_t> size() const override { return std::nullopt; }

  void reset() override {
    exclusive_.run([&] {
      preloaders_.cancel();
      if (!std::exchange(resuming_, false)) {
        reader_.reset();
        chunk_sampler_.reset(reader_.chunk_count());
      }
      chunk_ = {};
      batch_ = {};
      started_ = true;
      preloaders_.begin_epoch();
      for (size_t i = 0; i < options_.preloader_count(); ++i) preload();
    });
  }

  ChunkSampler& chunk_sampler() { return chunk_sampler_; }

  /// After a `load`, the next epoch has the chunks whose reading had not begun.
  void save(serialize::OutputArchive& archive) const override {
    exclusive_.run([&] { chunk_sampler_.save(archive); });
  }
  void load(serialize::InputArchive& archive) override {
    exclusive_.run([&] {
      chunk_sampler_.reset(reader_.chunk_count());
      chunk_sampler_.load(archive);
      resuming_ = true;
    });
  }

 private:
  struct Read : rush::detail::WorkerPool::Job {
    Read(ChunkDataset& dataset, std::vector<size_t> chunks)
        : dataset(dataset), chunks(std::move(chunks)) {}
    void run(size_t /*worker*/) override {
      for (const size_t chunk : chunks) {
        for (auto&& example : dataset.reader_.read_chunk(chunk)) {
          examples.push_back(std::move(example));
        }
      }
      if (dataset.preprocess_) dataset.preprocess_(examples);
    }

    ChunkDataset& dataset;
    std::vector<size_t> chunks;
    UnwrappedBatchType examples;
  };

  void preload() {
    if (auto chunks = chunk_sampler_.next(options_.cross_chunk_shuffle_count())) {
      preloaders_.submit(std::make_unique<Read>(*this, *std::move(chunks)));
    }
  }

  bool take_chunk() {
    chunk_ = {};
    preload();
    const auto read = preloaders_.take();
    if (read == nullptr) return false;
    chunk_ = std::move(static_cast<Read&>(*read).examples);
    example_sampler_.reset(chunk_.size());
    return true;
  }

  BatchType next_batch() {
    rush::detail::require_of_data(started_, "call reset() on a ChunkDataset before get_batch()");
    while (batch_.size() < options_.batch_size()) {
      const auto indices = chunk_.empty()
                               ? std::nullopt
                               : example_sampler_.next(options_.batch_size() - batch_.size());
      if (indices) {
        for (const size_t index : *indices) batch_.push_back(std::move(chunk_.at(index)));
      } else if (!take_chunk()) {
        break;
      }
    }
    if (batch_.empty()) return std::nullopt;
    return std::exchange(batch_, {});
  }

  ChunkReader reader_;
  ChunkSampler chunk_sampler_;
  ExampleSampler example_sampler_;
  const ChunkDatasetOptions options_;
  std::function<void(UnwrappedBatchType&)> preprocess_;
  UnwrappedBatchType chunk_;
  // A member, so that a read that fails loses only its own examples.
  UnwrappedBatchType batch_;
  bool started_ = false;
  bool resuming_ = false;
  rush::detail::Exclusive exclusive_;
  // Last, so that its threads end before what they use.
  rush::detail::WorkerPool preloaders_;
};

}  // namespace rush::data::datasets
