#pragma once

// What a graph writes and its next run reads. Most of that is a KV cache, which is exported as
// zeros and filled a little at a time. Large state that starts as zeros is therefore *blank*: it
// lies on pages that take neither memory nor time until they are written.

#include <rushlight/detail/function_ref.h>

#include "graph/program.h"

namespace rush {

/// Makes blank those of a graph's weights that it writes, and whose large storages hold only zeros.
void blank_out_state(Stack& weights, ArrayRef<ValueId> values,
                     detail::FunctionRef<bool(ValueId)> is_written, const ExportedProgram& program);

/// The same views, of copies of the whole storages.
Stack copy_state(const Stack& state);
/// The same, for state that no run has written.
Stack copy_unwritten_state(const Stack& state);

/// Gives `state` the contents of `unwritten`, which is state of the same model. It keeps its pages,
/// since clearing one is many times quicker than getting it from the system.
void reset_state(Stack& state, const Stack& unwritten);

}  // namespace rush
