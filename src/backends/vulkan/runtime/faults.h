#pragma once

// How an error that a kernel finds in its data reaches the host: at the next wait.

#include <mutex>
#include <string>

#include "backends/vulkan/runtime/memory.h"

namespace rush::vulkan_backend {

enum class FaultKind { Error, IndexError };

/// The first fault since the last wait, in host memory that shaders write to.
class Faults {
 public:
  /// As in shaders/check_range.comp.
  struct Record {
    /// The number of a message, or 0.
    int64_t message;
    int64_t values[3];
  };

  Faults(Driver& driver, Memory& memory);

  Address address() const { return address_; }
  /// The number of a message, in which {0} to {2} stand for the record's values.
  int32_t number_of(FaultKind kind, std::string_view pattern);
  /// The device must have finished what might record one.
  void throw_recorded();

 private:
  Record* record_;
  Address address_;
  std::mutex mutex_;
  std::vector<std::pair<FaultKind, std::string>> messages_;
};

}  // namespace rush::vulkan_backend
