#include "core/os/pages.h"

#include <algorithm>

#include "core/os/windows/system.h"

namespace rush::os {

// Huge pages need a privilege that programs seldom have.
void* allocate_pages(size_t bytes) {
  return VirtualAlloc(nullptr, std::max<size_t>(bytes, 1), MEM_RESERVE | MEM_COMMIT,
                      PAGE_READWRITE);
}

void* allocate_blank_pages(size_t bytes) { return allocate_pages(bytes); }

void free_pages(void* data, size_t /*bytes*/) { VirtualFree(data, 0, MEM_RELEASE); }

void for_each_touched_part(const void* /*data*/, size_t bytes,
                           detail::FunctionRef<void(size_t, size_t)> visit) {
  visit(0, bytes);
}

PageRun::~PageRun() = default;

// Part of an allocation cannot be freed by itself.
void* PageRun::take(size_t bytes) { return allocate_pages(bytes); }

}  // namespace rush::os
