// Each way of training in parallel, beside one process that takes the whole batch.

#include <unistd.h>

#include <sstream>

#include "distributed/expectations.h"

namespace rush::distributed {
namespace {

// Every world size of the tests divides it, and none divides the layers' widths.
constexpr int64_t kBatch = 12;
constexpr double kRounding = 1e-9;

int me() { return get_rank(); }

Tensor own_rows(const Tensor& batch, const OptionalGroup& group = {}) {
  return batch.chunk(get_world_size(group))[get_rank(group)];
}

Tensor batch_of(int step, IntArrayRef sizes = {kBatch, 5}) {
  manual_seed(100 + step);
  return randn(sizes, kDouble);
}

nn::Sequential block(int64_t inputs, int64_t outputs) {
  nn::Sequential layers{nn::Linear(inputs, outputs), nn::LayerNorm(nn::LayerNormOptions({outputs})),
                        nn::Tanh()};
  layers->to(kDouble);
  return layers;
}

// A tied weight, a 0-d one, one that is frozen, one that is never used, and one that only some use.
struct NetImpl : nn::Module {
  NetImpl() {
    first = register_module("first", nn::Sequential{nn::Linear(5, 7), nn::Tanh()});
    middle = register_module("middle", nn::Sequential{nn::AnyModule(block(7, 7).ptr())});
    scale = register_parameter("scale", randn({}));
    frozen = register_parameter("frozen", randn({5}), /*requires_grad=*/false);
    register_parameter("unused", randn({3}));
    rare = register_parameter("rare", randn({1, 5}));
    to(kDouble);
  }

  /// `first_row` is that of `x` in the whole batch.
  Tensor forward(const Tensor& x, int64_t first_row = 0) {
    const Tensor hidden = middle->forward(first->forward(x));
    const Tensor y = hidden.matmul(first->parameters()[0]) * scale + frozen;
    return first_row == 0 ? cat({y.slice(0, 0, 1) * rare, y.slice(0, 1)}) : y;
  }

