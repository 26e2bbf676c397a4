#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <rushlight/data/example.h>
#include <rushlight/serialize/archive.h>

namespace rush::detail {
template <class Batch>
inline constexpr bool kIsOptionalBatch = false;
template <class Batch>
inline constexpr bool kIsOptionalBatch<std::optional<Batch>> = true;

template <class Source, class Transform>
using MappedBatch =
    std::conditional_t<Source::is_stateful, std::optional<typename Transform::OutputBatchType>,
                       typename Transform::OutputBatchType>;
}  // namespace rush::detail

namespace rush::data::datasets {

template <class Source, class Transform>
class MapDataset;

/// A source of whole batches. `Self` is the class that derives from it.
template <class Self, class Batch = std::vector<Example<>>, class BatchRequest = ArrayRef<size_t>>
class BatchDataset {
 public:
  using SelfType = Self;
  using BatchType = Batch;
  using BatchRequestType = BatchRequest;
  /// A dataset whose batches are optional needs no sampler: it says itself when an epoch ends.
  static constexpr bool is_stateful = rush::detail::kIsOptionalBatch<Batch>;

  BatchDataset() = default;
  BatchDataset(const BatchDataset&) = default;
  BatchDataset& operator=(const BatchDataset&) = default;
  virtual ~BatchDataset() = default;

  virtual Batch get_batch(BatchRequest request) = 0;
  /// The number of examples, if that is known.
  virtual std::optional<size_t> size() const = 0;

  /// A dataset that applies `transform` to each batch of this one.
  template <class Transform>
  MapDataset<Self, Transform> map(Transform transform) & {
    return {static_cast<Self&>(*this), std::move(transform)};
  }
  template <class Transform>
  MapDataset<Self, Transform> map(Transform transform) && {
    return {static_cast<Self&&>(*this), std::move(transform)};
  }
};

/// A source of single examples, by index.
template <class Self, class SingleExample = Example<>>
class Dataset : public BatchDataset<Self, std::vector<SingleExample>> {
 public:
  using ExampleType = SingleExample;

  virtual ExampleType get(size_t index) = 0;

  std::vector<ExampleType> get_batch(ArrayRef<size_t> indices) override {
    std::vector<ExampleType> examples;
    examples.reserve(indices.size());
    for (const size_t index : indices) examples.push_back(get(index));
    return examples;
  }
};

/// A source that is only asked how many examples to give. It goes with a `StreamSampler`.
template <class Self, class Batch = std::vector<Example<>>>
using StreamDataset = BatchDataset<Self, Batch, size_t>;

/// A source that keeps its own position, and returns no batch at the end of an epoch. All the
/// workers of a loader call the same one, so with several it has to be thread-safe.
template <class Self, class Batch = std::vector<Example<>>, class BatchRequest = size_t>
class StatefulDataset : public BatchDataset<Self, std::optional<Batch>, BatchRequest> {
 public:
  /// Starts an epoch.
  virtual void reset() = 0;
  virtual void save(serialize::OutputArchive& archive) const = 0;
  virtual void load(serialize::InputArchive& archive) = 0;

  friend serialize::OutputArchive& operator<<(serialize::OutputArchive& archive,
                                              const StatefulDataset& dataset) {
    dataset.save(archive);
    return archive;
  }
  friend serialize::InputArchive& operator>>(serialize::InputArchive& archive,
                                             StatefulDataset& dataset) {
    dataset.load(archive);
    return archive;
  }
};

template <class Source, class Transform>
class MapDataset : public BatchDataset<MapDataset<Source, Transform>,
                                       rush::detail::MappedBatch<Source, Transform>,
                                       typename Source::BatchRequestType> {
 public:
  using DatasetType = Source;
  using TransformType = Transform;
  using BatchRequestType = typename Source::BatchRequestType;
  using OutputBatchType = rush::detail::MappedBatch<Source, Transform>;

  MapDataset(Source dataset, Transform transform)
      : source_(std::move(dataset)), transform_(std::move(transform)) {}

  OutputBatchType get_batch(BatchRequestType request) override {
    auto batch = source_.get_batch(std::move(request));
    if constexpr (Source::is_stateful) {
      if (!batch) return std::nullopt;
      return transform_.apply_batch(*std::move(batch));
    } else {
      return transform_.apply_batch(std::move(batch));
    }
  }
  std::optional<size_t> size() const override { return source_.size(); }
  void reset() { source_.reset(); }

  const Source& dataset() const noexcept { return source_; }
  const Transform& transform() const noexcept { return transform_; }

 private:
  Source source_;
  Transform transform_;
};

template <class Source, class Transform>
MapDataset<Source, Transform> map(Source dataset, Transform transform) {
  return {std::move(dataset), std::move(transform)};
}

/// A handle whose copies share one dataset, where each worker would otherwise get its own.
template <class Shared>
class SharedBatchDataset
    : public BatchDataset<SharedBatchDataset<Shared>, typename Shared::BatchType,
                          typename Shared::BatchRequestType> {
 public:
  using BatchType = typename Shared::BatchType;
  using BatchRequestType = typename Shared::BatchRequestType;

  SharedBatchDataset(std::shared_ptr<Shared> dataset) : shared_(std::move(dataset)) {}

  BatchType get_batch(BatchRequestType request) override {
    return shared_->get_batch(std::move(request));
  }
  std::optional<size_t> size() const override { return shared_->size(); }
  void reset() { shared_->reset(); }

  Shared& operator*() const { return *shared_; }
  Shared* operator->() const { return shared_.get(); }

 private:
  std::shared_ptr<Shared> shared_;
};

template <class Shared, class... Arguments>
SharedBatchDataset<Shared> make_shared_dataset(Arguments&&... arguments) {
  return std::make_shared<Shared>(std::forward<Arguments>(arguments)...);
}

/// The entries of a tensor's first dimension.
struct TensorDataset : Dataset<TensorDataset, TensorExample> {
  explicit TensorDataset(Tensor tensor) : tensor(std::move(tensor)) {}
  /// Stacks them.
  explicit TensorDataset(const std::vector<Tensor>& tensors);

  TensorExample get(size_t index) override;
  std::optional<size_t> size() const override;

  Tensor tensor;
};

}  // namespace rush::data::datasets

namespace rush::data {
using datasets::BatchDataset;
using datasets::Dataset;
}  // namespace rush::data
