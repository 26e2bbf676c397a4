#include "cuda/simulator/machine/fiber.h"

#include <ucontext.h>

// The compiler's own setjmp takes a few instructions, where swapcontext makes a system call.

namespace rush::simulator {
namespace {

// AddressSanitizer prints its reports on the stack that it finds itself on.
constexpr size_t kStackBytes = size_t{512} << 10;
constexpr size_t kGuardBytes = size_t{64} << 10;

// GCC allows it only outside the function that calls __builtin_setjmp.
[[noreturn]] __attribute__((noinline)) void jump_to(Continuation& to) {
  __builtin_longjmp(to.registers, 1);
}

__attribute__((noinline)) void enter(int index, void (*entry)()) {
  std::byte* const lowest = fiber_stacks.begin + (index + 1) * kStackBytes;
  set_accessible({lowest, kGuardBytes}, false);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = lowest;
  // Stacks whose tops were a power of two apart would share a few sets of the cache.
  context.uc_stack.ss_size = kStackBytes - static_cast<size_t>(index % 128) * 576;
  makecontext(&context, entry, 0);
  setcontext(&context);
}

}  // namespace

const Range fiber_stacks = reserve_pages((kMostBlockThreads + 1) * kStackBytes);

void* parameter_space() { return fiber_stacks.begin; }

void switch_fiber(Continuation& from, Continuation& to) {
  if (__builtin_setjmp(from.registers) == 0) jump_to(to);
}

void start_fiber(Continuation& from, int index, void (*entry)()) {
  if (__builtin_setjmp(from.registers) == 0) enter(index, entry);
}

}  // namespace rush::simulator
