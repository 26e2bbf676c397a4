#include "core/os/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace rush::os {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

void* allocate_pages(size_t bytes) {
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  bytes = (bytes + page - 1) / page * page;
  // A huge page must be aligned to its size, so map more and trim both ends.
  const size_t slack = bytes >= kHugePage ? kHugePage : 0;
  void* mapped =
      mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  if (slack == 0) return mapped;

  const size_t lead = -reinterpret_cast<uintptr_t>(mapped) & (kHugePage - 1);
  std::byte* data = static_cast<std::byte*>(mapped) + lead;
  if (lead != 0) munmap(mapped, lead);
  munmap(data + bytes, slack - lead);
  madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

void free_pages(void* data, size_t bytes) { munmap(data, bytes); }

}  // namespace rush::os
