#include "profile.h"

#include <algorithm>
#include <map>

#include "core/check.h"
#include "core/machine_limits.h"
#include "core/os/output_file.h"
#include "io/error_context.h"
#include "io/json_text.h"
#include "io/pt2.h"
#include "quantile.h"

namespace rush::cli {
namespace {

using io::json_string;

constexpr size_t kMostEvents = 2'000'000;
constexpr double kGiga = 1e9;

struct Limits {
  double flops = 0;
  double bandwidth = 0;
};

Limits measure_limits() {
  constexpr int kRounds = 40;
  Limits limits{.bandwidth = measure_memory_bandwidth()};
  for (int i = 0; i < kRounds; ++i) limits.flops = std::max(limits.flops, measure_peak_flops());
  return limits;
}

/// In one run.
struct Cost {
  double calls = 0;
  double seconds = 0;
  Work work;

  void add(const Cost& other) {
    calls += other.calls;
    seconds += other.seconds;
    work.flops += other.work.flops;
    work.bytes += other.work.bytes;
  }
  double rate(double amount) const { return seconds > 0 ? amount / seconds : 0; }
};

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return quantile(values, 0.5);
}

/// A site's time is the median over all its calls, so a disturbed run leaves no mark.
std::vector<Cost> costs_by_site(const Recording& recording) {
  std::vector<std::vector<double>> durations(recording.sites.size());
  for (const Recording::Run& run : recording.runs) {
    for (const Profiler::Event& event : run.events) durations[event.site].push_back(event.duration);
  }
  std::vector<Cost> costs;
  for (size_t site = 0; site < durations.size(); ++site) {
    const double calls =
        static_cast<double>(durations[site].size()) / static_cast<double>(recording.runs.size());
    const Work& work = recording.sites[site].work;
    costs.push_back(
        {calls, calls * median(durations[site]), {calls * work.flops, calls * work.bytes}});
  }
  return costs;
}

double seconds_between_steps(const Recording& recording) {
  std::vector<double> gaps;
  for (const Recording::Run& run : recording.runs) {
    gaps.push_back(run.duration);
    for (const Profiler::Event& event : run.events) gaps.back() -= event.duration;
  }
  return std::max(median(gaps), 0.0);
}

std::string json_real(double number) { return format_message("{:.6g}", number); }
std::string json_whole(double number) { return format_message("{:.0f}", number); }

/// Lines of costs, each with some labels, as a table and as JSON.
class CostTable {
 public:
  CostTable(const Row& labels, const Limits& limits, double total_seconds)
      : labels_(labels), limits_(limits), total_seconds_(total_seconds) {
    rows_.push_back({"       ms", " share", "calls", "GFLOP/s", "of peak", "   GB/s", "of limit"});
    rows_[0].insert(rows_[0].end(), labels.begin(), labels.end());
  }

  void add(const Cost& cost, const Row& labels) {
    const double flops = cost.rate(cost.work.flops);
    const double bandwidth = cost.rate(cost.work.bytes);
    Row& row = rows_.emplace_back(Row{
        format_message("{:9.3f}", cost.seconds * 1e3),
        format_message("{:5.1f}%", 100 * cost.seconds / total_seconds_),
        format_message("{:5.6g}", cost.calls),
        flops > 0 ? format_message("{:7.1f}", flops / kGiga) : "",
        flops > 0 ? format_message("{:6.0f}%", 100 * flops / limits_.flops) : "",
        format_message("{:7.1f}", bandwidth / kGiga),
        format_message("{:7.0f}%", 100 * bandwidth / limits_.bandwidth),
    });
    row.insert(row.end(), labels.begin(), labels.end());

    JsonMembers members;
    for (size_t i = 0; i < labels.size(); ++i) {
      members.emplace_back(labels_[i], json_string(labels[i]));
    }
    members.insert(members.end(), {{"ms", json_real(cost.seconds * 1e3)},
                                   {"calls", json_real(cost.calls)},
                                   {"flops", json_whole(cost.work.flops)},
                                   {"bytes", json_whole(cost.work.bytes)},
                                   {"gflops", json_real(flops / kGiga)},
                                   {"gbps", json_real(bandwidth / kGiga)}});
    items_.push_back(json_object(members));
  }

  void add_to(Report& report, const char* title, const char* key) const {
    report.add_section(title, rows_);
    report.json.emplace_back(key, json_list(items_));
  }

