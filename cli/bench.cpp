#include <algorithm>
#include <chrono>
#include <numeric>

#include <rushlight/parallel.h>

#include "commands.h"
#include "core/accelerator.h"
#include "core/check.h"
#include "core/current_device.h"
#include "core/os/memory_use.h"
#include "inputs.h"
#include "io/json_text.h"
#include "layout.h"
#include "profile.h"
#include "quantile.h"

namespace rush::cli {
namespace {

// The first run makes the plan and touches the arena. Two more settle caches and threads, and
// on an accelerator they record the plan and replay it once.
constexpr int kWarmUpRuns = 2;

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct Figure {
  const char* key;
  const char* label;
  double value;
  const char* unit = "ms";
};

std::vector<Figure> measure(const Model& model, const NamedTensors& inputs, int runs,
                            double load_ms) {
  const auto time_one_run = [&] {
    const Stopwatch running;
    model.run(inputs);
    return running.milliseconds();
  };
  const double first_run_ms = time_one_run();
  for (int i = 0; i < kWarmUpRuns; ++i) time_one_run();
  std::vector<double> times(runs);
  std::generate(times.begin(), times.end(), time_one_run);
  std::sort(times.begin(), times.end());

  return {
      {"median_ms", "median", quantile(times, 0.5)},
      {"mean_ms", "mean", std::accumulate(times.begin(), times.end(), 0.0) / runs},
      {"min_ms", "fastest", times.front()},
      {"p90_ms", "90th percentile", quantile(times, 0.9)},
      {"max_ms", "slowest", times.back()},
      {"load_ms", "load", load_ms},
      {"first_run_ms", "first run", first_run_ms},
      {"peak_rss_mb", "peak memory", static_cast<double>(os::peak_resident_bytes()) / (1 << 20),
       "MiB"},
  };
}

std::string name_of(Device device) {
  if (device.is_cpu()) return "cpu";
  return load_accelerator(device.type()).describe_device(resolve_device(device).index()).name;
}

Report describe_figures(const std::vector<Figure>& figures, int runs, Device device) {
  Report report;
  std::vector<Row> rows;
  for (const Figure& figure : figures) {
    rows.push_back({figure.label, format_message("{:10.3f} {}", figure.value, figure.unit)});
    report.json.emplace_back(figure.key, format_message("{:.6g}", figure.value));
  }
  const std::string where = device.is_cpu()
                                ? format_message("threads: {}, CPU capability: {}",
                                                 get_num_threads(), get_cpu_capability())
                                : "device: " + name_of(device);
  report.add_section(format_message("runs: {}, {}", runs, where), rows);
  report.json.emplace_back("device", io::json_string(name_of(device)));
  report.json.emplace_back("runs", std::to_string(runs));
  report.json.emplace_back("threads", std::to_string(get_num_threads()));
  report.json.emplace_back("cpu_capability", io::json_string(get_cpu_capability()));
  return report;
}

}  // namespace

std::string bench(const Request& request) {
  check<NotImplementedError>(!request.profile || request.load.device.is_cpu(),
                             "--profile compares with the CPU's limits, but the device is {}. Use "
                             "--trace, which also times each step.",
                             request.load.device);
  const Inputs files(request.inputs);
  const Stopwatch loading;
  const Model model = load_model(request.file, request.load);
  const double load_ms = loading.milliseconds();
  const NamedTensors inputs = files.for_model(model, request.load.device);
  Report report = describe_figures(measure(model, inputs, request.runs, load_ms), request.runs,
                                   request.load.device);

  // These are further runs, so that the figures above are those of an unobserved model.
  if (request.profile || request.trace) {
    const Recording recording = record_runs(model, inputs, request.runs);
    if (request.trace) write_trace(recording, *request.trace);
    if (request.profile) {
      const Report profile = describe_profile(recording);
      report.text = profile.text + "\n" + report.text;
      report.json.insert(report.json.end(), profile.json.begin(), profile.json.end());
    }
  }
  return request.json ? json_document(report.json) : report.text;
}

}  // namespace rush::cli
