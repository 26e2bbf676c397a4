#pragma once

// A batch norm in evaluation mode computes x * scale + shift. The nodes for those two are constant,
// so they run once, when the model loads.

#include "graph/rewriter.h"

namespace rush {

bool is_foldable_norm(const Rewriter& rewriter, const Node& node);

struct NormTerms {
  Operand scale;
  Operand shift;
};

/// For the norm of x + `bias`, which may be None.
NormTerms emit_norm_terms(Rewriter& rewriter, const Node& norm, const Operand& bias = {});

}  // namespace rush
