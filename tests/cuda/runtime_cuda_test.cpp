// Devices, streams, events, faults, generators and green contexts.

#include <set>
#include <thread>

#include <rushlight/cuda.h>
#include <rushlight/ops/_assert_async.h>
#include <rushlight/ops/arange.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/full.h>
#include <rushlight/ops/rand.h>

#include "backends/cuda/runtime/philox_state.h"
#include "backends/cuda/runtime/stream.h"
#include "cuda/probe_kernels.h"
#include "gpu/matches_cpu.h"
#include "support/errors.h"

namespace rush::testing {
namespace {

using cuda::CUDAEvent;
using cuda::CUDAStream;
using cuda::CUDAStreamGuard;

constexpr Device kFirst(kCUDA, 0);
constexpr Device kSecond(kCUDA, 1);

TEST(CudaDevices, ThoseThatAreNotThereAreRefused) {
  const auto past = static_cast<DeviceIndex>(cuda::device_count());
  EXPECT_TRUE(
      fails_with<ValueError>({"no device cuda:"}, [&] { empty({1}, Device(kCUDA, past)); }));
  EXPECT_TRUE(fails_with<ValueError>({"no device cuda:"}, [&] { cuda::set_device(past); }));
  EXPECT_TRUE(fails_with<ValueError>({"cuda:-2"}, [] { cuda::synchronize(-2); }));
  EXPECT_TRUE(fails_with<ValueError>({"cpu"}, [] { const cuda::CUDAGuard guard(Device{kCPU}); }));
  EXPECT_EQ(cuda::current_device(), 0);
}

TEST(CudaDevices, ATensorWithNoIndexGoesToTheCurrentOne) {
  if (cuda::device_count() < 2) GTEST_SKIP() << "It needs two devices.";
  const Tensor first = full({3}, 1, kCUDA);
  EXPECT_EQ(first.device(), kFirst);
  {
    const cuda::CUDAGuard guard(kSecond);
    EXPECT_EQ(empty({0}, kCUDA).device(), kSecond);
    EXPECT_EQ(first.to(kCUDA).device(), kSecond);
    std::thread([] { EXPECT_EQ(cuda::current_device(), 0); }).join();
  }
  EXPECT_TRUE(first.to(kCUDA).is_same(first));
}

TEST(CudaDevices, AKernelRunsWhereItsTensorsAre) {
  if (cuda::device_count() < 2) GTEST_SKIP() << "It needs two devices.";
  const Tensor values = random_tensor({5, 7});
  const Tensor remote = values.to(kSecond);
  EXPECT_TRUE(is_close(remote.mul(2), values.mul(2)));
  EXPECT_TRUE(is_close(remote.gt(0).nonzero(), values.gt(0).nonzero()));
  EXPECT_EQ(remote[1][2].item<float>(), values[1][2].item<float>());
  EXPECT_EQ(cuda::current_device(), 0);
  EXPECT_TRUE(fails_with({"cuda:1", "cuda:0"}, [&] { remote.add(values.cuda()); }));
}

TEST(CudaDevices, A0dCpuTensorMayBeReadButNotWritten) {
  const Tensor values = random_tensor({4, 3});
  const Tensor row = full({}, 2, kLong);
  const Tensor offset = full({}, 0.5);
  EXPECT_TRUE(
      is_close(offset.addmm(values.cuda(), values.cuda().t()), offset.addmm(values, values.t())));
  EXPECT_TRUE(is_close(values.cuda().mul(row), values.mul(row)));
  EXPECT_TRUE(fails_with({"cuda:0", "CPU"}, [&] { row.add_(row.cuda()); }));
  EXPECT_TRUE(fails_with({"cuda:0", "CPU"}, [&] { row.fill_(row.cuda()); }));
}

TEST(CudaLaunch, AKernelGetsMoreThan48KbOfSharedMemory) {
  for (const int64_t count : {14000, 13000}) {
    const Tensor values = arange(count, kInt).cuda();
    reverse_in_shared_memory(values);
    EXPECT_TRUE(is_close(values, arange(count - 1, -1, -1, kInt)));
  }
}

TEST(CudaStreams, EachThreadHasItsOwnCurrentOne) {
  const CUDAStream side = cuda::getStreamFromPool();
  EXPECT_NE(side, cuda::getStreamFromPool());
  EXPECT_NE(side, cuda::getStreamFromPool(/*is_high_priority=*/true));
  {
    const CUDAStreamGuard guard(side);
    EXPECT_EQ(cuda::getCurrentCUDAStream(), side);
    std::thread([] {
      EXPECT_EQ(cuda::getCurrentCUDAStream(), cuda::getDefaultCUDAStream());
    }).join();
  }
  EXPECT_EQ(cuda::getCurrentCUDAStream(), cuda::getDefaultCUDAStream());
}

TEST(CudaStreams, ThePoolIsBounded) {
  std::set<CUstream_st*> seen;
  for (int i = 0; i < 100; ++i) seen.insert(cuda::getStreamFromPool().stream());
  EXPECT_EQ(seen.size(), 32U);
}

TEST(CudaStreams, AnEventOrdersOneAfterAnother) {
  const Tensor values = full({100}, 1, kCUDA);
  const CUDAStream side = cuda::getStreamFromPool();
  side.wait_stream(cuda::getCurrentCUDAStream());
  CUDAEvent done;
  {
    const CUDAStreamGuard guard(side);
    values.mul_(3);
    done.record();
  }
  done.block(cuda::getCurrentCUDAStream());
  EXPECT_TRUE(is_close(values.add_(1), full({100}, 4)));
  EXPECT_TRUE(done.query());
  side.synchronize();
  EXPECT_TRUE(side.query());
}

TEST(CudaEvents, OnlyTimedAndRecordedOnesTellTheTime) {
  CUDAEvent start(CUDAEvent::kTimed);
  CUDAEvent end(CUDAEvent::kTimed);
  EXPECT_TRUE(start.query());
  EXPECT_TRUE(fails_with({"recorded"}, [&] { start.elapsed_time(end); }));
  EXPECT_TRUE(fails_with({"timing"}, [&] { start.elapsed_time(CUDAEvent()); }));
  start.record();
  end.record();
  end.synchronize();
  const CUDAEvent moved(std::move(end));
  EXPECT_GE(start.elapsed_time(moved), 0);
}

TEST(CudaFaults, EveryWaitReportsOneOnceAndTheDeviceGoesOn) {
  const Tensor value = full({}, 5, kCUDA);
  const std::function<void()> waits[] = {
      [] { cuda::synchronize(); },
      [] { cuda::getCurrentCUDAStream().synchronize(); },
      [&] { value.item(); },
      [&] { value.cpu(); },
      [] {
        CUDAEvent event;
        event.record();
        event.synchronize();
      },
  };
  for (const auto& wait : waits) {
    EXPECT_TRUE(fails_with<IndexError>({"bad index 7 of 3"}, [&] {
      report_bad_index(7, 3);
      report_bad_index(8, 3);
      wait();
    }));
    EXPECT_EQ(value.item<int>(), 5);
  }
}

TEST(CudaFaults, AnAssertionKeepsItsMessage) {
  _assert_async(full({1}, 0.5, kCUDA), "never");
  cuda::synchronize();
  EXPECT_TRUE(fails_with({"assertion failed", "x in {0}"}, [] {
    _assert_async(full({1}, 0, kCUDA), std::string("x in {0}"));
    cuda::synchronize();
  }));
}

TEST(CudaGenerators, OffsetsAdvanceInFoursAndASeedResetsThem) {
  Generator generator = cuda::detail::createCUDAGenerator();
  generator.set_current_seed(9);
  EXPECT_EQ(cuda_backend::reserve_philox(generator, 5).offset, 0U);
  const Generator twin = generator.clone();
  EXPECT_EQ(cuda_backend::reserve_philox(generator, 1).offset, 8U);
  EXPECT_EQ(cuda_backend::reserve_philox(twin, 1).offset, 8U);
  // As PyTorch lays it out.
  EXPECT_TRUE(is_close(generator.get_state().view(kLong), tensor_with({9, 12}, kLong)));
  generator.set_current_seed(9);
  EXPECT_EQ(cuda_backend::reserve_philox(generator, 1).offset, 0U);
}

TEST(CudaGenerators, ASeedOrAStateRepeatsTheNumbers) {
  manual_seed(3);
  const Tensor first = rand({9}, kCUDA);
  const Tensor state = cuda::detail::getDefaultCUDAGenerator().get_state();
  const Tensor second = rand({9}, kCUDA);
  EXPECT_FALSE(is_close(second, first));
  cuda::manual_seed(3);
  EXPECT_TRUE(is_close(rand({9}, kCUDA), first, kExactly));
  cuda::manual_seed_all(4);
  cuda::detail::getDefaultCUDAGenerator().set_state(state);
  EXPECT_TRUE(is_close(rand({9}, kCUDA), second, kExactly));
  for (DeviceIndex device = 1; device < static_cast<DeviceIndex>(cuda::device_count()); ++device) {
    EXPECT_EQ(cuda::detail::getDefaultCUDAGenerator(device).current_seed(), 4U);
  }
}

TEST(CudaGenerators, ServeOnlyTheirOwnKindOfDevice) {
  Generator generator = cuda::detail::createCUDAGenerator();
  EXPECT_TRUE(fails_with({"generator for cpu"}, [&] { rand({2}, generator, kCPU); }));
  EXPECT_TRUE(fails_with({"generator for cuda"}, [] { rand({2}, Generator(1), kCUDA); }));
  EXPECT_TRUE(fails_with({"16 bytes"}, [&] { generator.set_state(Generator(1).get_state()); }));
}

int64_t multiprocessors_in_use() {
  const Tensor ids = empty({4096}, TensorOptions(kInt).device(kCUDA));
  write_multiprocessor_ids(ids);
  const Tensor seen = ids.cpu();
  return std::ssize(std::set(seen.data_ptr<int>(), seen.data_ptr<int>() + seen.numel()));
}

TEST(GreenContext, KernelsSeeNoMoreSmsThanWereAskedFor) {
  for (const int64_t asked : {8, 11}) {
    cuda::GreenContext context(asked);
    EXPECT_LE(context.num_sms(), asked);
    EXPECT_TRUE(cuda_backend::is_confined(context.stream()));
    context.set_context();
    EXPECT_LE(multiprocessors_in_use(), context.num_sms());
    context.pop_context();
    EXPECT_GT(multiprocessors_in_use(), asked);
    const CUDAStreamGuard guard(context.stream());
    EXPECT_LE(multiprocessors_in_use(), context.num_sms());
  }
  EXPECT_FALSE(cuda_backend::is_confined(cuda::getStreamFromPool()));
}

TEST(GreenContext, WorkStaysInOrderAcrossIt) {
  cuda::GreenContext context(8);
  const Tensor values = full({50}, 2, kCUDA);
  context.set_context();
  values.mul_(5);
  context.pop_context();
  EXPECT_TRUE(is_close(values.add_(1), full({50}, 11)));
}

TEST(GreenContext, RefusesWhatItCannotDo) {
  const int all = cuda::get_device_properties().multi_processor_count;
  EXPECT_EQ(cuda::GreenContext(all).num_sms(), all);
  EXPECT_TRUE(fails_with<ValueError>({"0 SMs"}, [] { cuda::GreenContext(0); }));
  EXPECT_TRUE(fails_with<ValueError>({"smallest"}, [] { cuda::GreenContext(1); }));
  EXPECT_TRUE(fails_with<ValueError>({"from 1 to"}, [&] { cuda::GreenContext(all + 1); }));
  const auto context = cuda::GreenContext::create(8);
  EXPECT_TRUE(fails_with({"not the current one"}, [&] { context->pop_context(); }));
  context->set_context();
  EXPECT_TRUE(fails_with({"already set"}, [&] { context->set_context(); }));
  context->pop_context();
}

}  // namespace
}  // namespace rush::testing
