// Linked, with shared_memory.ld, into the one library or program that holds the kernels.

#include "cuda/simulator/machine/shared_memory.h"

extern "C" __attribute__((visibility("hidden"))) std::byte simulated_shared_begin[],
    simulated_shared_end[];

namespace {

__attribute__((constructor)) void attach_to_simulator() {
  rush::simulator::set_static_shared_memory(simulated_shared_begin, simulated_shared_end);
}

}  // namespace
