#pragma once

// Each pass keeps what a graph computes and writes, and has a file of its own.

#include "graph/graph.h"

namespace rush {

/// Puts in the casts that autocast regions imply, in nested graphs too. Until then a graph with
/// such regions cannot run.
void apply_autocast(Graph& graph);

/// Makes every tensor that the graph creates or converts lie on `device`, in nested graphs too.
/// Export bakes in the device of its example.
void place_on_device(Graph& graph, Device device);

/// Where a functional graph computes a buffer's or an input's new contents and then copies them
/// back, updates it in place instead.
void update_in_place(Graph& graph);

/// Drops nodes that return their argument: dropout at inference, a cast to the same dtype, a copy
/// of something that never changes.
void remove_identities(Graph& graph);

/// Drops nodes without effects whose results nothing needs.
void remove_dead_code(Graph& graph);

/// Turns `add_` into `add` and so on, where nothing can see the old value afterwards. Fusion then
/// sees no writes, and the memory planner puts the result back in place.
void remove_mutation(Graph& graph);

/// Replaces GELU and SiLU that are written out in arithmetic with the operators.
void recognise_activations(Graph& graph);

/// Puts together operators that `run_decompositions()` took apart, where they have faster kernels.
void recompose(Graph& graph);

/// Gives each float32 product or convolution with a constant weight a node that packs the weight,
/// and a node that uses the packed one. Packed convolutions give channels-last results.
void pack_weights(Graph& graph);

/// Moves an evaluation-mode batch norm into the packed convolution before it.
void fold_batch_norm(Graph& graph);

/// Moves a bias, a residual and an activation into the packed operator before them.
void fuse_epilogues(Graph& graph);

/// Computes only once what several nodes compute alike.
void merge_duplicates(Graph& graph);

/// Lets results have other strides than at export, as channels-last convolutions give them. Where
/// strides can be observed (outputs, `as_strided`, writes through views) it restores the old ones.
void relax_layouts(Graph& graph);

/// Takes every constant node out of `graph`, and returns them as the recipe for its weights: the
/// recipe reads the old weights, and its outputs are the new ones, slot by slot.
Graph split_off_constants(Graph& graph);

/// Makes each output a tensor, or None, that the caller may keep and write to: numbers become 0-d
/// tensors, and views of weights are copied.
void own_outputs(Graph& graph);

/// Copies the outputs of a nested graph that may share memory with an input or with each other.
void separate_outputs(Graph& body);

}  // namespace rush
