#pragma once

// Runs kernels, one block at a time. A thread runs until it returns or has to wait for others, and
// only one that waits needs a stack of its own.

#include <vector_types.h>

#include <cstddef>
#include <vector>

namespace rush::simulator {

struct KernelRun {
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  const void* kernel;
  void (*run)(const void* kernel, const void* parameters);
  std::vector<std::byte> parameters;
  int device;
  int multiprocessors;
};

void run_kernel(const KernelRun& kernel);

/// The device whose kernel is running.
extern int running_device;
/// The running thread's place in its block, as one number.
extern int running_thread;

/// Prints the kernel, block and thread, if a kernel is running.
void describe_running_thread();

}  // namespace rush::simulator
