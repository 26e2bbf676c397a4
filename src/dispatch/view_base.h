#pragma once

// A view remembers its base even if neither requires gradients, as a write to either may later
// give both a history.

#include <rushlight/tensor_base.h>

#include "dispatch/layers.h"

namespace rush {

/// Undefined unless `view.is_view()`.
inline TensorBase base_of(const TensorBase& view) {
  detail::TensorImpl* base = view.impl().base;
  if (base != nullptr) base->references.fetch_add(1, std::memory_order_relaxed);
  return TensorBase(base);
}

/// `view` is a new view of `source`, which may be a view itself.
inline void tie_to_base(const TensorBase& view, const TensorBase& source) {
  detail::TensorImpl& from = source.impl();
  detail::TensorImpl* base = from.base != nullptr ? from.base : &from;
  base->references.fetch_add(1, std::memory_order_relaxed);
  view.impl().base = base;
  view.impl().no_grad_view = from.no_grad_view || is_excluded(Layer::Autograd);
}

/// Makes `view` a tensor in its own right, over the same memory.
inline void untie_from_base(const TensorBase& view) {
  const TensorBase released(std::exchange(view.impl().base, nullptr));
  view.impl().no_grad_view = false;
}

}  // namespace rush
