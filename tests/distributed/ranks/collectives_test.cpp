#include <cmath>

#include "distributed/expectations.h"

namespace rush::distributed {
namespace {

using enum ReduceOp;

constexpr ScalarType kFloats[] = {kFloat, kDouble, kHalf, kBFloat16};
constexpr ScalarType kIntegers[] = {kByte, kChar, kShort, kInt, kLong, kUInt16, kUInt32, kUInt64};
// Nothing; one round; several pieces, which the ranks cannot share evenly; several segments.
constexpr int64_t kCounts[] = {0, 1, 7, 40'001, 600'003};

int me() { return get_rank(); }
int ranks() { return get_world_size(); }

// From 1 to 3, so that sums and products are exact in every dtype.
Tensor values_of(int rank, int64_t count, int64_t salt = 0) {
  const Tensor places = arange(count, kLong);
  return (places * (rank + 1) + places.floor_divide(5) + rank + salt) % 3 + 1;
}

Tensor combined(ReduceOp op, int64_t count, int64_t salt = 0) {
  Tensor total = values_of(0, count, salt);
  for (int rank = 1; rank < ranks(); ++rank) {
    const Tensor next = values_of(rank, count, salt);
    if (op == SUM || op == AVG) total += next;
    if (op == PRODUCT) total *= next;
    if (op == MIN) total = total.minimum(next);
    if (op == MAX) total = total.maximum(next);
    if (op == BAND) total = total.bitwise_and(next);
    if (op == BOR) total = total.bitwise_or(next);
    if (op == BXOR) total = total.bitwise_xor(next);
  }
  return op == AVG ? total.to(kDouble) / ranks() : total;
}

Tensor with_gaps(const Tensor& values) {
  return zeros({values.numel(), 2}, values.options()).select(1, 1).copy_(values);
}

std::vector<Tensor> for_each_rank(const std::function<Tensor(int)>& make) {
  std::vector<Tensor> list;
  for (int rank = 0; rank < ranks(); ++rank) list.push_back(make(rank));
  return list;
}

void expect_all_reduce(ScalarType dtype, ReduceOp op, int64_t count) {
  const Tensor own = values_of(me(), count).to(dtype);
  all_reduce(own, op);
  EXPECT_TRUE(is_equal(own, combined(op, count).to(dtype))) << static_cast<int>(op);
}

TEST(AllReduce, TakesEveryOperationInEveryDtype) {
  for (const ScalarType dtype : kFloats) {
    for (const ReduceOp op : {SUM, AVG, PRODUCT, MIN, MAX}) expect_all_reduce(dtype, op, 601);
  }
  for (const ScalarType dtype : kIntegers) {
    for (const ReduceOp op : {SUM, PRODUCT, MIN, MAX, BAND, BOR, BXOR})
      expect_all_reduce(dtype, op, 601);
  }
  for (const ScalarType dtype : {kFloat8_e4m3fn, kFloat8_e5m2}) expect_all_reduce(dtype, SUM, 9);
  for (const ScalarType dtype : {kComplexFloat, kComplexDouble}) {
    for (const ReduceOp op : {SUM, AVG, PRODUCT}) expect_all_reduce(dtype, op, 9);
  }
}

TEST(AllReduce, TakesAnyLengthAndStrides) {
  for (const int64_t count : kCounts) {
    expect_all_reduce(kFloat, SUM, count);
    expect_all_reduce(kByte, MAX, count);
    const Tensor own = with_gaps(values_of(me(), count));
    all_reduce(own);
    EXPECT_TRUE(is_equal(own, combined(SUM, count)));
  }
  const Tensor conjugated = full({2}, Complex<float>(1, 2), kComplexFloat).conj();
  all_reduce(conjugated);
  EXPECT_TRUE(is_equal(imag(conjugated), full({2}, -2.0 * ranks())));
}

TEST(AllReduce, TreatsBoolsAsLogicAndLetsNanWin) {
  for (const auto& [op, expected] : {std::pair{SUM, true}, {PRODUCT, false}, {BXOR, true}}) {
    const Tensor flag = full({}, me() == 1, kBool);
    all_reduce(flag, op);
    EXPECT_EQ(flag.item<bool>(), expected);
  }
  for (const ReduceOp op : {MIN, MAX}) {
    const Tensor own = zeros({ranks()});
    own[me()] = std::nan("");
    all_reduce(own, op);
    EXPECT_TRUE(own.isnan().all().item<bool>());
  }
}

TEST(AllReduce, RoundsHalvesOnceAndGivesEveryRankTheSameBits) {
  for (const int64_t count : {100, 100'000}) {
    const auto random_of = [&](int rank) {
      manual_seed(rank);
      return randn({count}).to(kBFloat16);
    };
    Tensor exact = zeros({count});
    for (const Tensor& each : for_each_rank(random_of)) exact += each.to(kFloat);
    const Tensor own = random_of(me());
    all_reduce(own);
    EXPECT_TRUE(is_equal(own, exact.to(kBFloat16)));
  }
}

TEST(Rooted, EachCollectiveWorksFromEveryRoot) {
  for (int root = 0; root < ranks(); ++root) {
    for (const int64_t count : kCounts) {
      SCOPED_TRACE(::testing::Message() << "root " << root << ", count " << count);
      const bool is_root = me() == root;
      const Tensor own = values_of(me(), count);

      const Tensor total = own.clone();
      reduce(total, root);
      EXPECT_TRUE(is_equal(total, is_root ? combined(SUM, count) : own));

      const Tensor copy = with_gaps(own);
      broadcast(copy, root);
      EXPECT_TRUE(is_equal(copy, values_of(root, count)));

      std::vector<Tensor> list;
      if (is_root) list = for_each_rank([&](int) { return zeros_like(own); });
      gather(own, list, root);
      for (int rank = 0; rank < std::ssize(list); ++rank) {
        EXPECT_TRUE(is_equal(list[rank], values_of(rank, count)));
        list[rank].neg_();
      }
      scatter(copy, list, root);
      EXPECT_TRUE(is_equal(copy, -own));
    }
  }
}

TEST(AllGather, FillsOneTensorEvenFromWithinIt) {
  for (const int64_t count : kCounts) {
    const Tensor expected = stack(for_each_rank([&](int rank) { return values_of(rank, count); }));
    const Tensor all = zeros({count, ranks()}, kLong).t();
    all_gather_into_tensor(all, values_of(me(), count));
    EXPECT_TRUE(is_equal(all, expected));
    const Tensor in_place = zeros_like(expected);
    all_gather_into_tensor(in_place, in_place[me()].copy_(expected[me()]));
    EXPECT_TRUE(is_equal(in_place, expected));
  }
}

TEST(AllGather, FillsAListOfUnequalTensors) {
  const std::vector<Tensor> list = for_each_rank([](int rank) { return zeros({rank}, kHalf); });
  all_gather(list, values_of(me(), me()).to(kHalf));
  for (int rank = 0; rank < ranks(); ++rank) {
    EXPECT_TRUE(is_equal(list[rank], values_of(rank, rank).to(kHalf)));
  }
}

TEST(ReduceScatter, GivesEachRankItsPart) {
  for (const int64_t count : kCounts) {
    const std::vector<Tensor> parts =
        for_each_rank([&](int to) { return values_of(me(), count, to); });
    const Tensor own = zeros({count}, kLong);
    reduce_scatter_tensor(own, cat(parts));
    EXPECT_TRUE(is_equal(own, combined(SUM, count, me())));
    reduce_scatter(own, parts, MAX);
    EXPECT_TRUE(is_equal(own, combined(MAX, count, me())));
  }
  const Tensor own = zeros({me()}, kLong);
  reduce_scatter(own, for_each_rank([](int to) { return values_of(me(), to); }));
  EXPECT_TRUE(is_equal(own, combined(SUM, me())));
}

TEST(AllToAll, TransposesTheRanksParts) {
  const auto part = [](int from, int to) { return full({(from + 2 * to) % 3, 2}, 10 * from + to); };
  const std::vector<Tensor> inputs = for_each_rank([&](int to) { return part(me(), to); });
  const std::vector<Tensor> expected = for_each_rank([&](int from) { return part(from, me()); });
  const std::vector<Tensor> outputs =
      for_each_rank([&](int from) { return zeros_like(expected[from]); });
  all_to_all(outputs, inputs);
  EXPECT_TRUE(is_equal(cat(outputs), cat(expected)));

  std::vector<int64_t> sent;
  std::vector<int64_t> received;
  for (int rank = 0; rank < ranks(); ++rank) {
    sent.push_back(inputs[rank].size(0));
    received.push_back(expected[rank].size(0));
  }
  const Tensor joined = zeros_like(cat(expected));
  all_to_all_single(joined, cat(inputs), received, sent);
  EXPECT_TRUE(is_equal(joined, cat(expected)));

  const Tensor in_place = arange(ranks()) + 10 * me();
  all_to_all_single(in_place, in_place);
  EXPECT_TRUE(is_equal(in_place, arange(ranks()) * 10 + me()));
}

TEST(Messages, GoRoundARingAndAreToldApartByTag) {
  const int next = (me() + 1) % ranks();
  const int previous = (me() + ranks() - 1) % ranks();
  for (const int64_t count : kCounts) {
    // The handles and the tensors of the sends are dropped at once.
    isend(with_gaps(values_of(me(), count, 1)), next, {.tag = 1});
    isend(values_of(me(), count, 2), next, {.tag = 2});
    const Tensor room = with_gaps(zeros({count}, kLong));
    EXPECT_EQ(recv(room, {}, {.tag = 2}), previous);
    EXPECT_TRUE(is_equal(room, values_of(previous, count, 2)));
    irecv(room, previous, {.tag = 1}).wait();
    EXPECT_TRUE(is_equal(room, values_of(previous, count, 1)));
    barrier();
  }
  const Tensor token = full({}, me());
  if (me() == 0) send(token, 1);
  if (me() == 1) recv(token, 0);
  EXPECT_EQ(token.item<int>(), me() == 1 ? 0 : me());
}

TEST(AsyncCalls, RunInOrderWhileTheCallerGoesOn) {
  const Tensor total = with_gaps(ones({50'000}));
  const Work first = all_reduce(total, SUM, {.async_op = true});
  const Work second = all_reduce(total, SUM, {.async_op = true});
  while (!second.is_completed()) {
  }
  EXPECT_TRUE(first.is_completed());
  EXPECT_TRUE(is_equal(total, full({50'000}, 1.0 * ranks() * ranks())));
}

TEST(Barrier, HoldsUntilTheLastRankComes) {
  const Tensor token = zeros({});
  if (me() == 1) recv(token, 0);
  const Work work = barrier({.async_op = true});
  if (me() == 0) {
    EXPECT_FALSE(work.is_completed());
    send(token, 1);
  }
  work.wait();
}

TEST(Subgroups, HaveTheirOwnMembersAndTakeRootsOfTheWorld) {
  const int last = ranks() - 1;
  const ProcessGroup ends = new_group({last, 0});
  const ProcessGroup alone = new_group({1});
  const bool is_member = me() == 0 || me() == last;
  EXPECT_EQ(get_rank(ends), me() == 0 ? 0 : me() == last ? 1 : -1);
  EXPECT_EQ(get_world_size(ends), is_member ? 2 : -1);
  EXPECT_EQ(get_global_rank(ends, 1), last);
  EXPECT_EQ(get_local_rank(), me());

  const Tensor own = full({2}, me() + 1);
  all_reduce(own, SUM, {alone});
  broadcast(own, last, {ends});
  all_reduce(own, SUM, {ends});
  EXPECT_TRUE(is_equal(own, full({2}, is_member ? 2 * ranks() : me() + 1)));
}

TEST(Collectives, WriteToParametersAndInferenceTensorsUnrecorded) {
  const Tensor parameter = ones({2, 3}).t().requires_grad_();
  const Tensor square = parameter.square().sum();
  all_reduce(parameter);
  EXPECT_TRUE(parameter.is_leaf());
  EXPECT_TRUE(fails_with("has written to it", [&] { square.backward(); }));
  const Tensor frozen = [] {
    const InferenceMode mode;
    return with_gaps(ones({3}));
  }();
  all_reduce(frozen);
  EXPECT_TRUE(is_equal(frozen, full({3}, 1.0 * ranks())));
}

TEST(SymmetricMemory, EachRankSeesTheOthers) {
  const Tensor own = symmetric_memory::empty({3, 5}, kInt).fill_(me());
  EXPECT_EQ(reinterpret_cast<uintptr_t>(own.data_ptr()) % 64, 0U);
  symmetric_memory::barrier(own);
  for (int rank = 0; rank < ranks(); ++rank) {
    EXPECT_TRUE(is_equal(symmetric_memory::get_buffer(own[1], rank), full({5}, rank, kInt)));
  }
  symmetric_memory::barrier(own);
  EXPECT_TRUE(fails_with("symmetric_memory::empty", [] { symmetric_memory::barrier(ones({1})); }));
}

TEST(SymmetricMemory, ReduceWritesOnlyOnTheRoot) {
  for (const ScalarType dtype : {kFloat, kBFloat16, kLong}) {
    for (const int64_t count : {0, 1, 2001}) {
      const Tensor input = symmetric_memory::empty({count, 2}, dtype).select(1, 1);
      for (int root = 0; root < ranks(); ++root) {
        input.copy_(values_of(me(), count, root));
        const Tensor out = zeros({count}, dtype);
        symmetric_memory::reduce(input, SUM, root, out);
        EXPECT_TRUE(
            is_equal(out, me() == root ? combined(SUM, count, root).to(dtype) : zeros_like(out)));
        EXPECT_TRUE(is_equal(input, values_of(me(), count, root).to(dtype)));
      }
    }
  }
}

TEST(SymmetricMemory, OneShotAllReduceGivesTheBitsOfAllReduce) {
  manual_seed(me());
  const Tensor expected = randn({3001});
  const Tensor input = symmetric_memory::empty({3001}).copy_(expected);
  all_reduce(expected);
  EXPECT_TRUE(is_equal(symmetric_memory::one_shot_all_reduce(input), expected));
  symmetric_memory::reduce(input, SUM, me(), input);
  EXPECT_TRUE(is_equal(input, expected));
}

TEST(SymmetricMemory, ABlockLastsWhileAnyRankUsesIt) {
  Tensor own = symmetric_memory::empty({100'000}).fill_(me());
  const Tensor seen = me() == 0 ? symmetric_memory::get_buffer(own, 1) : Tensor();
  own.reset();
  for (int i = 0; i < 3; ++i) symmetric_memory::empty({100'000}).fill_(-1);
  if (me() == 0) {
    EXPECT_TRUE(is_equal(seen, ones({100'000})));
  }
}

}  // namespace
}  // namespace rush::distributed
