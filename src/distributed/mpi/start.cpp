// What librushlight_mpi exports.

#include <numeric>

#include "core/check.h"
#include "distributed/mpi/mpi_transport.h"
#include "distributed/transport_libraries.h"
#include "distributed/waiting.h"

namespace rush::distributed::detail {
namespace {

// A program that starts MPI itself also ends it.
bool was_started_here = false;

void start_mpi() {
  check(is_mpi_usable(), "MPI has been finalized, and cannot start again in this process");
  int is_started = 0;
  MPI_Initialized(&is_started);
  int threading = MPI_THREAD_SINGLE;
  if (is_started == 0) {
    check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &threading), "start");
    was_started_here = true;
  }
  MPI_Query_thread(&threading);
  check(threading == MPI_THREAD_MULTIPLE,
        "MPI must allow calls from several threads. Start it with MPI_THREAD_MULTIPLE, or leave "
        "that to Rushlight.");
}

}  // namespace

int rush_transport_version() { return kTransportVersion; }

HostTransport* rush_open_mpi(Timeout timeout) {
  start_mpi();
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  std::vector<int> ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  // MPI may write to these after a timeout.
  static MPI_Comm handle = MPI_COMM_NULL;
  static MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Comm_idup(MPI_COMM_WORLD, &handle, &request), "make the world's group");
  const auto is_made = [] {
    int is_done = 0;
    check_mpi(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), "make the world's group");
    return is_done != 0;
  };
  wait_until(is_made, timeout, [] { return std::string("the other ranks"); });
  return new MpiTransport(handle, ranks, timeout);
}

void rush_close_mpi() {
  if (was_started_here && is_mpi_usable()) MPI_Finalize();
}

}  // namespace rush::distributed::detail
