#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <rushlight/data/dataset.h>
#include <rushlight/data/loader_options.h>
#include <rushlight/data/samplers.h>
#include <rushlight/detail/worker_pool.h>

namespace rush::data {

/// An input iterator over one epoch. Its copies share their position.
template <class Batch>
class Iterator {
 public:
  using difference_type = std::ptrdiff_t;
  using value_type = Batch;
  using pointer = Batch*;
  using reference = Batch&;
  using iterator_category = std::input_iterator_tag;

  /// The end of any epoch.
  Iterator() = default;
  explicit Iterator(std::function<std::optional<Batch>()> next)
      : position_(std::make_shared<Position>(std::move(next))) {}

  Batch& operator*() const {
    rush::detail::require_of_data(!at_end(), "the loader's iterator is past the last batch");
    return *position_->batch;
  }
  Batch* operator->() const { return &**this; }
  Iterator& operator++() {
    **this;
    position_->advance();
    return *this;
  }
  void operator++(int) { ++*this; }
  bool operator==(const Iterator& other) const {
    return position_ == other.position_ || (at_end() && other.at_end());
  }

 private:
  struct Position {
    explicit Position(std::function<std::optional<Batch>()> next) : next(std::move(next)) {}
    void advance() {
      batch = next();
      started = true;
    }

    std::function<std::optional<Batch>()> next;
    std::optional<Batch> batch;
    bool started = false;
  };

  // The first batch is loaded when it is first needed.
  bool at_end() const {
    if (position_ == nullptr) return true;
    if (!position_->started) position_->advance();
    return !position_->batch;
  }

  std::shared_ptr<Position> position_;
};

template <class Dataset, class Batch, class BatchRequest>
class DataLoaderBase {
 public:
  using BatchType = Batch;
  using BatchRequestType = BatchRequest;

  DataLoaderBase(const DataLoaderBase&) = delete;
  DataLoaderBase& operator=(const DataLoaderBase&) = delete;
  virtual ~DataLoaderBase() = default;

  /// Starts an epoch, and abandons the one in progress.
  Iterator<Batch> begin() {
    pool_.cancel();
    reset();
    pool_.begin_epoch();
    for (size_t ahead = 0; options_.workers > 0 && ahead < options_.max_jobs; ++ahead) {
      if (!prefetch()) break;
    }
    return Iterator<Batch>([this] { return next(); });
  }
  Iterator<Batch> end() { return {}; }

  /// Ends the worker threads, which the destructor does too.
  void join() { pool_.join(); }
  const FullDataLoaderOptions& options() const noexcept { return options_; }

 protected:
  DataLoaderBase(Dataset dataset, const DataLoaderOptions& options)
      : options_(options), pool_(options_) {
    if constexpr (!Dataset::is_stateful) {
      for (size_t worker = 1; worker < options_.workers; ++worker) {
        datasets_.push_back(std::make_unique<Dataset>(dataset));
      }
    }
    datasets_.push_back(std::make_unique<Dataset>(std::move(dataset)));
  }

  virtual void reset() = 0;
  /// None at the end of the epoch.
  virtual std::optional<BatchRequest> get_batch_request() = 0;

  /// Workers share a stateful dataset, and have a copy each of any other.
  Dataset& dataset_of(size_t worker) { return *datasets_[worker % datasets_.size()]; }

 private:
  struct Job : rush::detail::WorkerPool::Job {
    Job(DataLoaderBase& loader, BatchRequest request)
        : loader(loader), request(std::move(request)) {}
    void run(size_t worker) override {
      batch = loader.dataset_of(worker).get_batch(std::move(request));
    }

    DataLoaderBase& loader;
    BatchRequest request;
    std::optional<Batch> batch;
  };

  bool prefetch() {
    std::optional<BatchRequest> request = get_batch_request();
    if (!request) return false;
    pool_.submit(std::make_unique<Job>(*this, *std::move(request)));
    return true;
  }

  std::optional<Batch> next() {
    if (options_.workers == 0) {
      std::optional<BatchRequest> request = get_batch_request();
      if (!request) return std::nullopt;
      return dataset_of(0).get_batch(*std::move(request));
    }
    try {
      // A stateful dataset may have ended for one job while a later job still got a batch.
      while (const auto finished = pool_.take()) {
        std::optional<Batch>& batch = static_cast<Job&>(*finished).batch;
        if (!batch) continue;
        prefetch();
        return std::move(batch);
      }
    } catch (const WorkerException&) {
      prefetch();  // The caller may carry on with the next batch.
      throw;
    }
    return std::nullopt;
  }

  FullDataLoaderOptions options_;
  std::vector<std::unique_ptr<Dataset>> datasets_;
  // Last, so that its threads end before the datasets do.
  rush::detail::WorkerPool pool_;
};

/// Loads the batches that a sampler chooses.
template <class Dataset, class Sampler>
class StatelessDataLoader : public DataLoaderBase<Dataset, typename Dataset::BatchType,
                                                  typename Sampler::BatchRequestType> {
 public:
  StatelessDataLoader(Dataset dataset, Sampler sampler, const DataLoaderOptions& options)
      : StatelessDataLoader::DataLoaderBase(std::move(dataset), options),
        sampler_(std::move(sampler)) {}

  /// For calls such as `set_epoch`.
  Sampler& sampler() { return sampler_; }

 private:
  void reset() override { sampler_.reset(); }

  std::optional<typename Sampler::BatchRequestType> get_batch_request() override {
    const FullDataLoaderOptions& options = this->options();
    auto request = sampler_.next(options.batch_size);
    if (request && options.drop_last && request->size() < options.batch_size) return std::nullopt;
    return request;
  }

  Sampler sampler_;
};

/// Loads batches until the dataset has no more.
template <class Dataset>
class StatefulDataLoader : public DataLoaderBase<Dataset, typename Dataset::BatchType::value_type,
                                                 typename Dataset::BatchRequestType> {
 public:
  StatefulDataLoader(Dataset dataset, const DataLoaderOptions& options)
      : StatefulDataLoader::DataLoaderBase(std::move(dataset), options) {}

 private:
  void reset() override { this->dataset_of(0).reset(); }

  std::optional<typename Dataset::BatchRequestType> get_batch_request() override {
    return this->options().batch_size;
  }
};

template <class Dataset, class Sampler>
  requires(!Dataset::is_stateful)
std::unique_ptr<StatelessDataLoader<Dataset, Sampler>> make_data_loader(
    Dataset dataset, Sampler sampler, const DataLoaderOptions& options) {
  return std::make_unique<StatelessDataLoader<Dataset, Sampler>>(std::move(dataset),
                                                                 std::move(sampler), options);
}

/// Makes the sampler from the dataset's size.
template <class Sampler = samplers::RandomSampler, class Dataset>
  requires(!Dataset::is_stateful && std::is_constructible_v<Sampler, size_t>)
std::unique_ptr<StatelessDataLoader<Dataset, Sampler>> make_data_loader(
    Dataset dataset, const DataLoaderOptions& options = {}) {
  const std::optional<size_t> size = dataset.size();
  rush::detail::require_of_data(size.has_value(),
                                "the dataset does not know its size, so pass a sampler too");
  return data::make_data_loader(std::move(dataset), Sampler(*size), options);
}

template <class Dataset>
  requires(Dataset::is_stateful)
std::unique_ptr<StatefulDataLoader<Dataset>> make_data_loader(
    Dataset dataset, const DataLoaderOptions& options = {}) {
  return std::make_unique<StatefulDataLoader<Dataset>>(std::move(dataset), options);
}

}  // namespace rush::data
