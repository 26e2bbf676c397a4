// Changes a corpus's JSON with no coverage to steer by, and in the release build. That tries some
// fifty times more models than libFuzzer does under the sanitizers, and finds what crashes or
// hangs.
//
//   blind_fuzzer TARGET CORPUS SECONDS FINDING

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <vector>

#include "fuzz/json_mutator.h"
#include "fuzz/targets.h"

namespace {

using rush::testing::FuzzTarget;

constexpr unsigned kMostSecondsForOne = 20;
// After this many changes that were all accepted, an input starts again from its seed.
constexpr int kLongestWalk = 12;

std::string input;
const char* finding_path = nullptr;

void keep_input_and_end(int signal_number) {
  const int file = open(finding_path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
  if (write(file, input.data(), input.size()) >= 0) raise(signal_number);
  _exit(1);
}

void keep_what_kills() {
  // The stack may be what has run out.
  static char own_stack[1 << 16];
  const stack_t stack{.ss_sp = own_stack, .ss_size = sizeof own_stack};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = keep_input_and_end;
  action.sa_flags = SA_ONSTACK | SA_RESETHAND | SA_NODEFER;
  for (const int each : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGALRM}) {
    sigaction(each, &action, nullptr);
  }
}

std::vector<std::string> files_in(const char* folder) {
  std::vector<std::string> contents;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::ifstream file(entry.path(), std::ios::binary);
    contents.emplace_back(std::istreambuf_iterator(file), std::istreambuf_iterator<char>());
  }
  return contents;
}

// A refused change is taken back, so that the next ones reach further. Returns how many it tried.
int walk_from(std::string accepted, const FuzzTarget& target, std::minstd_rand& random) {
  int tries = 0;
  for (int steps = 0; steps < kLongestWalk && tries < 10 * kLongestWalk; ++tries) {
    input = accepted;
    for (auto changes = 1 + random() % 3; changes > 0; --changes) {
      rush::testing::mutate_json(input, random);
    }
    alarm(kMostSecondsForOne);
    if (!fuzz_once(target, input)) continue;
    accepted = input;
    ++steps;
  }
  return tries;
}

}  // namespace

int main(int argc, char** argv) {
  const auto targets = rush::testing::fuzz_targets();
  const auto target = std::ranges::find(targets, argc == 5 ? argv[1] : "", &FuzzTarget::name);
  if (target == targets.end()) {
    std::fputs("usage: blind_fuzzer TARGET CORPUS SECONDS FINDING\n", stderr);
    return 2;
  }
  const std::vector<std::string> seeds = files_in(argv[2]);
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(std::stoi(argv[3]));
  finding_path = argv[4];
  keep_what_kills();
  const unsigned seed = std::random_device()();
  std::fprintf(stderr, "seed: %u\n", seed);
  std::minstd_rand random(seed);
  long tries = 0;
  while (!seeds.empty() && std::chrono::steady_clock::now() < end) {
    tries += walk_from(seeds[random() % seeds.size()], *target, random);
  }
  std::fprintf(stderr, "number_of_executed_units: %ld\n", tries);
}
