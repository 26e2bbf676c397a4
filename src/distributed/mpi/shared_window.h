#pragma once

#include "distributed/mpi/requests.h"

namespace rush::distributed::detail {

/// A collective of `host`'s members, all of which are on this host.
std::unique_ptr<SymmetricBlock> make_shared_window(HostTransport& host,
                                                   const Communicator& communicator, size_t bytes,
                                                   Timeout timeout);

}  // namespace rush::distributed::detail
