// Reads what torch.export.save writes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/program.h"
#include "io/bytes.h"

namespace rush {

/// When weights are verified against their checksums: at once, or by `Weight::verify`.
enum class Verification { Now, Deferred };

/// The weights are views of the file. Operators that we lack are no
/// error: they are listed in `missing_operators`, and such a program is good only for describing,
/// as its weights may be undefined. With no name, it reads the only model, or that named "model".
ExportedProgram read_pt2(const io::Bytes& file, std::string_view model_name = {},
                         Verification verification = Verification::Now);

/// The names of the archive's models, sorted.
std::vector<std::string> list_pt2_models(const io::Bytes& file);

/// An operator as Python spells it: "aten.add.Tensor", "aten.relu.default".
std::string python_name(const Operator& op);

}  // namespace rush
