// Reads what torch.export.save writes.
#pragma once

#include <string>

#include "graph/program.h"
#include "io/bytes.h"

namespace rush {

/// Errors carry the path. The weights are views of the mapped file, which has not been read there.
/// Operators that we lack are no error: they are listed in `missing_operators`, and such a program
/// is good only for describing, as its weights may be undefined.
ExportedProgram read_pt2(const std::string& path);
ExportedProgram read_pt2(const io::Bytes& file);

/// An operator as Python spells it: "aten.add.Tensor", "aten.relu.default".
std::string python_name(const Operator& op);

}  // namespace rush
