#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "fuzz/json_mutator.h"
#include "fuzz/targets.h"
#include "io/json.h"
#include "support/scratch_folder.h"

namespace rush::testing {
namespace {

// Each once crashed, hung or upset a sanitizer. Its folder names its target.
TEST(Fuzzing, WhatItFoundIsNowRefusedOrRead) {
  int count = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator("tests/fuzz/findings")) {
    if (file.is_directory()) continue;
    const std::string name = file.path().parent_path().filename();
    const auto target = std::ranges::find(fuzz_targets(), name, &FuzzTarget::name);
    ASSERT_NE(target, fuzz_targets().end()) << file.path();
    EXPECT_NO_THROW(fuzz_once(*target, content_of(file.path()))) << file.path();
    ++count;
  }
  EXPECT_GT(count, 0);
}

TEST(Fuzzing, ChangedJsonStillParses) {
  const std::string original =
      R"({"a": [1, -2.5, {"a": "x\"]", "b": true}, []], "b": null, "c": {"a": ["y"]}})";
  std::minstd_rand random(1);
  int changed = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::string text = original;
    for (int step = 0; step <= trial % 4; ++step) mutate_json(text, random);
    ASSERT_NO_THROW(io::JsonDocument(text, "text")) << text;
    changed += text != original ? 1 : 0;
  }
  EXPECT_GT(changed, 300);
}

}  // namespace
}  // namespace rush::testing
