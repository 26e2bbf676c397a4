#include <algorithm>
#include <chrono>
#include <numeric>

#include <rushlight/parallel.h>

#include "commands.h"
#include "core/check.h"
#include "core/os/memory_use.h"
#include "inputs.h"
#include "io/json_text.h"
#include "layout.h"

namespace rush::cli {
namespace {

// The first run makes the plan and touches the arena. Two more settle caches and threads.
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

/// Interpolates between neighbours, so that 0.5 gives the usual median.
double quantile(const std::vector<double>& sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, sorted.size() - 1);
  return sorted[below] + (position - static_cast<double>(below)) * (sorted[above] - sorted[below]);
}

std::vector<Figure> measure(const Request& request) {
  const Inputs files(request.inputs);
  const Stopwatch loading;
  const Model model = load_model(request.file, request.load);
  const double load_ms = loading.milliseconds();

  const NamedTensors inputs = files.for_model(model);
  const auto time_one_run = [&] {
    const Stopwatch running;
    model.run(inputs);
    return running.milliseconds();
  };
  const double first_run_ms = time_one_run();
  for (int i = 0; i < kWarmUpRuns; ++i) time_one_run();
  std::vector<double> times(request.runs);
  std::generate(times.begin(), times.end(), time_one_run);
  std::sort(times.begin(), times.end());

  return {
      {"median_ms", "median", quantile(times, 0.5)},
      {"mean_ms", "mean", std::accumulate(times.begin(), times.end(), 0.0) / request.runs},
      {"min_ms", "fastest", times.front()},
      {"p90_ms", "90th percentile", quantile(times, 0.9)},
      {"max_ms", "slowest", times.back()},
      {"load_ms", "load", load_ms},
      {"first_run_ms", "first run", first_run_ms},
      {"peak_rss_mb", "peak memory", static_cast<double>(os::peak_resident_bytes()) / (1 << 20),
       "MiB"},
  };
}

}  // namespace

std::string bench(const Request& request) {
  const std::vector<Figure> figures = measure(request);
  if (request.json) {
    JsonMembers members;
    for (const Figure& figure : figures)
      members.emplace_back(figure.key, format_message("{:.6g}", figure.value));
    members.emplace_back("runs", std::to_string(request.runs));
    members.emplace_back("threads", std::to_string(get_num_threads()));
    members.emplace_back("cpu_capability", io::json_string(get_cpu_capability()));
    return json_document(members);
  }
  std::vector<Row> rows;
  for (const Figure& figure : figures) {
    rows.push_back({figure.label, format_message("{:10.3f} {}", figure.value, figure.unit)});
  }
  return format_message("runs: {}, threads: {}, CPU capability: {}\n{}", request.runs,
                        get_num_threads(), get_cpu_capability(), table(rows, 2));
}

}  // namespace rush::cli
