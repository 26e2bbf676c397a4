// Times models for bench/turns.py. Each line of standard input is a request with tab-separated
// fields, and is answered by one line with a JSON list:
//
//   load MODEL THREADS PRECISION INPUTS OUTPUTS   saves the outputs of one run, and answers []
//   time RUNS                                     answers with the milliseconds of each run
//   inputs INPUTS                                 replaces the inputs, and answers []
//   profile                                       answers with the milliseconds of one run, and
//                                                 with those of them that no kernel took
//   dispatches                                    answers with Vulkan's count for one run
//
// Its arguments, if any, are a device and the passes to leave out. Inputs and outputs stay on the
// CPU, so a run on another device also moves them.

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
  rush::Device device;

  std::vector<rush::Tensor> run() const {
    if (device.is_cpu()) return model.run(inputs);
    rush::NamedTensors moved = inputs;
    for (auto& [name, tensor] : moved) tensor = tensor.to(device);
    std::vector<rush::Tensor> outputs = model.run(moved);
    for (rush::Tensor& output : outputs) output = output.cpu();
    return outputs;
  }
};

std::vector<std::string> split_fields(const std::string& line) {
  std::vector<std::string> fields;
  std::istringstream stream(line);
  for (std::string field; std::getline(stream, field, '\t');) fields.push_back(field);
  return fields;
}

void save_outputs(const Workload& workload, const std::string& path) {
  rush::NamedTensors named;
  for (const rush::Tensor& output : workload.run()) {
    named.emplace_back(fmt::format("output_{}", named.size()), output);
  }
  rush::save_tensors(path, named);
}

double time_one_run(const Workload& workload) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  workload.run();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

std::vector<double> profile_one_run(const Workload& workload) {
  rush::Profiler profiler;
  workload.run();
  const double whole = profiler.now();
  double outside = whole;
  for (const rush::Profiler::Event& event : profiler.take_events()) outside -= event.duration;
  return {1e3 * whole, 1e3 * outside};
}

}  // namespace

int main(int argc, char** argv) try {
  rush::LoadOptions options{.device = rush::Device(argc > 1 ? argv[1] : "cpu")};
  if (argc > 2) options.disabled_passes.assign(argv + 2, argv + argc);
  std::optional<Workload> workload;
  for (std::string line; std::getline(std::cin, line);) {
    const std::vector<std::string> request = split_fields(line);
    std::vector<double> times;
    if (request.at(0) == "load") {
      workload.reset();
      rush::set_num_threads(std::stoi(request.at(2)));
      options.precision = kPrecisions.at(request.at(3));
      workload = {rush::load_model(request.at(1), options), rush::load_tensors(request.at(4)),
                  options.device};
      save_outputs(*workload, request.at(5));
    } else if (request.at(0) == "inputs") {
      workload.value().inputs = rush::load_tensors(request.at(1));
    } else if (request.at(0) == "profile") {
      times = profile_one_run(workload.value());
    } else if (request.at(0) == "dispatches") {
      const uint64_t before = rush::vulkan::counters().dispatches;
      workload.value().run();
      times = {static_cast<double>(rush::vulkan::counters().dispatches - before)};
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
