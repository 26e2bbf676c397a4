#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <latch>
#include <thread>

#include <rushlight/rushlight.h>

#include "support/errors.h"

namespace rush {
namespace {

using testing::fails_with;

const std::string kPath = "examples/fashion_mnist/fashion_mnist.pt2";

Tensor images(int64_t count) {
  manual_seed(count);
  return rand({count, 1, 28, 28});
}

TEST(Model, RunsByPositionOrByName) {
  const Model model = load_model(kPath);
  ASSERT_EQ(model.inputs().size(), 1U);
  const TensorInfo& input = model.inputs()[0];
  EXPECT_EQ(input.dimensions[3].max, 28);
  const Tensor logits = model.run({images(3)})[model.output_index("output_0")];
  EXPECT_EQ(logits.sizes(), IntArrayRef({3, 10}));
  EXPECT_TRUE(logits.equal(model.run({{input.name, images(3)}})[0]));
  EXPECT_TRUE(logits.slice(0, 1, 2).allclose(model.run({images(3).slice(0, 1, 2)})[0], 1e-4, 1e-4));
}

TEST(Model, AWrongInputIsNamed) {
  const Model model = load_model(kPath);
  const std::string name = model.inputs()[0].name;
  EXPECT_TRUE(fails_with({kPath, name, "got 0"}, [&] { model.run({}); }));
  EXPECT_TRUE(fails_with({"\"wrong\"", name}, [&] { model.run({{"wrong", images(1)}}); }));
  EXPECT_TRUE(fails_with({"twice"}, [&] { model.run({{name, images(1)}, {name, images(1)}}); }));
  EXPECT_TRUE(
      fails_with({name, "float32", "float64"}, [&] { model.run({images(1).to(kDouble)}); }));
  EXPECT_TRUE(
      fails_with({name, "4 dimensions", "[1, 28, 28]"}, [&] { model.run({images(1)[0]}); }));
  EXPECT_TRUE(
      fails_with({name, "dimension 3 is 30", "28"}, [&] { model.run({ones({1, 1, 28, 30})}); }));
  EXPECT_TRUE(fails_with({name, "meta"}, [&] { model.run({images(1).to(kMeta)}); }));
}

TEST(Model, AnOptionThatCannotBeHonouredIsRefusedByName) {
  EXPECT_TRUE(fails_with({"vulkan"}, [] { load_model(kPath, {.device = Device(kVulkan, 99)}); }));
  EXPECT_TRUE(fails_with({"threads"}, [] { load_model(kPath, {.threads = -1}); }));
  EXPECT_TRUE(fails_with({"precision"}, [] { load_model(kPath, {.precision = Precision{9}}); }));
  EXPECT_NO_THROW(load_model(kPath, {.precision = Precision::Float32}));
}

TEST(Model, TheFileMayBeOverwrittenAfterLoading) {
  const std::string copy = ::testing::TempDir() + std::to_string(getpid()) + ".pt2";
  std::filesystem::copy_file(kPath, copy, std::filesystem::copy_options::overwrite_existing);
  const Model model = load_model(copy);
  std::ofstream(copy) << "gone";
  const Model mapped = load_model(kPath, {.keep_mapping = true});
  EXPECT_TRUE(model.run(model.example_inputs())[0].equal(mapped.run(mapped.example_inputs())[0]));
  std::filesystem::remove(copy);
}

TEST(Session, OutlivesAModelThatWasLoadedFromMemory) {
  std::ifstream file(kPath, std::ios::binary);
  Session session(load_model_from_memory(std::string(std::istreambuf_iterator<char>(file), {})));
  EXPECT_TRUE(session.clone().run({images(2)})[0].equal(load_model(kPath).run({images(2)})[0]));
  EXPECT_TRUE(fails_with({"\"cache\"", "none"}, [&] { session.state("cache"); }));
  EXPECT_EQ(list_models(kPath), std::vector<std::string>{"model"});
}

TEST(Model, EightThreadsGiveTheResultsOfOne) {
  constexpr int kThreads = 8;
  const std::vector<Tensor> inputs{images(1), images(2), images(5)};
  std::vector<Tensor> expected;
  for (const Tensor& input : inputs) expected.push_back(load_model(kPath).run({input})[0]);

  // No run comes before the threads', so they also specialise at once.
  const Model model = load_model(kPath);
  std::latch start(kThreads);
  std::vector<std::thread> threads(kThreads);
  for (int t = 0; t < kThreads; ++t) {
    threads[t] = std::thread([&, t] {
      start.arrive_and_wait();
      for (int run = t; run < t + 4; ++run) {
        EXPECT_TRUE(model.run({inputs[run % 3]})[0].equal(expected[run % 3]));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace rush
