#include "runtime/load_checks.h"

#include <algorithm>

#include "core/backend.h"
#include "core/check.h"
#include "core/text.h"
#include "graph/verify.h"

namespace rush {
namespace {

struct PrecisionInfo {
  const char* name;
  // Undefined for a precision that no exported model has.
  ScalarType dtype = ScalarType::Undefined;
};

PrecisionInfo info_of(Precision precision) {
  switch (precision) {
    case Precision::Float32:
      return {"fp32", kFloat};
    case Precision::BFloat16:
      return {"bf16", kBFloat16};
    case Precision::Float16:
      return {"fp16", kHalf};
    case Precision::Int8:
      return {"int8"};
    case Precision::Int4:
      return {"int4"};
    case Precision::AsExported:
      break;
  }
  return {"as exported"};
}

// Half models keep some steps in float32, so a model's precision is its narrowest float type.
ScalarType exported_precision(const Graph& graph) {
  ScalarType narrowest = ScalarType::Undefined;
  for (const ValueInfo& value : graph.values) {
    if (value.number || !isFloatingType(value.dtype)) continue;
    if (narrowest == ScalarType::Undefined || elementSize(value.dtype) < elementSize(narrowest)) {
      narrowest = value.dtype;
    }
  }
  return narrowest == ScalarType::Undefined ? kFloat : narrowest;
}

}  // namespace

void check_options(const LoadOptions& options) {
  check<ValueError>(options.threads >= 0, "the option threads is {}, but must not be negative",
                    options.threads);
  load_backend(options.device.type());
}

void check_program(const ExportedProgram& program, const LoadOptions& options) {
  if (!program.missing_operators.empty()) {
    std::string names;
    for (const auto& entry : program.missing_operators) {
      names += (names.empty() ? "" : ", ") + escaped(entry.first);
    }
    fail<NotImplementedError>(
        "the model needs operators that Rushlight lacks: {}. Write those parts with other "
        "operators, or add these (see docs/adding-an-operator.md).",
        names);
  }
  verify(program.graph);

  if (options.precision == Precision::AsExported) return;
  const PrecisionInfo asked = info_of(options.precision);
  const ScalarType exported = exported_precision(program.graph);
  check<NotImplementedError>(asked.dtype == exported,
                             "this build cannot run a {} model at the precision {}. Leave the "
                             "option out, or convert the model before you export it.",
                             exported, asked.name);
}

}  // namespace rush
