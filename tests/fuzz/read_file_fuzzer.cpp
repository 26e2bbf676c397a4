// A libFuzzer target for every reader. docs/files.md says how to run it.
#include <rushlight/error.h>

#include "io/read_anything.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    using namespace rush::testing;
    read_anything(without_checksums(std::string(data, data + size)));
  } catch (const rush::Error&) {
    // A refusal is the right answer to most inputs.
  }
  return 0;
}
