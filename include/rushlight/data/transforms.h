#pragma once

// What `dataset.map(...)` applies. With workers, each has its own copy of a transform.

#include <functional>
#include <utility>
#include <vector>

#include <rushlight/data/example.h>

namespace rush::detail {
/// A float32 tensor of sizes `[channels, 1, 1]`.
Tensor per_channel(ArrayRef<double> values);
Tensor normalize_image(const Tensor& image, const Tensor& mean, const Tensor& stddev);
}  // namespace rush::detail

namespace rush::data::transforms {

template <class InputBatch, class OutputBatch>
class BatchTransform {
 public:
  using InputBatchType = InputBatch;
  using OutputBatchType = OutputBatch;

  BatchTransform() = default;
  BatchTransform(const BatchTransform&) = default;
  BatchTransform& operator=(const BatchTransform&) = default;
  virtual ~BatchTransform() = default;

  virtual OutputBatch apply_batch(InputBatch batch) = 0;
};

/// Changes each example of a batch on its own.
template <class Input, class Output>
class Transform : public BatchTransform<std::vector<Input>, std::vector<Output>> {
 public:
  using InputType = Input;
  using OutputType = Output;

  virtual Output apply(Input input) = 0;

  std::vector<Output> apply_batch(std::vector<Input> batch) override {
    std::vector<Output> results;
    results.reserve(batch.size());
    for (auto&& example : batch) results.push_back(apply(std::move(example)));
    return results;
  }
};

template <class Input, class Output = Input>
class BatchLambda : public BatchTransform<Input, Output> {
 public:
  using FunctionType = std::function<Output(Input)>;

  explicit BatchLambda(FunctionType function) : function_(std::move(function)) {}
  Output apply_batch(Input batch) override { return function_(std::move(batch)); }

 private:
  FunctionType function_;
};

template <class Input, class Output = Input>
class Lambda : public Transform<Input, Output> {
 public:
  using FunctionType = std::function<Output(Input)>;

  explicit Lambda(FunctionType function) : function_(std::move(function)) {}
  Output apply(Input input) override { return function_(std::move(input)); }

 private:
  FunctionType function_;
};

/// Changes an example's data, and leaves its target.
template <class Target = Tensor>
class TensorTransform : public Transform<Example<Tensor, Target>, Example<Tensor, Target>> {
 public:
  using E = Example<Tensor, Target>;

  virtual Tensor operator()(Tensor input) = 0;

  E apply(E example) override {
    example.data = operator()(std::move(example.data));
    return example;
  }
};

template <class Target = Tensor>
class TensorLambda : public TensorTransform<Target> {
 public:
  using FunctionType = std::function<Tensor(Tensor)>;

  explicit TensorLambda(FunctionType function) : function_(std::move(function)) {}
  Tensor operator()(Tensor input) override { return function_(std::move(input)); }

 private:
  FunctionType function_;
};

/// `(image - mean) / stddev`, with one number for each channel or one for all.
template <class Target = Tensor>
struct Normalize : TensorTransform<Target> {
  Normalize(ArrayRef<double> mean, ArrayRef<double> stddev)
      : mean(rush::detail::per_channel(mean)), stddev(rush::detail::per_channel(stddev)) {}

  Tensor operator()(Tensor input) override {
    return rush::detail::normalize_image(input, mean, stddev);
  }

  Tensor mean;
  Tensor stddev;
};

/// Joins a batch into one value of type `T`: `Collation` is the base class, and `Collate` takes a
/// function.
template <class T, class Batch = std::vector<T>>
using Collation = BatchTransform<Batch, T>;
template <class T, class Batch = std::vector<T>>
using Collate = BatchLambda<Batch, T>;

/// Stacks the examples' tensors along a new first dimension.
template <class T = Example<>>
struct Stack;

template <>
struct Stack<Example<>> : Collation<Example<>> {
  Example<> apply_batch(std::vector<Example<>> examples) override;
};

template <>
struct Stack<TensorExample> : Collation<TensorExample> {
  TensorExample apply_batch(std::vector<TensorExample> examples) override;
};

}  // namespace rush::data::transforms
