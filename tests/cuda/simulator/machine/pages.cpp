#include "cuda/simulator/machine/pages.h"

#include <sys/mman.h>

#include "cuda/simulator/device_work.h"

namespace rush::simulator {

Range reserve_pages(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) fail("the host has no address space left");
  return {static_cast<std::byte*>(pages), bytes};
}

void set_accessible(Range pages, bool accessible) {
  if (pages.bytes == 0) return;
  if (mprotect(pages.begin, pages.bytes, accessible ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) {
    fail("the host refuses to change the protection of pages");
  }
}

void fill_with_garbage(Range range) {
  auto* words = reinterpret_cast<uint64_t*>(range.begin);
  for (size_t i = 0; i * sizeof(kGarbage) < range.bytes; ++i) words[i] = kGarbage;
}

}  // namespace rush::simulator
