#pragma once

// Passes for transformers and for formulas written out by hand. Most run before weights are packed,
// so that every precision gains. docs/compiler.md says what each matches.

#include <rushlight/load_options.h>

#include "graph/graph.h"

namespace rush {

/// Replaces RMS norm and layer norm that are written out in arithmetic with the operators.
void recognise_norms(Graph& graph);

/// Replaces a rotary position embedding with `rush::_rotate`.
void recognise_rotary(Graph& graph);

/// Replaces a product, a softmax and a product with `scaled_dot_product_attention`.
void recognise_attention(Graph& graph);

/// Replaces an `einsum` with a constant, or a `bmm` with one constant matrix, by `linear`, whose
/// weight is packed.
void recognise_linear_layers(Graph& graph);

/// Lets attention scale, share heads and mask by itself, where nodes before it did.
void simplify_attention(Graph& graph);

/// Joins views that follow each other, and moves those after a linear layer out of its way.
void absorb_views(Graph& graph);

/// Drops `contiguous` and `clone` where no consumer needs the copy.
void remove_copies(Graph& graph);

/// Where only some rows of a result are used, computes only those, as far back as rows stay apart.
void skip_unused_rows(Graph& graph);

/// Moves constant scales and shifts into the weight and bias of the layer beside them.
void fold_scales(Graph& graph, const LoadOptions& options);

/// Makes one linear layer of several that follow each other and have the same input.
void merge_products(Graph& graph);

/// After packing: packs the float32 weights of a merged layer from where they lie.
void pack_without_joining(Graph& graph);

}  // namespace rush
