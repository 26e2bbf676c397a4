#include <rushlight/data/mnist.h>

#include "core/os/folder.h"
#include "data/check_index.h"
#include "io/error_context.h"

namespace rush::data::datasets {
namespace {

// Some unpackers turn "images-idx3" into "images.idx3".
std::string find_file(const std::string& root, const std::string& stem, const std::string& ending) {
  return io::in_file(root, [&] {
    const std::vector<os::FolderEntry> entries = os::list_folder(root);
    for (const std::string& name :
         {stem + "-" + ending, stem + "." + ending, stem + "-" + ending + ".gz"}) {
      for (const os::FolderEntry& entry : entries) {
        if (entry.name == name && !entry.is_folder) return root + "/" + name;
      }
    }
    fail<FileError>("the folder has no file {}-{}, plain or .gz", stem, ending);
  });
}

}  // namespace

MNIST::MNIST(const std::string& root, Mode mode) : mode_(mode) {
  const std::string part = is_train() ? "train" : "t10k";
  const Tensor labels = read_idx(find_file(root, part + "-labels", "idx1-ubyte"));
  const Tensor pixels = read_idx(find_file(root, part + "-images", "idx3-ubyte"));
  io::in_file(root, [&] {
    check<FileError>(pixels.dim() == 3 && pixels.dtype() == kUInt8,
                     "the images must be uint8 with 3 dimensions, but are {} of sizes {}",
                     pixels.dtype(), pixels.sizes());
    check<FileError>(
        labels.dim() == 1 && labels.numel() == pixels.size(0) && !labels.is_floating_point(),
        "there are {} images, but the labels are {} of sizes {}", pixels.size(0), labels.dtype(),
        labels.sizes());
  });
  images_ = pixels.unsqueeze(1).to(kFloat).div_(255);
  targets_ = labels.to(kInt64);
}

Example<> MNIST::get(size_t index) {
  const int64_t row = checked_index(index, targets_.numel());
  return {images_[row], targets_[row]};
}

std::optional<size_t> MNIST::size() const { return targets_.numel(); }

}  // namespace rush::data::datasets
