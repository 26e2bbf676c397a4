#pragma once

// What `load_model` refuses before it does any work.

#include <rushlight/model.h>

#include "graph/program.h"

namespace rush {

void check_options(const LoadOptions& options);

/// Lists all missing operators at once, and refuses a precision that would need a conversion.
void check_program(const ExportedProgram& program, const LoadOptions& options);
void check_precision(const ExportedProgram& program, Precision precision);

}  // namespace rush
