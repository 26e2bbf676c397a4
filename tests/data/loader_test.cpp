// What libtorch lacks or gets wrong. tests/compat/programs/data_loader.cpp covers the rest.

#include <algorithm>
#include <atomic>
#include <functional>
#include <numeric>
#include <semaphore>
#include <set>
#include <stdexcept>

#include <rushlight/data.h>
#include <rushlight/ops/ones.h>
#include <rushlight/ops/rand.h>

#include "support/errors.h"

namespace rush::testing {
namespace {

using namespace data;
using Numbers = std::vector<double>;

struct Computed : Dataset<Computed, double> {
  explicit Computed(
      size_t count, std::function<double(size_t)> compute = [](size_t i) { return i; })
      : count(count), compute(std::move(compute)) {}
  double get(size_t index) override { return compute(index); }
  std::optional<size_t> size() const override { return count; }

  size_t count;
  std::function<double(size_t)> compute;
};

auto in_order(Computed dataset, const DataLoaderOptions& options) {
  return make_data_loader<samplers::SequentialSampler>(std::move(dataset), options);
}

template <class Loader>
Numbers epoch_of(const Loader& loader) {
  Numbers all;
  for (const Numbers& batch : *loader) all.insert(all.end(), batch.begin(), batch.end());
  return all;
}

Numbers counting(size_t count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

TEST(Loader, GivesEachExampleOnceAndDropsOnlyAPartialBatch) {
  for (const size_t workers : {0, 1, 4}) {
    for (const size_t count : {0, 4, 10, 11}) {
      auto options = DataLoaderOptions(5).workers(workers);
      EXPECT_EQ(epoch_of(in_order(Computed(count), options)), counting(count));
      EXPECT_EQ(epoch_of(in_order(Computed(count), options.max_jobs(1).drop_last(true))),
                counting(count / 5 * 5));
    }
  }
}

TEST(Loader, KeepsTheOrderUnlessToldNotTo) {
  for (const bool ordered : {true, false}) {
    // The first example waits until the second is done and its worker has moved on.
    std::binary_semaphore overtaken(0);
    const Computed slow_start(3, [&](size_t i) {
      if (i == 0) overtaken.acquire();
      if (i == 2) overtaken.release();
      return i;
    });
    const Numbers seen =
        epoch_of(in_order(slow_start, DataLoaderOptions(1).workers(2).enforce_ordering(ordered)));
    EXPECT_EQ(seen.size(), 3U);
    EXPECT_EQ(seen[0], ordered ? 0 : 1);
  }
}

TEST(Loader, DrawsTheSameRandomNumbersWithAnyNumberOfWorkers) {
  const Computed noise(20, [](size_t) { return rand({}, kDouble).item<double>(); });
  manual_seed(5);
  const auto loader = in_order(noise, DataLoaderOptions(3).workers(1));
  const Numbers first = epoch_of(loader);
  const Tensor between = default_generator().get_state();
  const Numbers second = epoch_of(loader);
  std::set<double> distinct(first.begin(), first.end());
  distinct.insert(second.begin(), second.end());
  EXPECT_EQ(distinct.size(), 40U);

  const auto other = in_order(noise, DataLoaderOptions(3).workers(4));
  default_generator().set_state(between);
  EXPECT_EQ(epoch_of(other), second);
  manual_seed(5);
  EXPECT_EQ(epoch_of(other), first);
  manual_seed(6);
  EXPECT_NE(epoch_of(other), first);
}

TEST(Loader, CanBeLeftEarlyAndReadsOnlySoFarAhead) {
  std::atomic<int> reads = 0;
  const Computed counted(100, [&](size_t i) {
    ++reads;
    return i;
  });
  const auto options = DataLoaderOptions(1).workers(3).max_jobs(4);
  EXPECT_EQ(*in_order(counted, options)->begin(), Numbers{0});
  EXPECT_LE(reads, 5);

  const auto loader = in_order(counted, options);
  EXPECT_EQ(*++loader->begin(), Numbers{1});
  EXPECT_EQ(epoch_of(loader), counting(100));
  loader->join();
  EXPECT_TRUE(fails_with({"join()"}, [&] { loader->begin(); }));
}

TEST(Loader, CarriesOnAfterAWorkersException) {
  const Computed faulty(4, [](size_t i) {
    if (i == 1) throw std::runtime_error("bad sample");
    if (i == 2) throw 7;
    return i;
  });
  const auto loader = in_order(faulty, DataLoaderOptions(1).workers(2).max_jobs(1));
  auto batch = loader->begin();
  EXPECT_TRUE(fails_with<WorkerException>({"bad sample"}, [&] { ++batch; }));
  EXPECT_THROW(++batch, WorkerException);
  EXPECT_EQ(*++batch, Numbers{3});
  EXPECT_TRUE(++batch == loader->end());
  EXPECT_TRUE(fails_with({"past the last"}, [&] { *batch; }));
}

TEST(Loader, TimesOut) {
  std::binary_semaphore gate(0);
  const Computed stuck(1, [&](size_t i) {
    gate.acquire();
    return i;
  });
  const auto loader =
      in_order(stuck, DataLoaderOptions(1).workers(1).timeout(std::chrono::milliseconds(1)));
  EXPECT_TRUE(fails_with({"1 ms"}, [&] { *loader->begin(); }));
  gate.release();
}

TEST(Loader, RefusesOptionsThatCannotWork) {
  EXPECT_TRUE(fails_with({"batch_size"}, [] { in_order(Computed(1), 0); }));
  EXPECT_TRUE(fails_with(
      {"max_jobs"}, [] { in_order(Computed(1), DataLoaderOptions().workers(1).max_jobs(0)); }));
  EXPECT_TRUE(
      fails_with({"workers"}, [] { in_order(Computed(1), DataLoaderOptions().workers(-1)); }));
  EXPECT_TRUE(fails_with({"rank"}, [] { samplers::DistributedRandomSampler(5, 2, 2); }));
  EXPECT_TRUE(fails_with({"[2]", "[3]", "Collate"}, [] {
    transforms::Stack<TensorExample>().apply_batch({ones({2}), ones({3})});
  }));
}

TEST(Samplers, StayInRangeWithMoreReplicasThanExamples) {
  for (size_t rank = 0; rank < 7; ++rank) {
    EXPECT_EQ(samplers::DistributedSequentialSampler(2, 7, rank).next(5), std::vector{rank % 2});
    EXPECT_LT(samplers::DistributedRandomSampler(2, 7, rank).next(5)->at(0), 2U);
  }
}

struct Tens : datasets::ChunkDataReader<double> {
  Numbers read_chunk(size_t chunk) override {
    if (chunk == broken) throw std::runtime_error("bad chunk");
    Numbers examples = counting(10);
    for (double& example : examples) example += 10 * chunk;
    return examples;
  }
  size_t chunk_count() override { return 9; }
  void reset() override {}

  size_t broken = 99;
};

auto chunk_loader(const Tens& reader, size_t workers) {
  return make_data_loader(datasets::make_shared_dataset<datasets::ChunkDataset<Tens>>(
                              reader, samplers::RandomSampler(0), samplers::RandomSampler(0),
                              datasets::ChunkDatasetOptions(3, 7, 100, 2)),
                          DataLoaderOptions(7).workers(workers));
}

TEST(ChunkDataset, ShufflesEveryExampleOnceAndReportsAFailedRead) {
  for (const size_t workers : {0, 2}) {
    const auto loader = chunk_loader({}, workers);
    EXPECT_EQ(loader->begin()->size(), 7U);
    Numbers seen = epoch_of(loader);
    EXPECT_NE(seen, counting(90));
    std::sort(seen.begin(), seen.end());
    EXPECT_EQ(seen, counting(90));
    Tens faulty;
    faulty.broken = 4;
    EXPECT_TRUE(fails_with<WorkerException>({"bad chunk"},
                                            [&] { epoch_of(chunk_loader(faulty, workers)); }));
  }
}

}  // namespace
}  // namespace rush::testing
