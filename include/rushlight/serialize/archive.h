#pragma once

// Archives hold tensors, plain values and further archives under names. One is saved as a dict that
// Python's `torch.load(weights_only=True)` reads.

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <rushlight/tensor.h>
#include <rushlight/variant.h>

namespace rush {
namespace detail {
struct ArchiveAccess;
struct ArchiveView;
struct ArchiveEntries;
}  // namespace detail

namespace serialize {

class OutputArchive final {
 public:
  OutputArchive();
  OutputArchive(OutputArchive&&) = default;
  OutputArchive& operator=(OutputArchive&&) = default;
  ~OutputArchive() = default;

  /// Writing a key again replaces its value. A tensor's elements are read when the archive is
  /// saved.
  void write(const std::string& key, const Variant& value);
  void write(const std::string& key, const Tensor& tensor, bool is_buffer = false);
  void write(const std::string& key, OutputArchive& nested_archive);
  template <class... Arguments>
  void operator()(Arguments&&... arguments) {
    write(std::forward<Arguments>(arguments)...);
  }

  /// The file is replaced whole or not at all. A name that ends in .safetensors or
  /// .safetensors.index.json chooses that format, which holds only tensors.
  void save_to(const std::string& path);
  void save_to(std::ostream& stream);
  /// `write_bytes` returns how many of the bytes it took.
  void save_to(const std::function<size_t(const void*, size_t)>& write_bytes);

 private:
  friend struct detail::ArchiveAccess;
  std::shared_ptr<detail::ArchiveEntries> entries_;
};

class InputArchive final {
 public:
  InputArchive();
  InputArchive(InputArchive&&) = default;
  InputArchive& operator=(InputArchive&&) = default;
  ~InputArchive() = default;

  /// These return false, and change nothing, if the key is absent or holds another kind of value.
  bool try_read(const std::string& key, Variant& value);
  /// A defined tensor stays the same handle, and takes the sizes, dtype and elements that were
  /// saved.
  bool try_read(const std::string& key, Tensor& tensor, bool is_buffer = false);
  /// Keys that start with `key` and a dot form an archive too.
  bool try_read(const std::string& key, InputArchive& archive);

  /// These throw a `FileError` instead.
  void read(const std::string& key, Variant& value);
  void read(const std::string& key, Tensor& tensor, bool is_buffer = false);
  void read(const std::string& key, InputArchive& archive);
  template <class... Arguments>
  void operator()(Arguments&&... arguments) {
    read(std::forward<Arguments>(arguments)...);
  }

  /// In the order of the file.
  std::vector<std::string> keys();

  /// Reads what `OutputArchive`, libtorch's `torch::save` or Python's `torch.save` wrote, or any
  /// file that `load_tensors` reads. No code in a file is ever run.
  void load_from(const std::string& path, std::optional<Device> device = std::nullopt);
  void load_from(std::istream& stream, std::optional<Device> device = std::nullopt);
  void load_from(const char* data, size_t size, std::optional<Device> device = std::nullopt);
  void load_from(const std::function<size_t(uint64_t position, void* to, size_t size)>& read_bytes,
                 const std::function<size_t()>& total_size,
                 std::optional<Device> device = std::nullopt);

 private:
  friend struct detail::ArchiveAccess;
  std::shared_ptr<detail::ArchiveView> view_;
};

OutputArchive& operator<<(OutputArchive& archive, const Tensor& tensor);
InputArchive& operator>>(InputArchive& archive, Tensor& tensor);

OutputArchive& operator<<(OutputArchive& archive, const std::vector<Tensor>& tensors);
/// Appends to `tensors`, as libtorch does.
InputArchive& operator>>(InputArchive& archive, std::vector<Tensor>& tensors);

/// An undefined generator stands for the default one.
OutputArchive& operator<<(OutputArchive& archive, const Generator& generator);
InputArchive& operator>>(InputArchive& archive, Generator& generator);

}  // namespace serialize
}  // namespace rush
