#pragma once

#include <cstddef>

#include <rushlight/detail/function_ref.h>

namespace rush::os {

/// Fresh pages, huge ones where they fit, or null. Unlike `malloc`'s, they leave the process when
/// they are freed.
void* allocate_pages(size_t bytes);
/// Pages of zeros that take no memory until they are written, or null. They are small ones, so that
/// scattered writes take little.
void* allocate_blank_pages(size_t bytes);
void free_pages(void* data, size_t bytes);

/// Calls `visit(offset, length)` for parts of such pages, which leave out only what was never
/// touched. Where the system does not tell, they cover everything.
void for_each_touched_part(const void* data, size_t bytes,
                           detail::FunctionRef<void(size_t, size_t)> visit);

/// Hands out blocks one after another, so that neighbours share huge pages. Each outlives the run,
/// and is freed with `free_pages`.
class PageRun {
 public:
  PageRun() = default;
  PageRun(const PageRun&) = delete;
  PageRun& operator=(const PageRun&) = delete;
  ~PageRun();

  /// Null if there is not enough memory.
  void* take(size_t bytes);

 private:
  void free_rest();

  std::byte* next_ = nullptr;
  size_t left_ = 0;
};

}  // namespace rush::os
