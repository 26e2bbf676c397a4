#include "distributed/mpi/requests.h"

#include <algorithm>

#include "core/check.h"
#include "distributed/agreement.h"
#include "distributed/waiting.h"

namespace rush::distributed::detail {
namespace {

// MPI counts in 32 bits.
constexpr size_t kLongestPiece = size_t{1} << 30;

// The last piece is always a short one, if only empty, so that unequal lengths never go unnoticed.
template <class Body>
void for_each_piece(Bytes all, const Body& body) {
  for (size_t first = 0; first <= all.size(); first += kLongestPiece) {
    body(all.data() + first, static_cast<int>(std::min(kLongestPiece, all.size() - first)));
  }
}

}  // namespace

void check_mpi(int status, const char* what) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(status, text, &length);
  fail_job(format_message("MPI could not {}: {}", what, std::string_view(text, length)));
}

bool is_mpi_usable() {
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  return is_finalized == 0 && !has_job_failed();
}

Communicator::Communicator(MPI_Comm handle, std::vector<int> ranks)
    : handle_(handle), ranks_(std::move(ranks)) {
  check_mpi(MPI_Comm_set_errhandler(handle, MPI_ERRORS_RETURN), "set up a group");
}

Communicator::~Communicator() {
  if (is_mpi_usable()) MPI_Comm_free(&handle_);
}

MPI_Request* Requests::add(const Expected& expected) {
  expected_.push_back(expected);
  return &requests_.emplace_back(MPI_REQUEST_NULL);
}

void Requests::send(Bytes data, int peer, int tag) {
  for_each_piece(data, [&](const std::byte* start, int bytes) {
    check_mpi(MPI_Isend(start, bytes, MPI_BYTE, peer, tag, communicator_.get(), add({peer})),
              "send");
  });
}

void Requests::receive(Bytes room, std::optional<int> peer, int tag, bool takes_any_tag) {
  check<ValueError>(peer || room.size() < kLongestPiece,
                    "a tensor of 1 GiB or more cannot come from any rank. Name its src.");
  for_each_piece(room, [&](std::byte* start, int bytes) {
    check_mpi(MPI_Irecv(start, bytes, MPI_BYTE, peer.value_or(MPI_ANY_SOURCE),
                        takes_any_tag ? MPI_ANY_TAG : tag, communicator_.get(),
                        add({peer.value_or(-1), /*is_receive=*/true, bytes, tag})),
              "receive");
  });
}

void Requests::broadcast(Bytes data, int root) {
  for_each_piece(data, [&](std::byte* start, int bytes) {
    check_mpi(MPI_Ibcast(start, bytes, MPI_BYTE, root, communicator_.get(), add({})), "broadcast");
  });
}

void Requests::barrier() {
  check_mpi(MPI_Ibarrier(communicator_.get(), add({})), "enter a barrier");
}

bool Requests::is_done() {
  int are_done = 0;
  statuses_.resize(requests_.size());
  const int result = MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &are_done,
                                 statuses_.data());
  const bool has_errors = result == MPI_ERR_IN_STATUS;
  if (!has_errors) check_mpi(result, "move a message");
  if (are_done == 0 && !has_errors) return false;
  for (size_t i = 0; i < requests_.size(); ++i) {
    const int error = has_errors ? statuses_[i].MPI_ERROR : MPI_SUCCESS;
    if (error == MPI_ERR_PENDING) continue;
    if (error != MPI_ERR_TRUNCATE || !expected_[i].is_receive) check_mpi(error, "move a message");
    if (expected_[i].is_receive) check_arrival(statuses_[i], expected_[i], error != MPI_SUCCESS);
  }
  requests_.clear();
  expected_.clear();
  return true;
}

void Requests::check_arrival(const MPI_Status& status, const Expected& expected, bool has_error) {
  int bytes = 0;
  MPI_Get_count(&status, MPI_BYTE, &bytes);
  sender_ = status.MPI_SOURCE;
  if (!has_error && bytes == expected.bytes && status.MPI_TAG == expected.tag) return;
  fail_job(format_message(
      "rank {} disagrees with this one on {}. Set TORCH_DISTRIBUTED_DEBUG=DETAIL to compare the "
      "calls.",
      communicator_.ranks().at(sender_),
      status.MPI_TAG != expected.tag ? "the collective, its operation or its dtype" : "the size"));
}

std::string Requests::awaited() const {
  std::vector<int> ranks;
  for (size_t i = 0; i < requests_.size(); ++i) {
    int is_complete = 0;
    MPI_Request_get_status(requests_[i], &is_complete, MPI_STATUS_IGNORE);
    if (is_complete == 0 && expected_[i].peer >= 0) {
      ranks.push_back(communicator_.ranks()[expected_[i].peer]);
    }
  }
  std::sort(ranks.begin(), ranks.end());
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  if (ranks.empty()) return "the other ranks";
  return (ranks.size() == 1 ? "rank " : "ranks ") + list_ranks(ranks);
}

void Requests::wait(Timeout timeout) {
  wait_until([this] { return is_done(); }, timeout, [this] { return awaited(); });
}

}  // namespace rush::distributed::detail
