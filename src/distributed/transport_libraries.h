#pragma once

// MPI and NCCL are each behind a library that is loaded on first use, so a machine without them
// still runs the rest.

#include "distributed/transport.h"

namespace rush::distributed::detail {

/// The world's. MPI starts with the first call.
std::unique_ptr<HostTransport> open_mpi(Timeout timeout);
/// Waits for all ranks to do the same, after which MPI cannot start again.
void close_mpi();

/// A collective of `host`'s members.
std::unique_ptr<Transport> open_nccl(HostTransport& host, DeviceIndex device, Timeout timeout);

// What the libraries export.
extern "C" {
int rush_transport_version();
HostTransport* rush_open_mpi(Timeout timeout);
void rush_close_mpi();
Transport* rush_open_nccl(HostTransport& host, DeviceIndex device, Timeout timeout);
}

}  // namespace rush::distributed::detail
