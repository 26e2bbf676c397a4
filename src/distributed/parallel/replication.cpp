#include "distributed/parallel/replication.h"

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/full.h>

#include "core/check.h"
#include "distributed/arguments.h"

namespace rush::distributed::detail {
namespace {

// Small tensors travel together, up to this much.
constexpr size_t kBundleBytes = size_t{1} << 20;

void copy_bundle(TensorList bundle, const ProcessGroup& group) {
  int64_t count = 0;
  for (const Tensor& tensor : bundle) count += tensor.numel();
  const Tensor all = empty({count}, bundle[0].options());
  const auto for_each_part = [&](const auto& body) {
    for (int64_t first = 0; const Tensor& tensor : bundle) {
      body(tensor, all.narrow(0, first, tensor.numel()).view(tensor.sizes()));
      first += tensor.numel();
    }
  };
  for_each_part([](const Tensor& tensor, const Tensor& part) { part.copy_(tensor); });
  broadcast(all, get_global_rank(group, 0), {group});
  if (group.rank() == 0) return;
  for_each_part([](const Tensor& tensor, const Tensor& part) { tensor.data().copy_(part); });
}

}  // namespace

void check_same_tensors(TensorList tensors, const ProcessGroup& group) {
  const auto own = static_cast<int64_t>(std::hash<std::string>()(outline(tensors)));
  const Tensor all = empty({group.size()}, kLong);
  all_gather_into_tensor(all, full({1}, own, kLong), {group});
  for (int rank = 0; rank < group.size(); ++rank) {
    check<DistError>(all.data_ptr<int64_t>()[rank] == own,
                     "every rank must build the same model, but on rank {} its tensors differ in "
                     "number, dtype, sizes or type of device",
                     get_global_rank(group, rank));
  }
}

void copy_from_first_rank(TensorList tensors, const ProcessGroup& group) {
  const NoGradGuard no_grad;
  std::vector<Tensor> left = tensors.vec();
  while (!left.empty()) {
    std::vector<Tensor> bundle;
    size_t bytes = 0;
    std::erase_if(left, [&](const Tensor& tensor) {
      const bool joins = bundle.empty() || (tensor.dtype() == bundle[0].dtype() &&
                                            tensor.device() == bundle[0].device() &&
                                            bytes + tensor.nbytes() <= kBundleBytes);
      if (joins) bundle.push_back(tensor);
      bytes += joins ? tensor.nbytes() : 0;
      return joins;
    });
    copy_bundle(bundle, group);
  }
}

}  // namespace rush::distributed::detail