 private:
  Row labels_;
  Limits limits_;
  double total_seconds_;
  std::vector<Row> rows_;
  std::vector<std::string> items_;
};

void add_totals(Report& report, const Cost& total, double between_steps, const Limits& limits) {
  const double flops = total.rate(total.work.flops);
  report.add_section(
      "In all",
      {{"steps", format_message("{:.3f} ms, and {:.3f} ms between them", total.seconds * 1e3,
                                between_steps * 1e3)},
       {"arithmetic",
        format_message("{:.4g} GFLOP at {:.1f} GFLOP/s, {:.0f}% of the peak of {:.1f}",
                       total.work.flops / kGiga, flops / kGiga, 100 * flops / limits.flops,
                       limits.flops / kGiga)},
       {"data", format_message("{:.4g} MB at {:.1f} GB/s; memory gives at most {:.1f}",
                               total.work.bytes / 1e6, total.rate(total.work.bytes) / kGiga,
                               limits.bandwidth / kGiga)}});
  report.json.insert(report.json.end(), {{"flops", json_whole(total.work.flops)},
                                         {"bytes", json_whole(total.work.bytes)},
                                         {"steps_ms", json_real(total.seconds * 1e3)},
                                         {"between_steps_ms", json_real(between_steps * 1e3)},
                                         {"peak_gflops", json_real(limits.flops / kGiga)},
                                         {"peak_gbps", json_real(limits.bandwidth / kGiga)}});
}

std::string trace_event(const std::string& name, double start, double duration,
                        const JsonMembers& details) {
  // Rounding the two ends, not the length, keeps neighbours from overlapping.
  const auto nanoseconds = [](double seconds) { return static_cast<int64_t>(seconds * 1e9); };
  const auto in_microseconds = [](int64_t time) {
    return format_message("{}.{:03}", time / 1000, time % 1000);
  };
  return json_object({{"name", json_string(name)},
                      {"ph", json_string("X")},
                      {"ts", in_microseconds(nanoseconds(start))},
                      {"dur", in_microseconds(nanoseconds(start + duration) - nanoseconds(start))},
                      {"pid", "1"},
                      {"tid", "1"},
                      {"args", json_object(details)}});
}

}  // namespace

Recording record_runs(const Model& model, const NamedTensors& inputs, int runs) {
  Profiler profiler;
  Recording recording;
  for (size_t events = 0; std::ssize(recording.runs) < runs && events < kMostEvents;) {
    const double start = profiler.now();
    model.run(inputs);
    recording.runs.push_back({start, profiler.now() - start, profiler.take_events()});
    events += 1 + recording.runs.back().events.size();
  }
  recording.sites = profiler.sites();
  return recording;
}

Report describe_profile(const Recording& recording) {
  const Limits limits = measure_limits();
  const std::vector<Cost> costs = costs_by_site(recording);
  Cost total;
  for (const Cost& cost : costs) total.add(cost);

  CostTable steps({"operator", "node", "sizes"}, limits, total.seconds);
  std::map<std::string, Cost> by_operator;
  for (size_t i = 0; i < costs.size(); ++i) {
    const Profiler::Site& site = recording.sites[i];
    steps.add(costs[i], {site.name, site.node, site.sizes});
    by_operator[site.name].add(costs[i]);
  }
  std::multimap<double, std::string, std::greater<>> ranked;
  for (const auto& [name, cost] : by_operator) ranked.emplace(cost.seconds, name);
  CostTable operators({"operator"}, limits, total.seconds);
  for (const auto& [seconds, name] : ranked) operators.add(by_operator[name], {name});

  Report report;
  steps.add_to(report, "Steps", "steps");
  operators.add_to(report, "Operators", "operators");
  add_totals(report, total, seconds_between_steps(recording), limits);
  return report;
}

void write_trace(const Recording& recording, const std::string& path) {
  io::in_file(path, [&] {
    os::OutputFile file(path);
    const char* separator = "{\"traceEvents\": [\n";
    for (const Recording::Run& run : recording.runs) {
      std::string text = std::exchange(separator, ",\n");
      text += trace_event("run", run.start, run.duration, {});
      for (const Profiler::Event& event : run.events) {
        const Profiler::Site& site = recording.sites[event.site];
        text += separator + trace_event(site.name, event.start, event.duration,
                                        {{"node", json_string(site.node)},
                                         {"sizes", json_string(site.sizes)},
                                         {"flops", json_whole(site.work.flops)},
                                         {"bytes", json_whole(site.work.bytes)}});
      }
      file.write(text);
    }
    file.write("\n]}\n");
    file.commit();
  });
}

}  // namespace rush::cli
