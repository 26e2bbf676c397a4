#include "runtime/load_checks.h"

#include <algorithm>
#include <set>

#include "core/backend.h"
#include "core/check.h"
#include "core/current_device.h"
#include "core/text.h"
#include "graph/passes/pipeline.h"
#include "graph/passes/precision_passes.h"
#include "kernels/_int8_linear.h"
#include "runtime/plan_passes/pipeline.h"

namespace rush {
namespace {

struct PrecisionInfo {
  Precision precision;
  std::string_view name;
};

constexpr PrecisionInfo kPrecisions[] = {
    {Precision::Float32, "fp32"}, {Precision::BFloat16, "bf16"}, {Precision::Float16, "fp16"},
    {Precision::Int8, "int8"},    {Precision::Int4, "int4"},
};

const PrecisionInfo& info_of(Precision precision) {
  for (const PrecisionInfo& info : kPrecisions) {
    if (info.precision == precision) return info;
  }
  fail<ValueError>("there is no precision number {}", static_cast<int>(precision));
}

// Half models keep some steps in float32, so a model's precision is its narrowest float type.
ScalarType exported_precision(const Graph& graph) {
  ScalarType narrowest = ScalarType::Undefined;
  const auto note = [&](const ValueInfo& value) {
    if (value.number || !isFloatingType(value.dtype) || isFloat8Type(value.dtype)) return;
    if (narrowest == ScalarType::Undefined || elementSize(value.dtype) < elementSize(narrowest)) {
      narrowest = value.dtype;
    }
  };
  for_each_graph(graph, [&](const Graph& each) {
    std::for_each(each.values.begin(), each.values.end(), note);
  });
  return narrowest == ScalarType::Undefined ? kFloat : narrowest;
}

bool has_kernels_for(Precision precision, DeviceType device) {
  if (precision == Precision::Int8) return kernels::_int8_linear.find(device) != nullptr;
  return precision != Precision::Int4 || holds_narrow_weights(device);
}

void warn_of_unknown_passes(const LoadOptions& options) {
  std::set<std::string_view> known;
  for (const Pass& pass : optimisation_passes()) known.insert(pass.name);
  for (const PlanPass& pass : plan_passes()) known.insert(pass.name);
  for (const std::string& name : options.disabled_passes) {
    if (known.contains(name)) continue;
    std::string list;
    for (const std::string_view each : known) list.append(list.empty() ? "" : ", ").append(each);
    warn(format_message("there is no pass {} to disable. The passes are: {}", rush::quoted(name),
                        list));
  }
}

}  // namespace

Precision parse_precision(std::string_view name) {
  for (const PrecisionInfo& info : kPrecisions) {
    if (info.name == name) return info.precision;
  }
  fail<ValueError>("expected the precision fp32, bf16, fp16, int8 or int4, but got {}",
                   rush::quoted(name));
}

void check_options(const LoadOptions& options) {
  check<ValueError>(options.threads >= 0, "the option threads is {}, but must not be negative",
                    options.threads);
  warn_of_unknown_passes(options);
  load_backend(resolve_device(options.device).type());
  if (!has_kernels_for(options.precision, options.device.type())) {
    fail<NotImplementedError>(
        "the device {} has no kernels for the precision {}. Use fp16 or bf16, or the device cpu.",
        options.device, info_of(options.precision).name);
  }
}

void check_program(const ExportedProgram& program, const LoadOptions& options) {
  if (!program.missing_operators.empty()) {
    std::string names;
    for (const auto& entry : program.missing_operators) {
      names += (names.empty() ? "" : ", ") + escaped(entry.first);
    }
    fail<NotImplementedError>(
        "the model needs operators that Rushlight lacks: {}. Define operators of your own before "
        "you load it: in C++, in Python, or in a plug-in for --plugin. For PyTorch's, try "
        "run_decompositions() before saving.",
        names);
  }
  check_precision(program, options.precision);
}

void check_precision(const ExportedProgram& program, Precision precision) {
  if (precision == Precision::AsExported) return;
  const PrecisionInfo& asked = info_of(precision);
  check<NotImplementedError>(exported_precision(program.graph) != kDouble,
                             "a float64 model cannot run at the precision {}. Leave the option "
                             "out, or convert the model with .float() before you export it.",
                             asked.name);
}

}  // namespace rush
