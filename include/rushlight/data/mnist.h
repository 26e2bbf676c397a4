#pragma once

#include <optional>
#include <string>

#include <rushlight/data/dataset.h>

namespace rush::data {

/// Reads a file in MNIST's IDX format, plain or gzipped, with its own dtype and sizes.
Tensor read_idx(const std::string& path);

namespace datasets {

/// MNIST, or a set in its format such as Fashion-MNIST, read into memory. `root` holds
/// `train-images-idx3-ubyte`, `train-labels-idx1-ubyte` and their `t10k-` twins, plain or gzipped.
class MNIST : public Dataset<MNIST> {
 public:
  enum class Mode { kTrain, kTest };

  explicit MNIST(const std::string& root, Mode mode = Mode::kTrain);

  Example<> get(size_t index) override;
  std::optional<size_t> size() const override;
  bool is_train() const noexcept { return mode_ == Mode::kTrain; }

  /// Float32 from 0 to 1, of sizes `[count, 1, height, width]`.
  const Tensor& images() const { return images_; }
  /// Int64.
  const Tensor& targets() const { return targets_; }

 private:
  Mode mode_;
  Tensor images_;
  Tensor targets_;
};

}  // namespace datasets
}  // namespace rush::data
