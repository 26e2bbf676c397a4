#include "cuda/simulator/machine/block.h"

#include <sanitizer/common_interface_defs.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <string>
#include <utility>

#include "cuda/simulator/device_work.h"
#include "cuda/simulator/machine/fiber.h"
#include "cuda/simulator/machine/shared_memory.h"

namespace rush::simulator {

int running_device = 0;
int running_thread = 0;

namespace {

/// A stack of the numbers of threads or fibers.
struct Numbers {
  int items[kMostBlockThreads];
  int count = 0;

  void push(int number) { items[count++] = number; }
  int pop() { return items[--count]; }
};

struct Thread {
  uint3 index;
  Continuation continuation;
  // Its last call of `meet_warp`.
  WarpCall call;
  unsigned mask;
  int source_lane;
  uint64_t value;
  uint64_t result;
};

struct Warp {
  /// The lanes that have not returned.
  unsigned live;
  unsigned waiting;
};

struct Barrier {
  Numbers waiting;
  SourceLine where;
  BarrierVotes votes;
  BarrierVotes result;
};

const KernelRun* running = nullptr;
Continuation host;

Thread threads[kMostBlockThreads];
Warp warps[kMostBlockThreads / warpSize];
Barrier barrier;
int thread_count = 0;
int started_count = 0;
int live_count = 0;
// A kernel that depends on the order of its threads is wrong in one of the two.
bool is_reversed = false;
// Taking the last one first lets a warp run as far ahead of the others as it can.
Numbers ready;

Continuation idle_fibers[kMostBlockThreads];
int idle_count = 0;
int fiber_count = 0;

std::string describe(SourceLine where) {
  return std::string(where.file) + ":" + std::to_string(where.line);
}

std::string describe_mask(unsigned mask) {
  char text[16];
  std::snprintf(text, sizeof(text), "0x%08x", mask);
  return text;
}

[[noreturn]] void fail_for_deadlock() {
  std::string reason = "deadlock: every thread of the block waits";
  if (barrier.waiting.count > 0) {
    reason += "; " + std::to_string(barrier.waiting.count) + " at " + describe(barrier.where);
  }
  for (int first = 0; first < thread_count; first += warpSize) {
    const unsigned waiting = warps[first / warpSize].waiting;
    if (waiting == 0) continue;
    reason += "; lanes " + describe_mask(waiting) + " of warp " + std::to_string(first / warpSize) +
              " for the mask " + describe_mask(threads[first + std::countr_zero(waiting)].mask);
    break;
  }
  fail(reason);
}

void make_running(int thread) {
  running_thread = thread;
  threadIdx = threads[thread].index;
}

void run_threads();

/// Leaves the caller's stack for whatever can go on, and returns when something comes back to it.
void leave(Continuation& from) {
  if (ready.count > 0) {
    make_running(ready.pop());
    switch_fiber(from, threads[running_thread].continuation);
  } else if (live_count == 0) {
    switch_fiber(from, host);
  } else if (started_count == thread_count) {
    fail_for_deadlock();
  } else if (idle_count > 0) {
    switch_fiber(from, idle_fibers[--idle_count]);
  } else {
    start_fiber(from, fiber_count++, run_threads);
  }
}

void open_barrier() {
  barrier.result = std::exchange(barrier.votes, {});
  order_block_accesses();
  while (barrier.waiting.count > 0) ready.push(barrier.waiting.pop());
}

/// Finishes the call of `thread` if all its partners have come. They become ready, but for the one
/// that is running.
bool try_finish_warp_call(int thread) {
  Warp& warp = warps[thread / warpSize];
  const unsigned group = threads[thread].mask & warp.live;
  if ((warp.waiting & group) != group) return false;

  const int first = thread - thread % warpSize;
  unsigned votes = 0;
  for (unsigned rest = group; rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    const Thread& other = threads[first + lane];
    if (other.mask != threads[thread].mask) return false;
    if (other.call != threads[thread].call) fail("the lanes of a warp make different calls");
    if (other.value != 0) votes |= 1U << lane;
  }
  for (unsigned rest = group; rest != 0; rest &= rest - 1) {
    const int number = first + std::countr_zero(rest);
    Thread& other = threads[number];
    const bool has_source = (group >> other.source_lane & 1) != 0;
    other.result = has_source ? threads[first + other.source_lane].value : kGarbage;
    if (other.call == WarpCall::Ballot) other.result = votes;
    if (number != running_thread) ready.push(number);
  }
  if (threads[thread].call == WarpCall::Sync) order_warp_accesses(thread / warpSize);
  warp.waiting &= ~group;
  return true;
}

// Nobody waits for a thread that has returned.
void finish_thread(int thread) {
  --live_count;
  Warp& warp = warps[thread / warpSize];
  warp.live &= ~(1U << thread % warpSize);
  for (unsigned rest = warp.waiting; rest != 0; rest &= (rest - 1) & warp.waiting) {
    try_finish_warp_call(thread - thread % warpSize + std::countr_zero(rest));
  }
  if (live_count > 0 && barrier.waiting.count == live_count) open_barrier();
}

// The body of every fiber.
void run_threads() {
  while (true) {
    while (ready.count == 0 && started_count < thread_count) {
      const int thread = is_reversed ? thread_count - 1 - started_count : started_count;
      ++started_count;
      make_running(thread);
      running->run(running->kernel, parameter_space());
      finish_thread(thread);
    }
    leave(idle_fibers[idle_count++]);
  }
}

void run_block() {
  for (int first = 0; first < thread_count; first += warpSize) {
    const int lanes = thread_count - first;
    warps[first / warpSize] = {.live = lanes >= warpSize ? ~0U : (1U << lanes) - 1};
  }
  started_count = 0;
  live_count = thread_count;
  is_reversed = !is_reversed;
  leave(host);
  discard_shared_memory();
}

int source_lane_of(WarpCall call, int lane, int operand, int width) {
  const int in_group = lane & (width - 1);
  operand &= warpSize - 1;
  switch (call) {
    case WarpCall::Index:
      return lane - in_group + (operand & (width - 1));
    case WarpCall::Up:
      return in_group >= operand ? lane - operand : lane;
    case WarpCall::Down:
      return in_group + operand < width ? lane + operand : lane;
    case WarpCall::Xor:
      return (lane ^ operand) < lane - in_group + width ? lane ^ operand : lane;
    default:
      return lane;
  }
}

void check_inside_kernel() {
  if (running == nullptr) fail("host code called a function that only kernels may call");
}

}  // namespace

void run_kernel(const KernelRun& kernel) {
  running = &kernel;
  running_device = kernel.device;
  gridDim = kernel.grid;
  blockDim = kernel.block;
  std::copy(kernel.parameters.begin(), kernel.parameters.end(),
            static_cast<std::byte*>(parameter_space()));
  set_dynamic_shared_bytes(kernel.shared_bytes);
  thread_count = 0;
  for (unsigned z = 0; z < blockDim.z; ++z) {
    for (unsigned y = 0; y < blockDim.y; ++y) {
      for (unsigned x = 0; x < blockDim.x; ++x) threads[thread_count++].index = {x, y, z};
    }
  }
  // Backwards, since a kernel that depends on the order of blocks most likely expects the other.
  for (blockIdx.z = gridDim.z; blockIdx.z-- > 0;) {
    for (blockIdx.y = gridDim.y; blockIdx.y-- > 0;) {
      for (blockIdx.x = gridDim.x; blockIdx.x-- > 0;) run_block();
    }
  }
  running = nullptr;
}

BarrierVotes meet_block(bool vote, SourceLine where) {
  check_inside_kernel();
  if (barrier.waiting.count == 0) barrier.where = where;
  if (where.line != barrier.where.line ||
      (where.file != barrier.where.file && std::strcmp(where.file, barrier.where.file) != 0)) {
    fail("threads wait at different barriers: " + describe(barrier.where) + " and " +
         describe(where));
  }
  ++(vote ? barrier.votes.yes : barrier.votes.no);
  if (barrier.waiting.count + 1 == live_count) {
    open_barrier();
  } else {
    barrier.waiting.push(running_thread);
    leave(threads[running_thread].continuation);
  }
  return barrier.result;
}

uint64_t meet_warp(WarpCall call, unsigned mask, uint64_t value, int operand, int width) {
  check_inside_kernel();
  const int lane = current_lane();
  if ((mask >> lane & 1) == 0) fail("the mask " + describe_mask(mask) + " lacks the calling lane");
  if (width > warpSize || !std::has_single_bit(static_cast<unsigned>(width))) {
    fail("a shuffle's width of " + std::to_string(width) + " is not a power of two up to 32");
  }
  Thread& thread = threads[running_thread];
  thread.call = call;
  thread.mask = mask;
  thread.value = value;
  thread.source_lane = source_lane_of(call, lane, operand, width);
  warps[running_thread / warpSize].waiting |= 1U << lane;
  if (!try_finish_warp_call(running_thread)) leave(thread.continuation);
  return thread.result;
}

int current_lane() { return running_thread % warpSize; }

unsigned current_multiprocessor() {
  return (blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z)) %
         running->multiprocessors;
}

void trap() { fail("a kernel trapped"); }

void describe_running_thread() {
  if (running == nullptr) return;
  char name[512];
  // The symbolizer takes an address to be one that a call returns to.
  void* inside = const_cast<char*>(static_cast<const char*>(running->kernel) + 1);
  __sanitizer_symbolize_pc(inside, "%f", name, sizeof(name));
  std::fprintf(stderr,
               "CUDA simulator: in thread (%u, %u, %u) of (%u, %u, %u), block (%u, %u, %u) of "
               "(%u, %u, %u), of %s\n",
               threadIdx.x, threadIdx.y, threadIdx.z, blockDim.x, blockDim.y, blockDim.z,
               blockIdx.x, blockIdx.y, blockIdx.z, gridDim.x, gridDim.y, gridDim.z, name);
}

}  // namespace rush::simulator

// AddressSanitizer calls it before each report.
extern "C" void __asan_on_error() { rush::simulator::describe_running_thread(); }
