#pragma once

#include <vector>

#include <rushlight/model.h>

#include "graph/program.h"

namespace rush {

std::vector<TensorInfo> describe_inputs(const ExportedProgram& program);
std::vector<TensorInfo> describe_outputs(const ExportedProgram& program);

}  // namespace rush
