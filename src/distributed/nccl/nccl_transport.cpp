// What librushlight_nccl exports.

#include "distributed/nccl/gpu_window.h"
#include "distributed/staging.h"
#include "distributed/transport_libraries.h"

namespace rush::distributed::detail {
namespace {

// A reduction as NCCL knows it.
struct Reduction {
  ncclDataType_t type;
  ncclRedOp_t op;
  /// NCCL's elements in one of ours.
  size_t parts = 1;
};

std::optional<ncclDataType_t> type_of(ScalarType dtype) {
  constexpr std::pair<ScalarType, ncclDataType_t> kTypes[] = {
      {kBool, ncclUint8},    {kByte, ncclUint8},        {kChar, ncclInt8},     {kInt, ncclInt32},
      {kUInt32, ncclUint32}, {kLong, ncclInt64},        {kUInt64, ncclUint64}, {kHalf, ncclFloat16},
      {kFloat, ncclFloat32}, {kBFloat16, ncclBfloat16}, {kDouble, ncclFloat64}};
  for (const auto& [ours, theirs] : kTypes) {
    if (ours == dtype) return theirs;
  }
  return std::nullopt;
}

std::optional<Reduction> reduction_of(ScalarType dtype, ReduceOp op) {
  using enum ReduceOp;
  const std::optional<ncclDataType_t> type = type_of(toRealValueType(dtype));
  if (!type || (isComplexType(dtype) && op == PRODUCT)) return std::nullopt;
  const size_t parts = isComplexType(dtype) ? 2 : 1;
  if (op == SUM) return Reduction{*type, dtype == kBool ? ncclMax : ncclSum, parts};
  if (op == AVG) return Reduction{*type, ncclAvg, parts};
  if (op == PRODUCT) return Reduction{*type, ncclProd};
  if (op == MIN) return Reduction{*type, ncclMin};
  if (op == MAX) return Reduction{*type, ncclMax};
  return std::nullopt;
}

// Reductions that NCCL lacks, such as bitwise ones, go through the host.
class NcclTransport final : public Transport {
 public:
  NcclTransport(HostTransport& host, DeviceIndex device, Timeout timeout)
      : nccl_(host, device, timeout) {}

  void all_reduce(const Tensor& data, ReduceOp op) override {
    const std::optional<Reduction> as = reduction_of(data.dtype(), op);
    if (!as) {
      Staging staging(kCPU);
      nccl_.host().all_reduce(staging.update(data), op);
      return staging.finish();
    }
    nccl_.run("reduce", [&](cudaStream_t stream) {
      return ncclAllReduce(data.data_ptr(), data.data_ptr(), data.numel() * as->parts, as->type,
                           as->op, nccl_.get(), stream);
    });
  }

  void reduce(const Tensor& data, ReduceOp op, int root) override {
    const std::optional<Reduction> as = reduction_of(data.dtype(), op);
    if (!as) {
      Staging staging(kCPU);
      const bool is_root = root == nccl_.host().rank();
      nccl_.host().reduce(is_root ? staging.update(data) : staging.read(data), op, root);
      return staging.finish();
    }
    nccl_.run("reduce", [&](cudaStream_t stream) {
      return ncclReduce(data.data_ptr(), data.data_ptr(), data.numel() * as->parts, as->type,
                        as->op, root, nccl_.get(), stream);
    });
  }

  void reduce_scatter(const Tensor& output, const Tensor& input, ReduceOp op) override {
    const std::optional<Reduction> as = reduction_of(input.dtype(), op);
    if (!as) {
      Staging staging(kCPU);
      const Tensor room = staging.write(output);
      nccl_.host().reduce_scatter(room, staging.read(input), op);
      return staging.finish();
    }
    nccl_.run("reduce", [&](cudaStream_t stream) {
      return ncclReduceScatter(input.data_ptr(), output.data_ptr(), output.numel() * as->parts,
                               as->type, as->op, nccl_.get(), stream);
    });
  }

  void broadcast(const Tensor& data, int root) override {
    nccl_.run("broadcast", [&](cudaStream_t stream) {
      return ncclBroadcast(data.data_ptr(), data.data_ptr(), data.nbytes(), ncclUint8, root,
                           nccl_.get(), stream);
    });
  }

  void all_gather(const Tensor& output, const Tensor& input) override {
    nccl_.run("gather", [&](cudaStream_t stream) {
      return ncclAllGather(input.data_ptr(), output.data_ptr(), input.nbytes(), ncclUint8,
                           nccl_.get(), stream);
    });
  }

  void exchange(std::span<const Message> sends, std::span<const Message> receives) override {
    nccl_.run("exchange tensors", [&](cudaStream_t stream) {
      // An error within a group comes again from its end.
      ncclGroupStart();
      for (const auto& [peer, data] : sends) {
        ncclSend(data.data_ptr(), data.nbytes(), ncclUint8, peer, nccl_.get(), stream);
      }
      for (const auto& [peer, room] : receives) {
        ncclRecv(room.data_ptr(), room.nbytes(), ncclUint8, peer, nccl_.get(), stream);
      }
      return ncclGroupEnd();
    });
  }

  std::unique_ptr<SymmetricBlock> allocate_symmetric(size_t bytes) override {
    if (!multicast_) multicast_.emplace(nccl_);
    return make_gpu_window(*this, nccl_, *multicast_, bytes);
  }

 private:
  NcclCommunicator nccl_;
  std::optional<Multicast> multicast_;
};

}  // namespace

int rush_transport_version() { return kTransportVersion; }

Transport* rush_open_nccl(HostTransport& host, DeviceIndex device, Timeout timeout) {
  return new NcclTransport(host, device, timeout);
}

}  // namespace rush::distributed::detail
