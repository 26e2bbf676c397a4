// An IDX file is two zero bytes, a code for the dtype, the rank, and then the sizes and the
// elements, all big-endian.

#include <rushlight/data/mnist.h>

#include <zlib.h>

#include <algorithm>
#include <array>

#include <rushlight/ops/empty.h>

#include "core/limit_checks.h"
#include "core/os/mapped_file.h"
#include "core/shape.h"
#include "io/error_context.h"

namespace rush::data {
namespace {

// The most that deflate can expand its input.
constexpr size_t kMaxDeflateRatio = 1032;

// Reads a file that may be gzipped.
class Source {
 public:
  explicit Source(const std::string& path)
      : stored_bytes_(os::MappedFile(path).size()), file_(gzopen(path.c_str(), "rbe"), gzclose) {
    check<FileError>(file_ != nullptr, "cannot open the file");
    gzbuffer(file_.get(), 1 << 17);
  }

  size_t most_bytes() const {
    return stored_bytes_ * (gzdirect(file_.get()) ? 1 : kMaxDeflateRatio);
  }

  size_t stored_bytes() const { return stored_bytes_; }

  // Whether there were so many bytes left.
  bool read(void* target, size_t bytes) {
    const size_t count = gzfread(target, 1, bytes, file_.get());
    int status = Z_OK;
    gzerror(file_.get(), &status);
    check<FileError>(status != Z_BUF_ERROR, "the gzip file is cut short. Download it again.");
    check<FileError>(status == Z_OK, "the gzip file is damaged. Download it again.");
    return count == bytes;
  }

 private:
  size_t stored_bytes_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

std::optional<ScalarType> dtype_of_code(uint8_t code) {
  switch (code) {
    case 0x08:
      return kUInt8;
    case 0x09:
      return kInt8;
    case 0x0B:
      return kInt16;
    case 0x0C:
      return kInt32;
    case 0x0D:
      return kFloat;
    case 0x0E:
      return kDouble;
    default:
      return std::nullopt;
  }
}

void swap_bytes(const Tensor& tensor) {
  const int64_t width = tensor.element_size();
  if (width == 1) return;
  auto* element = static_cast<std::byte*>(tensor.data_ptr());
  for (int64_t i = 0; i < tensor.numel(); ++i, element += width)
    std::reverse(element, element + width);
}

Tensor read_tensor(Source& source) {
  std::array<uint8_t, 4> word{};
  const bool has_tag = source.read(word.data(), word.size()) && word[0] == 0 && word[1] == 0;
  const std::optional<ScalarType> dtype = dtype_of_code(word[2]);
  check<FileError>(has_tag && dtype && word[3] <= kMaxRank,
                   "this is not an IDX file, which is MNIST's format");

  DimVector sizes;
  auto bytes = static_cast<double>(elementSize(*dtype));
  for (int rank = word[3]; rank > 0; --rank) {
    check<FileError>(source.read(word.data(), word.size()), "the file ends inside its header");
    sizes.push_back(int64_t{word[0]} << 24 | word[1] << 16 | word[2] << 8 | word[3]);
    bytes *= static_cast<double>(sizes.back());
  }
  constexpr const char* kTooShort =
      "the header gives sizes {}, but the file is too short for them. Download it again.";
  check<FileError>(bytes <= static_cast<double>(source.most_bytes()), kTooShort,
                   IntArrayRef(sizes));
  check_expansion(source.stored_bytes(), static_cast<uint64_t>(bytes));
  Tensor tensor = empty(sizes, *dtype);
  check<FileError>(source.read(tensor.data_ptr(), tensor.nbytes()), kTooShort, tensor.sizes());
  // This also reaches gzip's checksum.
  check<FileError>(!source.read(word.data(), 1),
                   "the header gives sizes {}, but the file holds more than that", tensor.sizes());
  swap_bytes(tensor);
  return tensor;
}

}  // namespace

Tensor read_idx(const std::string& path) {
  return io::in_file(path, [&] {
    Source source(path);
    return read_tensor(source);
  });
}

}  // namespace rush::data
