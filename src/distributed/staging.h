#pragma once

#include <vector>

#include <rushlight/tensor.h>

namespace rush::distributed::detail {

/// Throws unless a collective can take `tensor`.
void check_readable(const Tensor& tensor);
/// The same for one that it writes. Autograd takes note of the write.
void announce_write(const Tensor& tensor);

/// Gives a transport the tensors of one call, or plain and contiguous copies of them on `device`.
/// It is used in inference mode, where any tensor may be written.
class Staging {
 public:
  explicit Staging(Device device) : device_(device) {}
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// The result lies apart from all that was given to `write` before.
  Tensor read(const Tensor& tensor);
  Tensor write(const Tensor& tensor);
  /// For one that is both read and written.
  Tensor update(const Tensor& tensor);
  /// Copies back what was written to copies.
  void finish();

 private:
  struct Entry {
    Tensor given;
    Tensor staged;
    bool is_written;
  };

  bool suits_as_it_is(const Tensor& tensor) const;
  Tensor room_for(const Tensor& tensor) const;

  Device device_;
  std::vector<Entry> entries_;
};

}  // namespace rush::distributed::detail
