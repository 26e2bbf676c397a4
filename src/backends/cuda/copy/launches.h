#pragma once

// The kernels behind copy.h. In a walk, the target comes first and the source second.

#include <cstddef>

#include "backends/cuda/device/pack.h"
#include "backends/cuda/device/walk.h"

namespace rush::cuda_backend {

/// An element, repeated until it fills the widest store.
using FillPattern = Pack<std::byte>;

// For these three, a dtype stands only for the size of a word, to which the data is aligned.

/// The walk is strided.
void move_words(const Walk& walk);
void fill_words(const Walk& walk, const FillPattern& pattern);
/// The target is consecutive along the first dimension, and the source along `source_dim`. The
/// layout fits 32 bits.
void transpose_words(const StridedLayout& layout, int source_dim, WalkOperand target,
                     WalkOperand source);

/// Whether `cast_elements` takes a walk of quads for these dtypes.
bool casts_in_packs(ScalarType from, ScalarType to);
void cast_elements(const Walk& walk);

}  // namespace rush::cuda_backend