  nn::Sequential first{nullptr};
  nn::Sequential middle{nullptr};
  Tensor scale, frozen, rare;
};
RUSH_MODULE(Net);

// Only the first rank's values are the reference's.
Net net(bool is_reference = false) {
  manual_seed(is_reference ? 0 : me());
  return {};
}

template <class Model>
Tensor loss_of(const Model& model, int step, bool takes_all, const OptionalGroup& group = {}) {
  const Tensor x = takes_all ? batch_of(step) : own_rows(batch_of(step), group);
  return (model(x, takes_all ? 0 : get_rank(group) * x.size(0)) - x).square().mean();
}

void expect_same_state(const nn::Module& model, const nn::Module& reference) {
  const NamedTensors expected = reference.state_dict();
  const ShardedTensors actual = sharded_state_dict(model);
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_EQ(actual[i].first, expected[i].first);
    EXPECT_TRUE(is_equal(actual[i].second.full_tensor(), expected[i].second, kRounding))
        << actual[i].first;
  }
}

// With weight decay, a gradient of zeros and none at all lead to different values.
template <class Model>
void expect_trains_like_one_process(const Model& model, const Net& reference,
                                    const OptionalGroup& sharing_batch = {}) {
  const auto options = optim::AdamWOptions(0.01).weight_decay(0.1);
  optim::AdamW optimizer(model->parameters(), options);
  optim::AdamW lone_optimizer(reference->parameters(), options);
  for (int step = 0; step < 4; ++step) {
    optimizer.zero_grad(/*set_to_none=*/step != 2);
    lone_optimizer.zero_grad(/*set_to_none=*/step != 2);
    const Tensor loss = loss_of(model, step, /*takes_all=*/false, sharing_batch);
    const Tensor expected = loss_of(reference, step, /*takes_all=*/true);
    loss.backward();
    expected.backward();
    EXPECT_NEAR(clip_grad_norm_(model->parameters(), 0.5),
                nn::utils::clip_grad_norm_(reference->parameters(), 0.5), kRounding);
    optimizer.step();
    lone_optimizer.step();
    all_reduce(loss, ReduceOp::AVG, {sharing_batch});
    EXPECT_NEAR(loss.item<double>(), expected.item<double>(), kRounding);
  }
  expect_same_state(*model, *reference);
}

TEST(DataParallel, TrainsLikeOneProcessInBucketsOfAnySize) {
  for (const double megabytes : {1e-6, 2e-4, 25.0}) {
    expect_trains_like_one_process(data_parallel(net(), {.bucket_cap_mb = megabytes}), net(true));
  }
}

TEST(DataParallel, SendsBucketsWhileTheBackwardPassRuns) {
  const auto model = data_parallel(net(), {.bucket_cap_mb = 1e-6});
  const auto step = [&](const Tensor& x) { model(x).sum().backward(); };
  step(batch_of(0));
  const Tensor x = batch_of(1).requires_grad_();
  uint64_t calls_before_the_end = 0;
  x.register_hook([&](const Tensor&) { calls_before_the_end = traffic().calls; });
  reset_traffic();
  step(x);
  EXPECT_GE(calls_before_the_end, 4U);
}

TEST(DataParallel, AccumulatesWithoutSync) {
  const auto model = data_parallel(net());
  const Net reference = net(true);
  reset_traffic();
  {
    const NoSyncGuard guard = model->no_sync();
    loss_of(model, 0, /*takes_all=*/false).backward();
  }
  EXPECT_EQ(traffic().calls, 0U);
  // No rank uses the rare parameter now, though one has a gradient for it.
  model(own_rows(batch_of(1)), 1).mean().backward();
  loss_of(reference, 0, /*takes_all=*/true).backward();
  reference(batch_of(1), 1).mean().backward();
  for (const auto& each : reference->named_parameters()) {
    EXPECT_TRUE(is_equal(model->named_parameters()[each.key()].grad(), each->grad(), kRounding))
        << each.key();
  }
}

TEST(DataParallel, ReducesInTheGradientsDtype) {
  const nn::Linear layer(nn::LinearOptions(1, 1).bias(false));
  layer->to(kBFloat16);
  layer->weight.set_grad_dtype(kFloat);
  const auto model = data_parallel(layer);
  // Their mean has more digits than bfloat16.
  model(full({1, 1}, me() == 0 ? 256 : 0.25, kBFloat16)).sum().backward();
  const double mean = (256 + 0.25 * (get_world_size() - 1)) / get_world_size();
  EXPECT_TRUE(is_equal(layer->weight.grad(), full({1, 1}, mean)));
}

TEST(DataParallel, GoesOnAfterABackwardPassThatThrew) {
  const auto model = data_parallel(net());
  const Tensor x = batch_of(0).requires_grad_();
  x.register_hook([](const Tensor&) -> Tensor { throw Error("stop"); });
  EXPECT_THROW(model(x).sum().backward(), Error);
  expect_trains_like_one_process(model, net(true));
}

TEST(DataParallel, IsSavedAndLoadedAsThePlainModule) {
  std::stringstream file;
  save(data_parallel(net()), file);
  const auto loaded = data_parallel(Net());
  load(loaded, file);
  expect_same_state(*loaded, *net(true));
}

TEST(DataParallel, RefusesModelsThatDiffer) {
  EXPECT_TRUE(fails_with("the same model", [] { data_parallel(nn::Linear(2, 1 + me())); }));
}

TEST(SyncBatchNorm, TakesItsStatisticsOverBatchesOfAnySize) {
  const SyncBatchNorm norm(nn::BatchNormOptions(3));
  const nn::BatchNorm2d reference(3);
  norm->to(kDouble);
  reference->to(kDouble);
  // The first rank has no rows.
  const auto own = [](const Tensor& all) {
    const int64_t first = me() * (me() - 1) / 2;
    return all.slice(0, first, me() + 1 == get_world_size() ? all.size(0) : first + me());
  };
  for (int step = 0; step < 2; ++step) {
    const Tensor all = (batch_of(step, {9, 3, 2, 4}) + 1000).requires_grad_();
    const Tensor part = own(all).detach().requires_grad_();
    const Tensor gradient = batch_of(step + 2, all.sizes());
    const Tensor expected = reference(all);
    const Tensor actual = norm(part);
    expected.backward(gradient);
    actual.backward(own(gradient));
    EXPECT_TRUE(is_equal(actual, own(expected), kRounding));
    EXPECT_TRUE(is_equal(part.grad(), own(all.grad()), kRounding));
  }
  all_reduce(norm->weight.grad());
  all_reduce(norm->bias.grad());
  EXPECT_TRUE(is_equal(norm->weight.grad(), reference->weight.grad(), kRounding));
  EXPECT_TRUE(is_equal(norm->bias.grad(), reference->bias.grad(), kRounding));
  expect_same_state(*norm, *reference);
  norm->eval();
  reference->eval();
  const Tensor x = batch_of(5, {2, 3, 2, 4});
  EXPECT_TRUE(is_equal(norm(x), reference(x), kRounding));
}

FullyShardedModule<NetImpl> sharded_net(const FullyShardOptions& options = {}) {
  const Net model = net();
  const auto inner = fully_shard(model->middle->ptr<nn::SequentialImpl>(0), options);
  model->middle = model->replace_module("middle", nn::Sequential{inner});
  return fully_shard(model, options);
}

TEST(FullySharded, TrainsLikeOneProcess) {
  expect_trains_like_one_process(fully_shard(net()), net(true));
  expect_trains_like_one_process(sharded_net(), net(true));
  expect_trains_like_one_process(sharded_net({.reshard_after_forward = false}), net(true));
}

TEST(FullySharded, HoldsWholeParametersOnlyWhileItComputes) {
  const uint64_t before = memory_use(kCPU).current;
  const auto model = fully_shard(nn::Linear(nn::LinearOptions(512, 480).bias(false)));
  const Tensor y = model(ones({1, 512}).requires_grad_());
  const double whole = 512 * 480 * 4;
  EXPECT_LT(memory_use(kCPU).current - before, 1.2 * whole / get_world_size());
  y.sum().backward();
  EXPECT_LT(memory_use(kCPU).current - before, 2.4 * whole / get_world_size());
  EXPECT_TRUE(is_equal(model->parameters()[0].grad(), ones({480 / get_world_size(), 512})));
}

TEST(FullySharded, WorksInsideACheckpointAndAccumulates) {
  const auto model = sharded_net();
  const Net reference = net(true);
  for (int step = 0; step < 2; ++step) {
    const auto body = [&](const Tensor& x) { return model(x, me()); };
    autograd::checkpoint(body, own_rows(batch_of(step))).square().mean().backward();
    reference(batch_of(step)).square().mean().backward();
  }
  optim::SGD(model->parameters(), 0.1).step();
  optim::SGD(reference->parameters(), 0.1).step();
  expect_same_state(*model, *reference);
}

TEST(FullySharded, RefusesWhatWouldBeWrong) {
  const Net tied = net();
  const auto inner = fully_shard(tied->first);
  EXPECT_TRUE(fails_with("another sharded module", [&] { fully_shard(tied); }));
  const Tensor y = inner(batch_of(0).requires_grad_());
  inner->parameters()[0].detach().zero_();
  EXPECT_TRUE(fails_with("before the optimizer's step", [&] { y.sum().backward(); }));
}

// The same layers as `middle` has, with its linear one made parallel in one of two ways.
void make_parallel(const Net& model, bool by_columns, const OptionalGroup& group = {}) {
  const auto old = model->middle->ptr<nn::SequentialImpl>(0);
  const nn::Linear whole(old->ptr<nn::LinearImpl>(0));
  nn::Sequential layers;
  if (by_columns)
    layers->push_back(ColumnParallelLinear(whole, ColumnParallelOptions{group, true}));
  if (!by_columns) layers->push_back(RowParallelLinear(whole, RowParallelOptions{group, false}));
  layers->push_back(old->ptr<nn::LayerNormImpl>(1));
  layers->push_back(nn::Tanh());
  model->middle = model->replace_module("middle", nn::Sequential{nn::AnyModule(layers.ptr())});
}

// The one of `groups` that this rank is in.
ProcessGroup own_of(const std::vector<std::vector<int>>& groups) {
  ProcessGroup own;
  for (const std::vector<int>& ranks : groups) {
    if (const ProcessGroup group = new_group(ranks); group.rank() >= 0) own = group;
  }
  return own;
}

TEST(TensorParallel, TrainsLikeOneProcess) {
  std::vector<std::vector<int>> singles;
  for (int rank = 0; rank < get_world_size(); ++rank) singles.push_back({rank});
  const ProcessGroup alone = own_of(singles);
  for (const bool by_columns : {true, false}) {
    const Net model = net(true);
    make_parallel(model, by_columns);
    expect_trains_like_one_process(model, net(true), alone);
  }
}

TEST(TensorParallel, ColumnsFeedRowsWithOneCollectiveEachWay) {
  manual_seed(0);
  const nn::Linear widen(5, 7), narrow(7, 3);
  nn::Sequential reference{widen, nn::GELU(), narrow};
  reference->to(kDouble);
  nn::Sequential model{ColumnParallelLinear(widen), nn::GELU(), RowParallelLinear(narrow)};
  const Tensor x = batch_of(0, {2, 4, 5}).requires_grad_();
  const auto curvature = [&](nn::Sequential& layers) {
    const Tensor slope =
        autograd::grad({layers->forward(x).square().sum()}, {x}, {}, true, true)[0];
    return autograd::grad({slope.square().sum()}, {x})[0];
  };
  EXPECT_TRUE(is_equal(curvature(model), curvature(reference), kRounding));
  reset_traffic();
  model->forward(x).sum().backward();
  EXPECT_EQ(traffic().calls, 2U);
}

TEST(TensorParallel, CombinesWithTheOtherKindsInAGrid) {
  if (get_world_size() != 4) GTEST_SKIP() << "a grid takes four ranks";
  const ProcessGroup row = own_of({{0, 1}, {2, 3}});
  const ProcessGroup column = own_of({{0, 2}, {1, 3}});
  for (const bool by_columns : {true, false}) {
    const Net replicated = net(true), sharded = net(true);
    make_parallel(replicated, by_columns, row);
    make_parallel(sharded, by_columns, row);
    expect_trains_like_one_process(data_parallel(replicated, {column}), net(true), column);
    expect_trains_like_one_process(fully_shard(sharded, {column}), net(true), column);
  }
  expect_trains_like_one_process(data_parallel(sharded_net({row}), {column}), net(true));
}

TEST(ExportedModules, TrainLikeAnyOther) {
  const auto load = [] { return load_module("examples/fashion_mnist/fashion_mnist.pt2"); };
  const Tensor images = batch_of(0, {kBatch, 1, 28, 28}).to(kFloat);
  const auto loss_after_a_step = [&](const auto& model, const Tensor& batch) {
    model->forward({batch})[0].square().mean().backward();
    optim::SGD(model->parameters(), 1e-4).step();
    return model->forward({images})[0].square().mean();
  };
  const Tensor expected = loss_after_a_step(load(), images);
  EXPECT_FALSE(is_equal(load()->forward({images})[0].square().mean(), expected, 1e-3));
  EXPECT_TRUE(is_equal(loss_after_a_step(data_parallel(load()), own_rows(images)), expected, 1e-5));
  EXPECT_TRUE(is_equal(loss_after_a_step(fully_shard(load()), own_rows(images)), expected, 1e-5));
}

class Checkpoint : public ::testing::Test {
 protected:
  void SetUp() override {
    const Tensor process = full({}, getpid());
    broadcast(process, 0);
    folder = ::testing::TempDir() + "checkpoint-" + std::to_string(process.item<int>());
  }
  void TearDown() override {
    barrier();
    if (me() == 0) std::filesystem::remove_all(folder);
  }

