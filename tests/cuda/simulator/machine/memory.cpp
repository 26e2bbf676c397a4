#include "cuda/simulator/machine/memory.h"

#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "cuda/simulator/device_work.h"
#include "cuda/simulator/machine/heap.h"
#include "cuda/simulator/machine/machine.h"

namespace rush::simulator {

const Range heap_addresses = reserve_pages(kPageable * kHeapBytes);

namespace {

size_t limit = kDeviceBytes;
int open_count = 0;
Range open_pages[kPageable];
struct sigaction earlier_handler;

void explain_fault(int, siginfo_t* fault, void*) {
  constexpr std::string_view kReason = "CUDA simulator: host code touched device memory\n";
  if (open_count == 0 && place_of(fault->si_addr) < kPinned) {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, kReason.data(), kReason.size());
  }
  // The access is tried again, and AddressSanitizer's handler prints the stack.
  sigaction(SIGSEGV, &earlier_handler, nullptr);
}

std::vector<Heap>* make_heaps() {
  struct sigaction handler{};
  handler.sa_sigaction = explain_fault;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &handler, &earlier_handler);

  auto* heaps = new std::vector<Heap>;
  for (int place = 0; place < kPageable; ++place) {
    heaps->emplace_back(Range{heap_addresses.begin + place * kHeapBytes, kHeapBytes});
  }
  return heaps;
}

Heap& heap_of(int place) {
  static std::vector<Heap>* const heaps = make_heaps();
  return (*heaps)[place];
}

void open_pages_of(int place) {
  const Range used = heap_of(place).used_pages();
  if (used.bytes <= open_pages[place].bytes) return;
  set_accessible(used, true);
  open_pages[place] = used;
}

}  // namespace

void* allocate(int place, size_t bytes) {
  Heap& heap = heap_of(place);
  const size_t room = limit - std::min(limit, heap.allocated_bytes());
  if (place != kPinned && bytes > room) return nullptr;
  auto* data = static_cast<std::byte*>(heap.allocate(bytes));
  if (data == nullptr) return nullptr;

  if (place == kPinned || open_count > 0) {
    open_pages_of(place);
    fill_with_garbage({data, bytes});
    return data;
  }
  const size_t lead = reinterpret_cast<uintptr_t>(data) % static_cast<size_t>(getpagesize());
  const Range pages{data - lead, lead + bytes};
  set_accessible(pages, true);
  fill_with_garbage({data, bytes});
  set_accessible(pages, false);
  return data;
}

bool deallocate(void* data) {
  return place_of(data) != kPageable && heap_of(place_of(data)).free(data);
}

bool is_allocated(const void* data, size_t bytes) {
  return place_of(data) != kPageable && heap_of(place_of(data)).is_allocated(data, bytes);
}

bool is_device_memory(const void* data, size_t bytes) {
  const MachineLock lock;
  return can_address(current_device(), place_of(data)) && is_allocated(data, bytes);
}

size_t memory_limit() { return limit; }

void set_memory_limit(size_t bytes) {
  const MachineLock lock;
  limit = std::min(bytes, kDeviceBytes);
}

size_t allocated_bytes(int device) {
  const MachineLock lock;
  return heap_of(device).allocated_bytes();
}

bool& peer_access(int device, int peer) {
  static bool enabled[kMostDevices][kMostDevices];
  return enabled[device][peer];
}

OpenDeviceMemory::OpenDeviceMemory() {
  ++open_count;
  for (int device = 0; device < kMostDevices; ++device) open_pages_of(device);
}

OpenDeviceMemory::~OpenDeviceMemory() {
  if (--open_count > 0) return;
  for (int device = 0; device < kMostDevices; ++device) {
    set_accessible(std::exchange(open_pages[device], {}), false);
  }
}

}  // namespace rush::simulator
