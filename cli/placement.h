#pragma once

#include "commands.h"
#include "layout.h"

namespace rush::cli {

/// Runs the model once on its example inputs, and lists where each step ran and each conversion of
/// a layout.
void add_placement(Report& report, const Request& request);

}  // namespace rush::cli
