#pragma once

#include <utility>

#include "core/os/pages.h"

namespace rush {

/// While it lives, this thread's larger CPU tensors come from `pages`, unless that is null. They
/// then lie side by side on huge pages, where the allocator would round each up and leave its end
/// on small ones. It suits tensors that stay, as memory that they free is not used again.
class LastingMemory {
 public:
  explicit LastingMemory(os::PageRun* pages) : outer_(std::exchange(current_, pages)) {}
  LastingMemory(const LastingMemory&) = delete;
  LastingMemory& operator=(const LastingMemory&) = delete;
  ~LastingMemory() { current_ = outer_; }

  static os::PageRun* current() { return current_; }

 private:
  static inline constinit thread_local os::PageRun* current_ = nullptr;
  os::PageRun* outer_;
};

}  // namespace rush
