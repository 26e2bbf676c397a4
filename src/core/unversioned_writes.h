// Writes through `Tensor::data()` leave a storage's version alone, so that autograd overlooks them.
// Whoever keeps what it computed from a storage learns of them here.
#pragma once

#include <atomic>
#include <vector>

#include <rushlight/detail/tensor_impl.h>

namespace rush {

class UnversionedWriteWatch {
 public:
  UnversionedWriteWatch() = default;
  UnversionedWriteWatch(const UnversionedWriteWatch&) = delete;
  UnversionedWriteWatch& operator=(const UnversionedWriteWatch&) = delete;
  ~UnversionedWriteWatch();

  /// The storage must outlive this.
  void add(const detail::StorageImpl* storage);
  bool has_seen_a_write() const { return has_seen_a_write_.load(std::memory_order_relaxed); }

 private:
  std::vector<const detail::StorageImpl*> storages_;
  std::atomic<bool> has_seen_a_write_{false};
};

void note_unversioned_write(const detail::StorageImpl* storage);

}  // namespace rush
