#include "distributed/expectations.h"

namespace rush::distributed {
namespace {

class FakeGroup : public ::testing::Test {
 protected:
  void SetUp() override { init_process_group("fake", {.rank = 3, .world_size = 64}); }
  void TearDown() override { destroy_process_group(); }
};

TEST(NoGroup, ACollectiveNamesInitProcessGroup) {
  const Tensor x = ones({2});
  EXPECT_TRUE(fails_with("all_reduce: there is no process group. Call init_process_group",
                         [&] { all_reduce(x); }));
  EXPECT_TRUE(fails_with("init_process_group", [&] { barrier({ProcessGroup(0, 2)}); }));
  EXPECT_TRUE(fails_with("init_process_group", [&] { send(x, 1); }));
  EXPECT_TRUE(fails_with("init_process_group", [] { data_parallel(nn::Linear(1, 1)); }));

  init_process_group("fake", {.world_size = 2});
  const ProcessGroup old = world();
  EXPECT_TRUE(fails_with("init_process_group",
                         [&] { all_reduce(x, ReduceOp::SUM, {ProcessGroup(0, 2)}); }));
  destroy_process_group();
  EXPECT_FALSE(is_initialized());
  EXPECT_TRUE(fails_with("init_process_group", [&] { broadcast(x, 0, {old}); }));
}

TEST(NoGroup, WrongOptionsAreRefused) {
  EXPECT_TRUE(fails_with("\"gloo\"", [] { init_process_group("gloo"); }));
  EXPECT_TRUE(fails_with("needs a world_size", [] { init_process_group("fake"); }));
  EXPECT_TRUE(
      fails_with("rank 2 of 2", [] { init_process_group("fake", {.rank = 2, .world_size = 2}); }));
  EXPECT_FALSE(is_initialized());
}

TEST_F(FakeGroup, StandsForOneRank) {
  EXPECT_EQ(get_rank(), 3);
  EXPECT_EQ(get_world_size(), 64);
  EXPECT_EQ(get_rank(new_group({9, 3, 1})), 1);
  EXPECT_EQ(get_rank(new_group({0, 1})), -1);
  EXPECT_TRUE(fails_with("already", [] { init_process_group("fake", {.world_size = 2}); }));

  const Tensor own = arange(2.0);
  const Tensor all = empty({64, 2});
  all_gather_into_tensor(all, own, {.async_op = true}).wait();
  EXPECT_TRUE(is_equal(all, own.expand({64, 2})));
  reduce_scatter_tensor(own, arange(128.0));
  EXPECT_TRUE(is_equal(own, tensor({6.0F, 7.0F})));
  broadcast(all.t(), 0);
  EXPECT_TRUE(is_equal(all[5], arange(2.0)));
}

TEST_F(FakeGroup, CountsTrafficAndMemoryOnTheMetaDevice) {
  const uint64_t before = memory_use(kMeta).current;
  constexpr uint64_t kTebibyte = uint64_t{1} << 40;
  reset_peak_memory(kMeta);
  all_reduce(empty({1 << 19, 1 << 19}, kMeta));
  EXPECT_EQ(traffic().calls, 1U);
  EXPECT_EQ(traffic().bytes_sent, 2 * kTebibyte / 64 * 63);
  EXPECT_EQ(memory_use(kMeta).peak - before, kTebibyte);
  EXPECT_EQ(memory_use(kMeta).current, before);
}

TEST_F(FakeGroup, WrongArgumentsAreRefusedByName) {
  const Tensor x = ones({2});
  EXPECT_TRUE(fails_with("all_reduce: AVG cannot combine int64",
                         [] { all_reduce(arange(2), ReduceOp::AVG); }));
  EXPECT_TRUE(fails_with("BOR cannot combine float32", [&] { all_reduce(x, ReduceOp::BOR); }));
  EXPECT_TRUE(fails_with("share memory", [&] { all_reduce(x.expand({2, 2})); }));
  EXPECT_TRUE(fails_with("undefined", [] { all_reduce(Tensor()); }));
  EXPECT_TRUE(fails_with("broadcast: src is 64", [&] { broadcast(x, 64); }));
  EXPECT_TRUE(fails_with("each of the 64 ranks", [&] { all_gather({x}, x); }));
  EXPECT_TRUE(fails_with("only the root", [&] { gather(x, {x}, 0); }));
  EXPECT_TRUE(fails_with("64 times 2 elements", [&] { all_gather_into_tensor(ones({127}), x); }));
  EXPECT_TRUE(fails_with("one dtype", [&] { reduce_scatter_tensor(x, ones({128}, kHalf)); }));
  EXPECT_TRUE(fails_with("cannot divide 2 rows", [&] { all_to_all_single(x, x); }));
  EXPECT_TRUE(fails_with("tag", [&] { send(x, 0, {.tag = -1}); }));
  EXPECT_TRUE(fails_with("different ranks", [] { new_group({1, 1}); }));
  EXPECT_TRUE(fails_with("cannot save", [] { checkpoint::save("unused", {}); }));
  const auto traced = compile([](const Tensor& input) {
    all_reduce(input);
    return input;
  });
  EXPECT_TRUE(fails_with("trace cannot hold a collective", [&] { traced(x); }));
}

}  // namespace
}  // namespace rush::distributed
