#pragma once

#include <rushlight/tensor_base.h>

namespace rush {

/// Changes `tensor` itself, and so all its handles, into what `view` is, which may lie in another
/// storage. Its earlier views keep the old one.
void set_storage(const TensorBase& tensor, const TensorBase& view);

}  // namespace rush
