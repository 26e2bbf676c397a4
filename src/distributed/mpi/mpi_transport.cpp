#include "distributed/mpi/mpi_transport.h"

#include <algorithm>
#include <cstring>

#include "distributed/combine.h"
#include "distributed/mpi/shared_window.h"

namespace rush::distributed::detail {
namespace {

// Every element's size divides it.
constexpr size_t kGrain = 64;
// Up to this much from all ranks together, one round of messages beats two with less in them.
constexpr size_t kMostBytesInOneRound = size_t{64} << 10;

// A receiver checks the tag, and so notices a rank that makes another call.
enum class Kind { AllReduce, Reduce, ReduceScatter, AllGather, Exchange };

int tag_of(Kind kind, ScalarType dtype, ReduceOp op = ReduceOp::SUM) {
  return static_cast<int>(kind) << 11 | static_cast<int>(dtype) << 3 | static_cast<int>(op);
}

// It is cut off at the end.
Bytes part_of(Bytes whole, size_t first, size_t length) {
  first = std::min(first, whole.size());
  return whole.subspan(first, std::min(length, whole.size() - first));
}

MPI_Comm duplicate(MPI_Comm handle) {
  MPI_Comm copy = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(handle, &copy), "set up a group");
  return copy;
}

}  // namespace

MpiTransport::MpiTransport(MPI_Comm handle, const std::vector<int>& ranks, Timeout timeout)
    : collectives_(handle, ranks),
      messages_(duplicate(handle), ranks),
      timeout_(timeout),
      scratch_(new std::byte[piece_bytes() * ranks.size()]) {
  MPI_Comm_rank(handle, &rank_);
  MPI_Comm host = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(handle, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host),
            "find the ranks on this host");
  MPI_Comm_rank(host, &local_rank_);
  MPI_Comm_size(host, &local_size_);
  MPI_Comm_free(&host);
}

// Each starts with its neighbour, so that all do not turn to the same rank at once.
template <class Body>
void MpiTransport::for_each_peer(const Body& body) const {
  for (int step = 1; step < size(); ++step) body((rank_ + step) % size());
}

// With few ranks, what one round brings is still in the cache when it is combined and sent on.
size_t MpiTransport::piece_bytes() const {
  constexpr size_t kLongest = size_t{512} << 10;
  constexpr size_t kShortest = size_t{32} << 10;
  constexpr size_t kMostScratch = size_t{16} << 20;
  return std::clamp(kMostScratch / size() / kGrain * kGrain, kShortest, kLongest);
}

std::byte* MpiTransport::scratch_for(int rank) const { return &scratch_[rank * piece_bytes()]; }

void MpiTransport::reduce_pieces(rush::detail::FunctionRef<Bytes(int)> piece_for, std::byte* out,
                                 const Reduction& reduction) {
  const Bytes own = piece_for(rank_);
  std::vector<const std::byte*> parts(size(), own.data());
  for_each_peer([&](int peer) {
    parts[peer] = scratch_for(peer);
    requests_.receive({scratch_for(peer), own.size()}, peer, reduction.tag, /*takes_any_tag=*/true);
  });
  for_each_peer([&](int peer) { requests_.send(piece_for(peer), peer, reduction.tag); });
  requests_.wait(timeout_);
  const auto count = static_cast<int64_t>(own.size() / elementSize(reduction.dtype));
  combine(parts, out, count, reduction.dtype, reduction.op);
}

// A segment at a time, each rank combines a piece of it and hands that on.
void MpiTransport::reduce_to(Bytes data, const Reduction& reduction, std::optional<int> root) {
  const auto gets_result = [&](int rank) { return rank == root.value_or(rank); };
  if (data.size() * size() <= kMostBytesInOneRound && data.size() <= piece_bytes()) {
    return reduce_pieces([&](int rank) { return gets_result(rank) ? data : Bytes(); }, data.data(),
                         reduction);
  }
  // As with the pieces of a message, the last segment is a short one.
  const size_t segment_bytes = piece_bytes() * size();
  for (size_t first = 0; first <= data.size(); first += segment_bytes) {
    const Bytes segment = part_of(data, first, segment_bytes);
    const size_t length = (segment.size() + size() * kGrain - 1) / (size() * kGrain) * kGrain;
    const auto piece_for = [&](int rank) { return part_of(segment, rank * length, length); };
    const Bytes own = piece_for(rank_);
    const Bytes result = gets_result(rank_) ? own : Bytes(scratch_for(rank_), own.size());
    reduce_pieces(piece_for, result.data(), reduction);
    for_each_peer([&](int peer) {
      if (gets_result(rank_)) {
        requests_.receive(piece_for(peer), peer, reduction.tag, /*takes_any_tag=*/true);
      }
      if (gets_result(peer)) requests_.send(result, peer, reduction.tag);
    });
    requests_.wait(timeout_);
  }
}

