// Runs a text model at random batch sizes and lengths, and prints as JSON the resident megabytes
// after each run and their peak. tests/models/test_memory.py judges them.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <rushlight/rushlight.h>

#include <fstream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

double status_megabytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stod(line.substr(field.size())) * 1024 / 1e6;
  }
  throw std::runtime_error("/proc/self/status has no " + field);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) {
    fmt::print(stderr, "usage: {} MODEL.pt2 RUNS MAX_BATCH MAX_LENGTH\n", argv[0]);
    return 2;
  }
  const rush::Model model = rush::load_model(argv[1]);
  std::vector<double> resident(std::stoul(argv[2]));
  std::uniform_int_distribution<int64_t> batch(1, std::stol(argv[3]));
  std::uniform_int_distribution<int64_t> length(1, std::stol(argv[4]));
  std::mt19937 random(0);
  for (double& megabytes : resident) {
    const rush::Tensor ones = rush::ones({batch(random), length(random)}, rush::kInt64);
    model.run({{"input_ids", ones}, {"attention_mask", ones}});
    megabytes = status_megabytes("VmRSS:");
  }
  fmt::print("{{\"resident_mb\": {}, \"peak_mb\": {}}}\n", resident, status_megabytes("VmHWM:"));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
