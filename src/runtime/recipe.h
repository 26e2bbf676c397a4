#pragma once

#include <rushlight/detail/function_ref.h>

#include "graph/program.h"

namespace rush {

/// May move some of a recipe's results, given with their values, to where they are to stay. Those
/// that share a storage come together. Several threads may call it at once.
using SettleResults = detail::FunctionRef<void(Stack& results, ArrayRef<ValueId> values)>;

/// Runs `recipe` on the program's weights, and returns those that runs use. Each weight of the
/// file is verified, used and let go in one visit, so the originals and the results are never all
/// in memory. The recipe runs on `device`, and its results stay there.
Stack run_recipe(Graph recipe, ExportedProgram& program, SettleResults settle,
                 Device device = kCPU);

}  // namespace rush
