#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <rushlight/data/dataset.h>

namespace rush::data {

/// Decodes a PNG, JPEG, BMP, PPM or PGM file to uint8 of sizes `[channels, height, width]`.
/// `channels` is 1 for grey, 3 for RGB or 4 for RGBA, whatever the file has.
Tensor read_image(const std::string& path, int64_t channels = 3);

namespace datasets {

/// Images in one folder for each class, as in `root/cat/1.jpg`. Classes are numbered, and files
/// ordered, by name. An image is decoded each time that it is asked for.
class ImageFolder : public Dataset<ImageFolder> {
 public:
  struct Sample {
    std::string path;
    int64_t target;
  };

  explicit ImageFolder(const std::string& root, int64_t channels = 3);

  /// Float32 from 0 to 1, of sizes `[channels, height, width]`, and the class as an int64.
  Example<> get(size_t index) override;
  std::optional<size_t> size() const override { return samples_->size(); }

  const std::vector<std::string>& classes() const { return classes_; }
  const std::vector<Sample>& samples() const { return *samples_; }

 private:
  int64_t channels_;
  std::vector<std::string> classes_;
  // Shared by the workers' copies.
  std::shared_ptr<const std::vector<Sample>> samples_;
};

}  // namespace datasets
}  // namespace rush::data
