// libFuzzer's entry points. The build makes a program for each target, and defines
// RUSH_FUZZ_TARGET.

#include <algorithm>
#include <cstdint>

#include "fuzz/json_mutator.h"
#include "fuzz/targets.h"

namespace {

using rush::testing::FuzzTarget;

const FuzzTarget& target() {
  static const FuzzTarget& chosen = *std::ranges::find(
      rush::testing::fuzz_targets(), std::string_view(RUSH_FUZZ_TARGET), &FuzzTarget::name);
  return chosen;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  rush::testing::fuzz_once(target(), {reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  std::minstd_rand random(seed);
  if (!target().is_json || random() % 8 == 0) return LLVMFuzzerMutate(data, size, max_size);
  std::string text(reinterpret_cast<const char*>(data), size);
  rush::testing::mutate_json(text, random);
  if (text.size() > max_size) return size;
  std::ranges::copy(text, data);
  return text.size();
}
// NOLINTEND(readability-identifier-naming)
