#include "core/os/pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace rush::os {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

size_t page_size() {
  static const auto size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return size;
}

void* map_zeros(size_t bytes) {
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapped == MAP_FAILED ? nullptr : mapped;
}

// The top bits of an entry in the page map: the page is in memory, or swapped out. `mincore` would
// take a page that is swapped out for one that was never touched.
bool is_touched(uint64_t entry) { return entry >> 62 != 0; }

// An entry for each of `count` pages, or none if the map cannot be read or believed.
std::vector<uint64_t> read_page_map(const void* data, size_t count) {
  std::vector<uint64_t> entries(count);
  const int file = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const auto read = [&](const void* address, uint64_t* first, size_t pages) {
    const auto place = reinterpret_cast<uintptr_t>(address) / page_size() * sizeof *first;
    const size_t bytes = pages * sizeof *first;
    return pread(file, first, bytes, static_cast<off_t>(place)) == static_cast<ssize_t>(bytes);
  };
  uint64_t of_stack = 0;
  const bool is_known =
      read(&of_stack, &of_stack, 1) && is_touched(of_stack) && read(data, entries.data(), count);
  close(file);
  if (!is_known) return {};
  return entries;
}

size_t in_whole_pages(size_t bytes) {
  return (bytes + page_size() - 1) / page_size() * page_size();
}

}  // namespace

void* allocate_pages(size_t bytes) {
  bytes = in_whole_pages(bytes);
  // A huge page must be aligned to its size, so map more and trim both ends.
  const size_t slack = bytes >= kHugePage ? kHugePage : 0;
  void* mapped = map_zeros(bytes + slack);
  if (mapped == nullptr || slack == 0) return mapped;

  const size_t lead = -reinterpret_cast<uintptr_t>(mapped) & (kHugePage - 1);
  std::byte* data = static_cast<std::byte*>(mapped) + lead;
  if (lead != 0) munmap(mapped, lead);
  munmap(data + bytes, slack - lead);
#ifdef MADV_HUGEPAGE
  madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return data;
}

void* allocate_blank_pages(size_t bytes) {
  void* data = map_zeros(bytes);
#ifdef MADV_NOHUGEPAGE
  if (data != nullptr) madvise(data, bytes, MADV_NOHUGEPAGE);
#endif
  return data;
}

void free_pages(void* data, size_t bytes) { munmap(data, bytes); }

void for_each_touched_part(const void* data, size_t bytes,
                           detail::FunctionRef<void(size_t, size_t)> visit) {
  const size_t page = page_size();
  const std::vector<uint64_t> entries = read_page_map(data, (bytes + page - 1) / page);
  if (entries.empty()) return visit(0, bytes);
  for (auto end = entries.begin();;) {
    const auto first = std::find_if(end, entries.end(), is_touched);
    if (first == entries.end()) return;
    end = std::find_if_not(first, entries.end(), is_touched);
    const size_t offset = (first - entries.begin()) * page;
    visit(offset, std::min<size_t>((end - first) * page, bytes - offset));
  }
}

PageRun::~PageRun() { free_rest(); }

void* PageRun::take(size_t bytes) {
  // Only addresses are set aside, but a limit on those may be tight.
  constexpr size_t kStretch = 32 * kHugePage;
  bytes = in_whole_pages(bytes);
  if (bytes > left_) {
    free_rest();
    const size_t length = std::max(bytes, kStretch);
    next_ = static_cast<std::byte*>(allocate_pages(length));
    if (next_ == nullptr) return nullptr;
    left_ = length;
  }
  left_ -= bytes;
  return std::exchange(next_, next_ + bytes);
}

void PageRun::free_rest() {
  if (left_ != 0) free_pages(next_, std::exchange(left_, 0));
}

}  // namespace rush::os