void MpiTransport::all_reduce(const Tensor& data, ReduceOp op) {
  reduce_to(bytes_of(data), {data.dtype(), op, tag_of(Kind::AllReduce, data.dtype(), op)}, {});
}

void MpiTransport::reduce(const Tensor& data, ReduceOp op, int root) {
  reduce_to(bytes_of(data), {data.dtype(), op, tag_of(Kind::Reduce, data.dtype(), op)}, root);
}

void MpiTransport::reduce_scatter(const Tensor& output, const Tensor& input, ReduceOp op) {
  const Reduction reduction{input.dtype(), op, tag_of(Kind::ReduceScatter, input.dtype(), op)};
  const Bytes results = bytes_of(output);
  for (size_t first = 0; first <= results.size(); first += piece_bytes()) {
    const auto piece_for = [&](int rank) {
      return part_of(bytes_of(input).subspan(rank * results.size(), results.size()), first,
                     piece_bytes());
    };
    reduce_pieces(piece_for, results.data() + first, reduction);
  }
}

void MpiTransport::broadcast(const Tensor& data, int root) {
  requests_.broadcast(bytes_of(data), root);
  requests_.wait(timeout_);
}

void MpiTransport::all_gather(const Tensor& output, const Tensor& input) {
  const int tag = tag_of(Kind::AllGather, input.dtype());
  const Bytes own = bytes_of(input);
  const auto room_of = [&](int rank) {
    return bytes_of(output).subspan(rank * own.size(), own.size());
  };
  for_each_peer([&](int peer) {
    requests_.receive(room_of(peer), peer, tag, /*takes_any_tag=*/true);
    requests_.send(own, peer, tag);
  });
  std::copy(own.begin(), own.end(), room_of(rank_).begin());
  requests_.wait(timeout_);
}

void MpiTransport::exchange(std::span<const Message> sends, std::span<const Message> receives) {
  for (const auto& [peer, room] : receives) {
    requests_.receive(bytes_of(room), peer, tag_of(Kind::Exchange, room.dtype()),
                      /*takes_any_tag=*/true);
  }
  for (const auto& [peer, data] : sends) {
    requests_.send(bytes_of(data), peer, tag_of(Kind::Exchange, data.dtype()));
  }
  requests_.wait(timeout_);
}

void MpiTransport::barrier() {
  requests_.barrier();
  requests_.wait(timeout_);
}

std::unique_ptr<SymmetricBlock> MpiTransport::allocate_symmetric(size_t bytes) {
  return make_shared_window(*this, collectives_, bytes, timeout_);
}

std::unique_ptr<HostTransport> MpiTransport::subgroup(const std::vector<int>& ranks) {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group chosen = MPI_GROUP_NULL;
  MPI_Comm handle = MPI_COMM_NULL;
  MPI_Comm_group(collectives_.get(), &all);
  MPI_Group_incl(all, static_cast<int>(ranks.size()), ranks.data(), &chosen);
  const int status = MPI_Comm_create_group(collectives_.get(), chosen, 0, &handle);
  MPI_Group_free(&chosen);
  MPI_Group_free(&all);
  check_mpi(status, "make a group");
  std::vector<int> global_ranks;
  for (const int rank : ranks) global_ranks.push_back(collectives_.ranks()[rank]);
  return std::make_unique<MpiTransport>(handle, global_ranks, timeout_);
}

std::unique_ptr<Transfer> MpiTransport::start_send(const Tensor& data, int peer, int tag) {
  auto requests = std::make_unique<Requests>(messages_);
  requests->send(bytes_of(data), peer, tag);
  return requests;
}

std::unique_ptr<Transfer> MpiTransport::start_receive(const Tensor& data, std::optional<int> peer,
                                                      int tag) {
  auto requests = std::make_unique<Requests>(messages_);
  requests->receive(bytes_of(data), peer, tag, /*takes_any_tag=*/false);
  return requests;
}

}  // namespace rush::distributed::detail
