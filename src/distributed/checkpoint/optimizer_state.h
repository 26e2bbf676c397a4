#pragma once

// An optimizer as named tensors. Each state that has its parameter's sizes is split as that is. All
// the rest is in one more tensor, the outline: the bytes of an archive with gaps for those states.

#include <rushlight/detail/function_ref.h>
#include <rushlight/distributed/sharded_tensor.h>
#include <rushlight/optim/optimizer.h>

namespace rush::distributed::detail {

inline constexpr const char* kOutlineName = "outline";

ShardedTensors tensors_of(const optim::Optimizer& optimizer);

/// The archive that `optimizer.load` takes. `read` gives the part of the named state that goes with
/// this rank's part of a parameter, or an undefined tensor if that state is not a saved tensor.
serialize::InputArchive archive_for(
    const optim::Optimizer& optimizer, const Tensor& outline,
    rush::detail::FunctionRef<Tensor(const std::string& name, const ShardedTensor& parameter)>
        read);

}  // namespace rush::distributed::detail
