// Symmetric memory on GPUs.

#include "distributed/nccl/gpu_window.h"

#include <nccl_device.h>

#include <rushlight/ops/full.h>

#include "distributed/nccl/multicast_sum.h"
#include "distributed/waiting.h"

namespace rush::distributed::detail {
namespace {

constexpr int kFirstGenerationWithMulticast = 9;

bool holds_on_all_ranks(bool own, HostTransport& host) {
  const Tensor all = full({1}, own, kBool);
  host.all_reduce(all, ReduceOp::MIN);
  return all.item<bool>();
}

std::optional<MulticastType> multicast_type_of(ScalarType dtype) {
  if (dtype == kFloat) return MulticastType::Float32;
  if (dtype == kHalf) return MulticastType::Float16;
  if (dtype == kBFloat16) return MulticastType::BFloat16;
  return std::nullopt;
}

class GpuWindow final : public SymmetricBlock {
 public:
  GpuWindow(Transport& transport, NcclCommunicator& nccl, const Multicast& multicast, size_t bytes)
      : transport_(transport), nccl_(nccl), multicast_(multicast), rank_(nccl.host().rank()) {
    const cuda::CUDAGuard guard(nccl.device());
    check_nccl(ncclMemAlloc(&memory_, bytes), "allocate symmetric memory");
    if (multicast.get() == nullptr) return;
    check_nccl(
        ncclCommWindowRegister(nccl.get(), memory_, bytes, &window_, NCCL_WIN_COLL_SYMMETRIC),
        "share memory among the GPUs");
  }

  GpuWindow(const GpuWindow&) = delete;
  GpuWindow& operator=(const GpuWindow&) = delete;
  ~GpuWindow() override {
    if (has_job_failed()) return;
    cuda::synchronize(nccl_.device());
    if (window_ != nullptr) ncclCommWindowDeregister(nccl_.get(), window_);
    ncclMemFree(memory_);
  }

  std::byte* address_of(int rank) const override {
    return rank == rank_ ? static_cast<std::byte*>(memory_) : nullptr;
  }

  void barrier() override {
    cuda::getCurrentCUDAStream(nccl_.device()).synchronize();
    nccl_.host().barrier();
  }

  // The choice rests only on what is the same on every rank.
  void reduce(const Tensor& input, ReduceOp op, const Tensor& out) override {
    const auto offset =
        static_cast<size_t>(static_cast<std::byte*>(input.data_ptr()) - address_of(rank_));
    const std::optional<MulticastType> type = multicast_type_of(input.dtype());
    if (window_ != nullptr && type && op == ReduceOp::SUM && input.is_contiguous() &&
        (offset | input.nbytes()) % kMulticastPackBytes == 0) {
      return sum_by_multicast({window_, offset, input.nbytes(), *type}, out);
    }
    // The ranks may name different roots, so all get the result.
    const Tensor total = input.clone(MemoryFormat::Contiguous);
    transport_.all_reduce(total, op);
    if (out.defined()) out.copy_(total);
  }

 private:
  void sum_by_multicast(MulticastSum sum, const Tensor& out) {
    const bool is_misaligned =
        out.defined() && reinterpret_cast<uintptr_t>(out.data_ptr()) % kMulticastPackBytes != 0;
    const Tensor room = is_misaligned ? out.new_empty(out.sizes()) : out;
    if (room.defined()) sum.out = room.data_ptr();
    // Its kernel would wait for ever for a rank that does not come.
    nccl_.host().barrier();
    nccl_.run("sum by multicast", [&](cudaStream_t stream) {
      return launch_multicast_sum(*multicast_.get(), sum, stream);
    });
    if (is_misaligned) out.copy_(room);
  }

  Transport& transport_;
  NcclCommunicator& nccl_;
  const Multicast& multicast_;
  int rank_;
  void* memory_ = nullptr;
  ncclWindow_t window_ = nullptr;
};

}  // namespace

Multicast::Multicast(NcclCommunicator& nccl) : nccl_(nccl) {
  const cuda::CUDAGuard guard(nccl.device());
  const bool is_new = cuda::get_device_properties().major >= kFirstGenerationWithMulticast;
  if (!holds_on_all_ranks(is_new && nccl.host().size() > 1, nccl.host())) return;
  ncclDevCommRequirements needs{};
  needs.lsaMultimem = true;
  needs.lsaBarrierCount = kMulticastBlocks;
  // NCCL refuses where no switch between the GPUs can do it.
  auto made = std::make_unique<ncclDevComm>();
  const bool works = ncclDevCommCreate(nccl.get(), &needs, made.get()) == ncclSuccess;
  if (holds_on_all_ranks(works && made->lsaSize == nccl.host().size(), nccl.host())) {
    on_device_ = std::move(made);
  } else if (works) {
    ncclDevCommDestroy(nccl.get(), made.get());
  }
}

Multicast::~Multicast() {
  if (on_device_ != nullptr && !has_job_failed()) ncclDevCommDestroy(nccl_.get(), on_device_.get());
}

std::unique_ptr<SymmetricBlock> make_gpu_window(Transport& transport, NcclCommunicator& nccl,
                                                const Multicast& multicast, size_t bytes) {
  return std::make_unique<GpuWindow>(transport, nccl, multicast, bytes);
}

}  // namespace rush::distributed::detail
