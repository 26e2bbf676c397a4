#pragma once

// The passes over a traced plan, whose buffers have no places yet. Each takes time in step with the
// plan's size, since they run for every new shape.

#include "runtime/plan.h"

namespace rush {

/// Drops the copies, fills and pointwise steps whose results nothing reads.
void remove_dead_steps(Plan& plan, DeviceType device);

/// Makes the steps that depend on sizes and weights alone the plan's set-up, while their results
/// are small.
void hoist_constants(Plan& plan, DeviceType device);

/// Has the parts of a concatenation computed in their slices of it. One whose parts lie side by
/// side already becomes a view of them.
void concatenate_in_place(Plan& plan, DeviceType device);

/// Drops a copy whose source can be computed in the target, or read in its stead.
void elide_copies(Plan& plan, DeviceType device);

/// Joins pointwise steps, casts and reductions of rows into steps that pass over memory once.
void fuse_loops(Plan& plan, DeviceType device);

/// Keeps results in textures where the device's kernels want them, with the fewest conversions.
void choose_layouts(Plan& plan, DeviceType device);

/// Has a step write its result over an input that it is the last to use, where its kernel allows.
void reuse_buffers(Plan& plan, DeviceType device);

/// Has an accelerator record the steps and replay them with one call, if that saves launches.
void replay_steps(Plan& plan, DeviceType device);

}  // namespace rush
