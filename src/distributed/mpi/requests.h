#pragma once

#include <mpi.h>

#include <span>
#include <vector>

#include "distributed/transport.h"

namespace rush::distributed::detail {

using Bytes = std::span<std::byte>;

inline Bytes bytes_of(const Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.data_ptr()), tensor.nbytes()};
}

/// The job fails unless `status` is a success. `what` completes "MPI could not ...".
void check_mpi(int status, const char* what);
/// False once no more calls may be made.
bool is_mpi_usable();

/// An MPI communicator, and the rank in the world of each of its own.
class Communicator {
 public:
  /// It takes `handle` over.
  Communicator(MPI_Comm handle, std::vector<int> ranks);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  MPI_Comm get() const { return handle_; }
  const std::vector<int>& ranks() const { return ranks_; }

 private:
  MPI_Comm handle_;
  std::vector<int> ranks_;
};

/// Messages of any length that complete together. One that is not as long as its receive, or has
/// another tag, fails the job.
class Requests final : public Transfer {
 public:
  explicit Requests(const Communicator& communicator) : communicator_(communicator) {}

  void send(Bytes data, int peer, int tag);
  /// With `takes_any_tag`, `tag` is checked and not waited for.
  void receive(Bytes room, std::optional<int> peer, int tag, bool takes_any_tag);
  void broadcast(Bytes data, int root);
  void barrier();

  bool is_done() override;
  int sender() const override { return sender_; }
  /// It may be used again afterwards.
  void wait(Timeout timeout);

 private:
  struct Expected {
    /// -1 for any rank, or all.
    int peer = -1;
    bool is_receive = false;
    int bytes = 0;
    int tag = 0;
  };

  MPI_Request* add(const Expected& expected);
  void check_arrival(const MPI_Status& status, const Expected& expected, bool has_error);
  std::string awaited() const;

  const Communicator& communicator_;
  std::vector<MPI_Request> requests_;
  std::vector<Expected> expected_;
  std::vector<MPI_Status> statuses_;
  int sender_ = -1;
};

}  // namespace rush::distributed::detail
