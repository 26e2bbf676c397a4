#include <cstdint>
#include <vector>

#include "backends/cuda/device/dynamic_shared.cuh"
#include "cuda/simulator/controls.h"
#include "cuda/simulator/tests/device_array.h"

namespace rush::simulator {
namespace {

constexpr unsigned kAll = 0xffffffff;

struct Shape {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;
};

template <class Body>
__global__ void call(Body body, int* out) {
  body(out);
}

template <class Body>
cudaError_t start(const Shape& shape, Body body, int* out = nullptr) {
  const cudaLaunchConfig_t config{shape.grid, shape.block, shape.shared_bytes};
  return cudaLaunchKernelEx(&config, call<Body>, body, out);
}

/// Runs `body` as a kernel, on an array of `count` zeros, and returns that.
template <class Body>
std::vector<int> run(const Shape& shape, size_t count, Body body) {
  const DeviceArray<int> out(count);
  cudaMemset(out.data(), 0, count * sizeof(int));
  EXPECT_EQ(start(shape, body, out.data()), cudaSuccess);
  return out.read();
}

std::vector<int> table(int count, int (*value_at)(int)) {
  std::vector<int> values;
  for (int i = 0; i < count; ++i) values.push_back(value_at(i));
  return values;
}

int me() { return static_cast<int>(threadIdx.x); }

TEST(SimulatedKernel, RunsEachThreadOfEachBlockOnce) {
  const auto counts = run({{2, 3, 2}, {5, 2, 3}}, 360, [](int* out) {
    const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    ++out[threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * (threadIdx.z + 3 * block))];
  });
  EXPECT_EQ(counts, std::vector<int>(360, 1));
}

TEST(SimulatedKernel, TriesBothOrdersOfThreads) {
  const auto last = run({2, 64}, 2, [](int* out) { out[blockIdx.x] = me(); });
  EXPECT_EQ(last[0] + last[1], 63);
}

TEST(SimulatedKernel, ShufflesWithinGroupsOfTheGivenWidth) {
  EXPECT_EQ(run({1, 64}, 64, [](int* out) { out[me()] = __shfl_sync(kAll, me(), 11, 8); }),
            table(64, [](int i) { return i / 8 * 8 + 3; }));
  EXPECT_EQ(run({1, 64}, 64, [](int* out) { out[me()] = __shfl_up_sync(kAll, me(), 3, 16); }),
            table(64, [](int i) { return i % 16 < 3 ? i : i - 3; }));
  EXPECT_EQ(run({1, 64}, 64, [](int* out) { out[me()] = __shfl_down_sync(kAll, me(), 3, 16); }),
            table(64, [](int i) { return i % 16 > 12 ? i : i + 3; }));
  // A lane may read an earlier group, but not a later one.
  EXPECT_EQ(run({1, 64}, 64, [](int* out) { out[me()] = __shfl_xor_sync(kAll, me(), 8, 8); }),
            table(64, [](int i) { return i & ~8; }));
}

TEST(SimulatedKernel, VotesCountOnlyTheLanesThatTakePart) {
  const auto votes = run({2, 40}, 4, [](int* out) {
    if (me() == 2) return;
    const unsigned half = me() % 32 < 16 ? 0xffff : 0xffff0000;
    const auto ballot = static_cast<int>(__ballot_sync(half, me() % 2 == 0));
    const int sum = __reduce_add_sync(kAll, me());
    if (me() % 16 == 0) out[me() / 16] = ballot;
    if (me() == 39) out[3] = sum;
  });
  EXPECT_EQ(votes, (std::vector<int>{0x5551, 0x55550000, 0x55, 284}));
}

TEST(SimulatedKernel, AShuffleFromALaneThatReturnedGivesGarbage) {
  const auto got = run({1, 32}, 1, [](int* out) {
    if (me() != 5) *out = isnan(__shfl_sync(kAll, 1.0F, 5));
  });
  EXPECT_EQ(got[0], 1);
}

TEST(SimulatedKernel, BarriersWaitForAllThreadsThatHaveNotReturned) {
  const auto reversed = run({2, 1024}, 2000, [](int* out) {
    __shared__ int values[1000];
    if (me() >= 1000) return;
    values[me()] = me();
    const int odd = __syncthreads_count(me() % 2);
    out[blockIdx.x * 1000 + me()] = values[999 - me()] + odd;
  });
  EXPECT_EQ(reversed, table(2000, [](int i) { return 999 - i % 1000 + 500; }));
}

TEST(SimulatedKernel, EachBlockFindsGarbageInSharedMemory) {
  const auto was_garbage = run({3, 4, 16}, 12, [](int* out) {
    __shared__ volatile float values[4];
    float* dynamic = cuda_backend::dynamic_shared<float>();
    out[blockIdx.x * 4 + me()] = isnan(values[me()]) && isnan(dynamic[me()]);
    values[me()] = dynamic[me()] = 1;
  });
  EXPECT_EQ(was_garbage, std::vector<int>(12, 1));
}

TEST(SimulatedKernel, AtomicsAndAccessesOrderedInAWarpAreNoRace) {
  const auto total = run({4, 64}, 1, [](int* out) {
    __shared__ int sums[2];
    if (me() % 32 == 7) sums[me() / 32] = 0;
    __syncwarp();
    atomicAdd(&sums[me() / 32], 1);
    __syncthreads();
    if (me() < 2) atomicAdd(out, sums[me()]);
  });
  EXPECT_EQ(total[0], 256);
}

TEST(SimulatedKernel, LaunchesPastTheLimitsAreRefused) {
  const auto nothing = [](int*) {};
  for (const Shape& shape : {Shape{0, 1}, Shape{{1, 65536}, 1}, Shape{1U << 31, 1}, Shape{1, 1025},
                             Shape{1, {32, 33}}, Shape{1, {1, 1, 65}}}) {
    EXPECT_EQ(start(shape, nothing), cudaErrorInvalidConfiguration);
  }
  const Shape greedy{1, 1, kDefaultSharedBytes + 1};
  EXPECT_EQ(start(greedy, nothing), cudaErrorInvalidValue);
  const auto allow = [&](size_t bytes) {
    return cudaFuncSetAttribute(reinterpret_cast<void*>(&call<std::decay_t<decltype(nothing)>>),
                                cudaFuncAttributeMaxDynamicSharedMemorySize,
                                static_cast<int>(bytes));
  };
  EXPECT_EQ(allow(kMostSharedBytes + 1), cudaErrorInvalidValue);
  EXPECT_EQ(allow(kMostSharedBytes), cudaSuccess);
  EXPECT_EQ(start(greedy, nothing), cudaSuccess);
}

TEST(SimulatedKernel, SpecialFunctionsInvertThoseOfTheCLibrary) {
  for (const double x : {1e-300, 1e-9, 0.3, 0.7, 0.999}) {
    EXPECT_NEAR(erf(erfinv(-x)), -x, 1e-15 * x);
    EXPECT_NEAR(erfc(erfcinv(x)), x, 1e-12 * x);
    EXPECT_NEAR(normcdf(normcdfinv(x)), x, 1e-12 * x);
  }
  EXPECT_NEAR(erfcx(nextafter(30.0, 31.0)), erfcx(30.0), 1e-16);
  EXPECT_NEAR(cyl_bessel_i0(-7.0), std::cyl_bessel_i(0.0, 7.0), 1e-11);
  EXPECT_NEAR(cyl_bessel_i1(-7.0), -std::cyl_bessel_i(1.0, 7.0), 1e-11);
  EXPECT_EQ(sinpi(1e9), 0);
  EXPECT_EQ(cospi(-3.0), -1);
}

template <class Body>
void expect_caught(const char* reason, const Shape& shape, Body body) {
  EXPECT_DEATH(run(shape, 33, body), reason);
}

TEST(SimulatedKernelDeathTest, OverrunsAreCaught) {
  expect_caught("AddressSanitizer", {1, 34}, [](int* out) { out[me()] = 1; });
  expect_caught("AddressSanitizer", {1, 1}, [](int* out) { *out = out[me() - 1]; });
  expect_caught("AddressSanitizer", {1, 9, 32},
                [](int*) { cuda_backend::dynamic_shared<int>()[me()] = 1; });
  expect_caught("global-buffer-overflow", {1, 9}, [](int* out) {
    __shared__ volatile int values[8];
    out[me()] = values[me()];
  });
}

TEST(SimulatedKernelDeathTest, AMisalignedPackIsCaught) {
  expect_caught("misaligned", {1, 2}, [](int* out) {
    *reinterpret_cast<int4*>(out + 16) = *reinterpret_cast<const int4*>(out + 2 * me());
  });
}

TEST(SimulatedKernelDeathTest, RacesInSharedMemoryAreCaught) {
  // __syncwarp does not order two warps.
  expect_caught("race in shared memory", {1, 64}, [](int* out) {
    __shared__ int values[64];
    values[me()] = me();
    __syncwarp();
    out[me() / 2] = values[me() ^ 32];
  });
  expect_caught("overwrites what thread", {1, 32, 128}, [](int*) {
    int* values = cuda_backend::dynamic_shared<int>();
    values[me()] = __shfl_xor_sync(kAll, values[me() ^ 1], 2);
  });
}

TEST(SimulatedKernelDeathTest, DivergentBarriersAndBadMasksAreCaught) {
  expect_caught("different barriers", {1, 64}, [](int*) {
    if (me() < 32) __syncthreads();
    if (me() >= 32) __syncthreads();
  });
  expect_caught("deadlock", {1, 32}, [](int*) {
    if (me() < 16) __syncwarp();
    __syncthreads();
  });
  expect_caught("lacks the calling lane", {1, 32}, [](int*) { __syncwarp(0xffff); });
  expect_caught("different calls", {1, 32},
                [](int*) { me() < 16 ? __shfl_sync(kAll, 1, 0) : __any_sync(kAll, 1); });
  expect_caught("not a power of two", {1, 32}, [](int*) { __shfl_sync(kAll, 1, 0, 12); });
}

TEST(SimulatedKernelDeathTest, AKernelCannotReachTheHostsOrAnotherDevicesMemory) {
  const std::vector<int> on_heap(1);
  int on_stack = 0;
  expect_caught("host memory", {}, [from = on_heap.data()](int* out) { *out = *from; });
  expect_caught("host memory", {}, [&](int*) { on_stack = 1; });

  cudaSetDevice(1);
  const DeviceArray<int> far(1);
  cudaSetDevice(0);
  const auto write_far = [to = far.data()](int*) { *to = 5; };
  expect_caught("no peer access", {}, write_far);
  ASSERT_EQ(cudaDeviceEnablePeerAccess(1, 0), cudaSuccess);
  run({}, 1, write_far);
  EXPECT_EQ(far.read()[0], 5);
}

}  // namespace
}  // namespace rush::simulator
