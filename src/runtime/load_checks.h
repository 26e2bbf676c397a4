#pragma once

// What `load_model` refuses before it does any work.

#include <rushlight/model.h>

#include "graph/program.h"

namespace rush {

/// From a name such as "int8".
Precision parse_precision(std::string_view name);

void check_options(const LoadOptions& options);

/// Lists all missing operators at once, and refuses a precision that the model cannot take.
void check_program(const ExportedProgram& program, const LoadOptions& options);
void check_precision(const ExportedProgram& program, Precision precision);

}  // namespace rush
