#include "placement.h"

#include "core/check.h"
#include "io/json_text.h"
#include "runtime/profiler.h"

namespace rush::cli {
namespace {

std::vector<Profiler::Site> steps_of(const Request& request) {
  LoadOptions options = request.load;
  options.allow_cpu_fallback = true;
  const Model model = load_model(request.file, options);
  const std::vector<Tensor> inputs = model.example_inputs();
  const Profiler profiler;
  model.run(inputs);
  return profiler.sites();
}

}  // namespace

void add_placement(Report& report, const Request& request) {
  const std::string device = request.load.device.str();
  std::vector<Profiler::Site> steps;
  try {
    steps = steps_of(request);
  } catch (const Error& error) {
    report.add_section(format_message("Steps on {}: it did not run", device), {{error.what()}});
    report.json.emplace_back("steps_error", io::json_string(error.what()));
    return;
  }
  std::vector<Row> rows;
  std::vector<std::string> items;
  int on_cpu = 0;
  int conversions = 0;
  for (const Profiler::Site& step : steps) {
    on_cpu += step.falls_back ? 1 : 0;
    conversions += step.name.starts_with("rush._convert_layout") ? 1 : 0;
    const std::string where = step.falls_back ? "cpu" : device;
    rows.push_back({where, step.name, step.node, step.sizes});
    items.push_back(json_object({{"device", io::json_string(where)},
                                 {"name", io::json_string(step.name)},
                                 {"node", io::json_string(step.node)},
                                 {"tensors", io::json_string(step.sizes)}}));
  }
  const bool is_refused = on_cpu > 0 && !request.load.allow_cpu_fallback;
  report.add_section(
      format_message("Steps on {}: {} in all, {} on the CPU, {} converting a layout{}", device,
                     steps.size(), on_cpu, conversions,
                     is_refused ? ". It runs only with --allow-cpu-fallback" : ""),
      rows);
  report.json.emplace_back("steps", json_list(items));
}

}  // namespace rush::cli
