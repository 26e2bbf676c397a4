// Weights that change while threads run a model.

#include <gtest/gtest.h>

#include <chrono>
#include <future>
#include <latch>
#include <thread>

#include <rushlight/rushlight.h>

#include "core/cancellation.h"
#include "core/os/memory_use.h"
#include "core/os/process.h"
#include "runtime/executable.h"
#include "support/errors.h"
#include "support/program_builder.h"

namespace rush {
namespace {

using namespace std::chrono_literals;
using testing::fails_with;

const std::string kPath = "examples/fashion_mnist/fashion_mnist.pt2";

NamedTensors shaken_weights(const Model& model) {
  NamedTensors weights;
  for (const WeightInfo& info : model.weights()) {
    const Tensor weight = model.weight(info.name);
    weights.emplace_back(info.name,
                         weight.is_floating_point() ? weight * (0.5 + rand_like(weight)) : weight);
  }
  return weights;
}

// RUSH_SERVING_SECONDS=600 makes it a long one, which also watches the memory.
TEST(Serving, EveryResultIsThatOfExactlyOneSet) {
  constexpr int kThreads = 8;
  constexpr size_t kSets = 3;
  const std::string asked(os::environment("RUSH_SERVING_SECONDS"));
  const int swaps = asked.empty() ? 12 : 10 * std::stoi(asked);

  manual_seed(1);
  Model reference = load_model(kPath, {.threads = 1, .keep_weights = true});
  const std::vector<Tensor> inputs{rand({1, 1, 28, 28}), rand({2, 1, 28, 28})};
  std::vector<NamedTensors> sets;
  std::vector<std::array<Tensor, 2>> expected;
  for (size_t set = 0; set < kSets; ++set) sets.push_back(shaken_weights(reference));
  for (const NamedTensors& set : sets) {
    reference.update_weights(set);
    expected.push_back({reference.run({inputs[0]})[0], reference.run({inputs[1]})[0]});
  }

  Model model = load_model(kPath, {.threads = 1});
  model.update_weights(sets[0]);
  std::atomic<bool> stop = false;
  std::atomic<int64_t> runs = 0;
  std::atomic<int64_t> mixed = 0;
  std::array<std::atomic<int64_t>, kSets> served{};
  const auto serve = [&](size_t which) {
    for (; !stop; ++runs) {
      const Tensor logits = model.run({inputs[which]})[0];
      int matches = 0;
      for (size_t set = 0; set < kSets; ++set) {
        if (!logits.equal(expected[set][which])) continue;
        ++matches;
        ++served[set];
      }
      if (matches != 1) ++mixed;
    }
  };
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(serve, i % 2);

  size_t early_peak = 0;
  const auto start = std::chrono::steady_clock::now();
  for (int swap = 1; swap <= swaps; ++swap) {
    // However slow the machine, some run has had the set from its start.
    for (const int64_t before = runs; runs <= before + kThreads;) std::this_thread::sleep_for(1ms);
    std::this_thread::sleep_until(start + swap * 100ms);
    const bool is_staged = swap % 4 != 0;
    model.update_weights(sets[swap % kSets],
                         {.set = is_staged ? WeightSet::Inactive : WeightSet::Active,
                          .borrow = swap % 2 == 1,
                          .require_all = true});
    if (is_staged) model.swap_weights();
    model.free_inactive_weights();
    if (swap == swaps / 5) early_peak = os::peak_resident_bytes();
  }
  stop = true;
  for (std::thread& thread : threads) thread.join();

  EXPECT_EQ(mixed, 0);
  for (const std::atomic<int64_t>& count : served) EXPECT_GT(count, 0);
  if (asked.empty()) return;
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::cout << runs << " runs and " << swaps << " swaps in " << took.count() << " s. The peak was "
            << early_peak << " bytes after a fifth, and " << os::peak_resident_bytes()
            << " at last.\n";
  EXPECT_LT(os::peak_resident_bytes(), early_peak + early_peak / 20);
}

class ServingOneStep : public ::testing::Test {
 protected:
  // It computes during(x + w).
  Executable& model_that_calls(std::function<void()> during) {
    library_.def("during(Tensor x) -> Tensor", [this](const Tensor& x) {
      if (during_) during_();
      return x.clone();
    });
    testing::ProgramBuilder builder;
    const Operand sum =
        builder.call("aten::add.Tensor", {builder.input(zeros({2})), builder.weight(ones({2}))});
    const Operand result = builder.call("aten::neg", {builder.call("serving::during", {sum})});
    during_ = std::move(during);
    return model_.emplace(builder.finish({result}));
  }

  static float run(const Executable& model) {
    return -Tensor(model.run(TensorBase(zeros({2})))[0])[0].item<float>();
  }

  Library library_{"serving"};
  std::function<void()> during_;
  std::optional<Executable> model_;
};

TEST_F(ServingOneStep, FreeingWaitsForTheRunThatUsesBorrowedMemory) {
  std::latch has_begun(1);
  std::latch may_end(1);
  std::atomic<bool> is_first = true;
  Executable& model = model_that_calls([&] {
    if (!is_first.exchange(false)) return;
    has_begun.count_down();
    may_end.wait();
  });
  std::array<float, 2> memory{5, 5};
  std::atomic<bool> is_released = false;
  model.update_weights({{"w", from_blob(memory.data(), {2}, [&](void*) { is_released = true; })}},
                       {.borrow = true});
  auto slow_run = std::async(std::launch::async, [&] { return run(model); });
  has_begun.wait();

  model.update_weights({{"w", full({2}, 7.0)}}, {.set = WeightSet::Inactive});
  model.swap_weights();
  auto freeing = std::async(std::launch::async, [&] { model.free_inactive_weights(); });
  EXPECT_EQ(run(model), 7);
  EXPECT_EQ(freeing.wait_for(20ms), std::future_status::timeout);
  EXPECT_FALSE(is_released);
  may_end.count_down();
  freeing.get();
  EXPECT_TRUE(is_released);
  EXPECT_EQ(slow_run.get(), 5);
  EXPECT_EQ(memory, (std::array<float, 2>{5, 5}));
}

TEST_F(ServingOneStep, AChangeFromInsideARunIsAnErrorAndNoDeadlock) {
  const Executable& model = model_that_calls([&] { model_->update_weights({}, {}); });
  EXPECT_TRUE(fails_with({"inside its run"}, [&] { run(model); }));
}

TEST_F(ServingOneStep, ARunStopsBeforeTheStepAfterItsCancellation) {
  std::atomic<bool> cancel = false;
  const Executable& model = model_that_calls([&] { cancel = true; });
  {
    const CancellationScope scope(&cancel);
    EXPECT_TRUE(fails_with<CancelledError>({"cancelled"}, [&] { run(model); }));
  }
  EXPECT_EQ(run(model), 1);
}

}  // namespace
}  // namespace rush
