// Symmetric memory on the CPU. Once it is set up, the ranks meet through counters in it, and MPI
// takes no further part.

#include "distributed/mpi/shared_window.h"

#include <atomic>

#include "core/check.h"
#include "distributed/combine.h"
#include "distributed/waiting.h"

namespace rush::distributed::detail {
namespace {

// A cache line. Each rank's part is one for its counter, and then the data.
constexpr size_t kLine = 64;

class SharedWindow final : public SymmetricBlock {
 public:
  SharedWindow(HostTransport& host, const Communicator& communicator, size_t bytes, Timeout timeout)
      : ranks_(communicator.ranks()), rank_(host.rank()), timeout_(timeout) {
    // MPI aligns a part to less than a line. Every process sees it at the same place in its page.
    void* own = nullptr;
    check_mpi(MPI_Win_allocate_shared(static_cast<MPI_Aint>(bytes + 2 * kLine), 1, MPI_INFO_NULL,
                                      communicator.get(), static_cast<void*>(&own), &window_),
              "allocate shared memory, which needs room in /dev/shm");
    for (int rank = 0; rank < host.size(); ++rank) {
      MPI_Aint room = 0;
      int unit = 0;
      std::byte* start = nullptr;
      check_mpi(MPI_Win_shared_query(window_, rank, &room, &unit, static_cast<void*>(&start)),
                "find another rank's memory");
      parts_.push_back(start + (kLine - reinterpret_cast<uintptr_t>(start) % kLine) % kLine);
    }
    arrivals_of(rank_) = 0;
    host.barrier();
  }

  SharedWindow(const SharedWindow&) = delete;
  SharedWindow& operator=(const SharedWindow&) = delete;
  ~SharedWindow() override {
    if (is_mpi_usable()) MPI_Win_free(&window_);
  }

  std::byte* address_of(int rank) const override { return parts_[rank] + kLine; }

  void barrier() override {
    const uint64_t round = ++arrivals_of(rank_);
    size_t present = 0;
    const auto are_all_here = [&] {
      while (present < parts_.size() && arrivals_of(present) >= round) ++present;
      return present == parts_.size();
    };
    wait_until(are_all_here, timeout_, [&] { return format_message("rank {}", ranks_[present]); });
  }

  void reduce(const Tensor& input, ReduceOp op, const Tensor& out) override {
    barrier();
    if (out.defined()) {
      std::vector<Tensor> inputs;
      std::vector<const std::byte*> parts;
      for (int rank = 0; rank < std::ssize(parts_); ++rank) {
        inputs.push_back(counterpart(input, rank_, rank).contiguous());
        parts.push_back(bytes_of(inputs.back()).data());
      }
      combine(parts, bytes_of(out).data(), out.numel(), out.dtype(), op);
    }
    // No rank may change its input while a root reads it.
    barrier();
  }

 private:
  std::atomic_ref<uint64_t> arrivals_of(size_t rank) const {
    return std::atomic_ref(*reinterpret_cast<uint64_t*>(parts_[rank]));
  }

  std::vector<int> ranks_;
  int rank_;
  Timeout timeout_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::vector<std::byte*> parts_;
};

}  // namespace

std::unique_ptr<SymmetricBlock> make_shared_window(HostTransport& host,
                                                   const Communicator& communicator, size_t bytes,
                                                   Timeout timeout) {
  return std::make_unique<SharedWindow>(host, communicator, bytes, timeout);
}

}  // namespace rush::distributed::detail
