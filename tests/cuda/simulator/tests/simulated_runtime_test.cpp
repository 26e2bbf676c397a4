#include <cuda_runtime.h>

#include <cmath>
#include <cstdlib>
#include <string>
#include <thread>

#include "cuda/simulator/controls.h"
#include "cuda/simulator/device_work.h"
#include "cuda/simulator/tests/device_array.h"

namespace rush::simulator {
namespace {

class SimulatedRuntime : public ::testing::Test {
 protected:
  SimulatedRuntime() {
    cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
    cudaEventCreate(&event);
  }
  ~SimulatedRuntime() override {
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    cudaEventDestroy(event);
  }

  cudaError_t write(cudaStream_t stream, char letter) {
    return enqueue(stream, [this, letter] { done += letter; });
  }
  void make_wait(cudaStream_t waiter, cudaStream_t stream) {
    EXPECT_EQ(cudaEventRecord(event, stream), cudaSuccess);
    EXPECT_EQ(cudaStreamWaitEvent(waiter, event), cudaSuccess);
  }

  cudaStream_t first = nullptr;
  cudaStream_t second = nullptr;
  cudaEvent_t event = nullptr;
  cudaGraph_t graph = nullptr;
  std::string done;
};

TEST_F(SimulatedRuntime, DoesOnlyTheWorkThatIsWaitedFor) {
  write(first, 'a');
  make_wait(second, first);
  write(first, 'b');
  write(second, 'c');
  cudaStreamSynchronize(nullptr);
  EXPECT_EQ(done, "");
  cudaStreamSynchronize(second);
  EXPECT_EQ(done, "ac");
  EXPECT_EQ(cudaStreamQuery(first), cudaErrorNotReady);
  EXPECT_EQ(cudaStreamQuery(first), cudaSuccess);
  EXPECT_EQ(done, "acb");
}

TEST_F(SimulatedRuntime, BlockingStreamsTakeTurnsWithTheDefaultOne) {
  cudaStream_t blocking = nullptr;
  cudaStreamCreate(&blocking);
  write(blocking, 'a');
  write(nullptr, 'b');
  write(blocking, 'c');
  cudaStreamSynchronize(blocking);
  EXPECT_EQ(done, "abc");
}

TEST_F(SimulatedRuntime, ACopyReadsPageableMemoryAtOnceAndPinnedMemoryLate) {
  const DeviceArray<int> array(2);
  int pageable = 1;
  int* pinned = nullptr;
  ASSERT_EQ(cudaMallocHost(&pinned, sizeof(int)), cudaSuccess);
  *pinned = 1;
  cudaMemcpyAsync(array.data(), &pageable, sizeof(int), cudaMemcpyHostToDevice);
  cudaMemcpyAsync(array.data() + 1, pinned, sizeof(int), cudaMemcpyHostToDevice);
  pageable = *pinned = 2;
  EXPECT_EQ(array.read(), (std::vector<int>{1, 2}));
  EXPECT_EQ(cudaFree(pinned), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeHost(pinned), cudaSuccess);
}

TEST_F(SimulatedRuntime, AllocationsAreExactAndHoldGarbage) {
  const DeviceArray<float> array(3);
  EXPECT_TRUE(std::isnan(array.read()[2]));
  EXPECT_TRUE(is_device_memory(array.data() + 1, 8));
  EXPECT_FALSE(is_device_memory(array.data() + 1, 9));
  float host[4];
  EXPECT_EQ(cudaMemcpy(host, array.data(), 13, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(host, array.data(), 12, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
}

TEST_F(SimulatedRuntime, RunsOutOfMemoryAtTheLimit) {
  set_memory_limit(allocated_bytes(0) + 100);
  const DeviceArray<char> fits(60);
  void* more = nullptr;
  EXPECT_EQ(cudaMalloc(&more, 41), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  set_memory_limit(kDeviceBytes);
}

TEST_F(SimulatedRuntime, AStreamBelongsToItsDevice) {
  cudaSetDevice(1);
  EXPECT_EQ(write(first, 'a'), cudaErrorInvalidResourceHandle);
  std::thread([&] { EXPECT_EQ(write(first, 'b'), cudaSuccess); }).join();
  EXPECT_EQ(cudaSetDevice(2), cudaErrorInvalidDevice);
  cudaSetDevice(0);
}

TEST_F(SimulatedRuntime, AGraphReplaysWhatWasCaptured) {
  ASSERT_EQ(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal), cudaSuccess);
  write(first, 'a');
  make_wait(second, first);
  write(second, 'b');
  make_wait(first, second);
  ASSERT_EQ(cudaStreamEndCapture(first, &graph), cudaSuccess);
  cudaGraphExec_t executable = nullptr;
  ASSERT_EQ(cudaGraphInstantiate(&executable, graph), cudaSuccess);
  cudaGraphDestroy(graph);
  cudaGraphLaunch(executable, nullptr);
  cudaGraphLaunch(executable, nullptr);
  cudaGraphExecDestroy(executable);
  cudaDeviceSynchronize();
  EXPECT_EQ(done, "abab");
}

TEST_F(SimulatedRuntime, ACaptureRefusesWaitsAllocationsAndLooseEnds) {
  const auto after = [&](cudaStreamCaptureMode mode, const std::function<void()>& action) {
    cudaStreamBeginCapture(first, mode);
    action();
    const cudaError_t status = cudaStreamEndCapture(first, &graph);
    if (graph != nullptr) cudaGraphDestroy(graph);
    return status;
  };
  const auto allocate = [] {
    void* data = nullptr;
    if (cudaMalloc(&data, 1) == cudaSuccess) cudaFree(data);
  };
  EXPECT_EQ(after(cudaStreamCaptureModeRelaxed, allocate), cudaSuccess);
  EXPECT_EQ(after(cudaStreamCaptureModeGlobal, allocate), cudaErrorStreamCaptureInvalidated);
  EXPECT_EQ(after(cudaStreamCaptureModeRelaxed, [&] { cudaStreamSynchronize(first); }),
            cudaErrorStreamCaptureInvalidated);
  const auto fork = [&] {
    make_wait(second, first);
    write(second, 'a');
  };
  EXPECT_EQ(after(cudaStreamCaptureModeRelaxed, fork), cudaErrorStreamCaptureUnjoined);
  EXPECT_EQ(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal),
            cudaErrorStreamCaptureUnsupported);
}

TEST(SimulatedRuntimeDeathTest, HostCodeCannotTouchDeviceMemory) {
  const DeviceArray<int> array(1);
  array.read();
  EXPECT_DEATH(std::exit(*array.data()), "host code touched device memory");
}

TEST(SimulatedRuntimeDeathTest, TheEnvironmentTakesAwayTheDriverOrTheDevices) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto count_without = [](const char* variable) {
    setenv(variable, "0", 1);
    int count = 0;
    std::_Exit(cudaGetDeviceCount(&count));
  };
  EXPECT_EXIT(count_without("RUSH_SIMULATOR_DRIVER"),
              ::testing::ExitedWithCode(cudaErrorInsufficientDriver), "");
  EXPECT_EXIT(count_without("RUSH_SIMULATOR_DEVICES"), ::testing::ExitedWithCode(cudaErrorNoDevice),
              "");
}

}  // namespace
}  // namespace rush::simulator