  std::string folder;
};

TEST_F(Checkpoint, LoadsIntoAModelThatIsShardedAnotherWay) {
  const Net reference = net(true);
  const auto saved = sharded_net();
  expect_trains_like_one_process(saved, reference);
  const ShardedTensor table = shard_tensor(arange(10).view({2, 5}), -1);
  checkpoint::save(folder, {.model = sharded_state_dict(*saved), .extra = {{"table", table}}});

  const Net loaded = net();
  make_parallel(loaded, /*by_columns=*/false);
  const ShardedTensor by_rows = shard_tensor(zeros({2, 5}), 0);
  checkpoint::load(folder, {.model = sharded_state_dict(*loaded), .extra = {{"table", by_rows}}});
  expect_same_state(*loaded, *reference);
  EXPECT_TRUE(is_equal(by_rows.full_tensor(), arange(10.0).view({2, 5})));

  const std::string merged = folder + "/whole-" + std::to_string(me()) + ".safetensors";
  checkpoint::merge(folder, merged);
  const Net plain = net();
  load_state_dict(plain, load_tensors(merged));
  expect_same_state(*plain, *reference);
}

TEST_F(Checkpoint, OneRanksFailureIsEveryRanksAndChangesNothing) {
  const Tensor values = ones({3});
  checkpoint::save(folder, {.model = {{"a", values}}});
  const Tensor kept = zeros({3});
  EXPECT_TRUE(fails_with("saved with sizes [3]", [&] {
    checkpoint::load(folder, {.model = {{"a", me() == 1 ? zeros({4}) : kept}}});
  }));
  EXPECT_TRUE(is_equal(kept, zeros({3})));

  // A tensor on the meta device has no values to write.
  const Tensor unwritable = zeros({3}, me() == 1 ? kMeta : kCPU);
  EXPECT_THROW(checkpoint::save(folder, {.model = {{"own" + std::to_string(me()), unwritable}}}),
               Error);
  checkpoint::load(folder, {.model = {{"a", kept}}});
  EXPECT_TRUE(is_equal(kept, values));
}

}  // namespace
}  // namespace rush::distributed
