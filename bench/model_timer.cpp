// Times models for bench/turns.py. Each line of standard input is a request with tab-separated
// fields, and is answered by one line with a JSON list:
//
//   load MODEL THREADS PRECISION INPUTS OUTPUTS   saves the outputs of one run, and answers []
//   time RUNS                                     answers with the milliseconds of each run
//   inputs INPUTS                                 replaces the inputs, and answers []
//   profile                                       answers with the milliseconds of one run, and
//                                                 with those of them that no kernel took

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <rushlight/rushlight.h>

#include <chrono>
#include <iostream>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "runtime/profiler.h"

namespace {

const std::map<std::string, rush::Precision> kPrecisions = {{"fp32", rush::Precision::Float32},
                                                            {"bf16", rush::Precision::BFloat16},
                                                            {"int8", rush::Precision::Int8}};

struct Workload {
  rush::Model model;
  rush::NamedTensors inputs;
};

std::vector<std::string> split_fields(const std::string& line) {
  std::vector<std::string> fields;
  std::istringstream stream(line);
  for (std::string field; std::getline(stream, field, '\t');) fields.push_back(field);
  return fields;
}

void save_outputs(const Workload& workload, const std::string& path) {
  rush::NamedTensors named;
  for (const rush::Tensor& output : workload.model.run(workload.inputs)) {
    named.emplace_back(fmt::format("output_{}", named.size()), output);
  }
  rush::save_tensors(path, named);
}

double time_one_run(const Workload& workload) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  workload.model.run(workload.inputs);
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

std::vector<double> profile_one_run(const Workload& workload) {
  rush::Profiler profiler;
  workload.model.run(workload.inputs);
  const double whole = profiler.now();
  double outside = whole;
  for (const rush::Profiler::Event& event : profiler.take_events()) outside -= event.duration;
  return {1e3 * whole, 1e3 * outside};
}

}  // namespace

int main() try {
  std::optional<Workload> workload;
  for (std::string line; std::getline(std::cin, line);) {
    const std::vector<std::string> request = split_fields(line);
    std::vector<double> times;
    if (request.at(0) == "load") {
      workload.reset();
      rush::set_num_threads(std::stoi(request.at(2)));
      workload = {rush::load_model(request.at(1), {.precision = kPrecisions.at(request.at(3))}),
                  rush::load_tensors(request.at(4))};
      save_outputs(*workload, request.at(5));
    } else if (request.at(0) == "inputs") {
      workload.value().inputs = rush::load_tensors(request.at(1));
    } else if (request.at(0) == "profile") {
      times = profile_one_run(workload.value());
    } else {
      times.resize(std::stoul(request.at(1)));
      for (double& time : times) time = time_one_run(workload.value());
    }
    std::cout << fmt::format("{}", times) << std::endl;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
