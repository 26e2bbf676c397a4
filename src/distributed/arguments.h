#pragma once

// What the collectives ask of their arguments.

#include <string>

#include "distributed/group.h"

namespace rush::distributed::detail {

/// "float32 [2, 3] on cpu". It leaves out the index of a GPU, which differs between ranks.
std::string outline(const Tensor& tensor);
std::string outline(TensorList tensors);

/// Of the same dtype, and on the same device.
void check_alike(const Tensor& tensor, const Tensor& other);
/// And of the same sizes.
void check_same_sizes(const Tensor& tensor, const Tensor& other);
/// It has a tensor for each member, which is like `model`.
void check_list(const char* name, TensorList list, const Group& group, const Tensor& model);
/// `whole` is like `part`, with as many times its elements as there are members.
void check_multiple(const Tensor& whole, const Tensor& part, const Group& group);

}  // namespace rush::distributed::detail
