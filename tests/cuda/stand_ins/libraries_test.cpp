// What only the stand-ins can show: which algorithms our calls allow, and when plans are made.

#include <thread>

#include <rushlight/error.h>

#include "backends/cuda/runtime/capture_scope.h"
#include "backends/cuda/runtime/stream.h"
#include "cuda/stand_ins/libraries/library_controls.h"
#include "gpu/restored_switches.h"

namespace rush::testing {
namespace {

using simulator::library_controls;

int count_during(const char* event, const std::function<void()>& work) {
  const int before = simulator::times_of(event);
  work();
  return simulator::times_of(event) - before;
}

Stack moved(Stack arguments) {
  for (IValue& argument : arguments) {
    if (argument.is_tensor()) argument = on_gpu(Tensor(argument.to_tensor()));
  }
  return arguments;
}

int count_in(const char* event, const char* name, const Stack& arguments) {
  return count_during(event, [&] { call(name, moved(arguments)); });
}

double first_of(const char* name, const Stack& arguments) {
  return on_cpu(result_of(name, moved(arguments))).flatten()[0].item<double>();
}

Tensor fractions(IntArrayRef sizes, ScalarType dtype = kFloat) {
  return random_tensor(sizes, dtype, -1, 1);
}

Stack backward_arguments(ScalarType dtype, int64_t side) {
  return {fractions({2, 4, side - 1, side - 1}, dtype),
          fractions({2, 2, side, side}, dtype),
          fractions({4, 1, 2, 2}, dtype),
          IValue(),
          ints({1}),
          ints({0}),
          ints({1}),
          false,
          ints({0}),
          2,
          std::array{true, true, false}};
}

TEST(Libraries, RoundToTf32OnlyWhileEachSwitchIsOn) {
  const RestoredSwitches restored;
  const Stack factors = {tensor_with({1 + 0x1p-16}).view({1, 1}), tensor_with({1}).view({1, 1})};
  const Stack layer = {tensor_with({1 + 0x1p-16}).view({1, 1, 1}),
                       tensor_with({1}).view({1, 1, 1})};
  for (const bool products : {false, true, false}) {
    globalContext().setAllowTF32CuBLAS(products);
    globalContext().setAllowTF32CuDNN(!products);
    EXPECT_EQ(first_of("mm", factors), products ? 1 : 1 + 0x1p-16);
    EXPECT_EQ(first_of("conv1d", layer), products ? 1 + 0x1p-16 : 1);
  }
}

TEST(Libraries, SumEachHalfTypeInItsThreeStates) {
  const RestoredSwitches restored;
  for (const auto& [dtype, other, set] :
       {std::tuple(kHalf, kBFloat16, &Context::setAllowFP16ReductionCuBLAS),
        std::tuple(kBFloat16, kHalf, &Context::setAllowBF16ReductionCuBLAS)}) {
    const Stack factors = cancelling_factors(dtype);
    const Stack layer = {fractions({1, 2, 4}, dtype), fractions({2, 2, 2}, dtype)};
    (globalContext().*set)(true, true);
    EXPECT_EQ(first_of("mm", factors), 0);
    EXPECT_EQ(first_of("mm", cancelling_factors(other)), 1);
    EXPECT_GT(count_in("reduced-precision engine", "conv1d", layer), 0);
    (globalContext().*set)(false, false);
    EXPECT_EQ(count_in("split-K", "mm", factors), 0);
    (globalContext().*set)(false, true);
    EXPECT_EQ(count_in("split-K", "mm", factors), 1);
    EXPECT_EQ(first_of("mm", factors), 1);
    EXPECT_GT(count_in("tensor-core engine", "conv1d", layer), 0);
  }
}

TEST(Libraries, DoTheEpilogueInTheProduct) {
  const RestoredSwitches restored;
  EXPECT_EQ(
      count_in("bias epilogue", "linear",
               {fractions({2, 3, 4}, kHalf), fractions({5, 4}, kHalf), fractions({5}, kHalf)}),
      1);
  const Tensor packed = result_of("rush::_pack_linear_weight", {on_gpu(fractions({5, 4}))});
  const auto linear = [&](int activation) {
    return Stack{fractions({3, 4}), packed,     5,   fractions({5}),
                 fractions({3, 5}), activation, 0.0, 0.0};
  };
  EXPECT_EQ(count_in("ReLU epilogue", "rush::_packed_linear", linear(1)), 1);
  const Stack with_gelu = moved(linear(5));
  const Tensor exact = result_of("rush::_packed_linear", with_gelu);
  EXPECT_EQ(count_in("GELU epilogue", "rush::_packed_linear", with_gelu), 0);
  globalContext().setAllowTF32CuBLAS(true);
  EXPECT_EQ(count_in("GELU epilogue", "rush::_packed_linear", with_gelu), 1);
  EXPECT_TRUE(is_close(result_of("rush::_packed_linear", with_gelu), exact, Tolerance{0, 4e-3}));
}

TEST(Libraries, MultiplyAndConvolveInt8) {
  const IValue none;
  const Tensor packed =
      result_of("rush::_pack_int8_weight", {on_gpu(fractions({5, 12})), none, none});
  const IValue empty = ArrayRef<double>();
  EXPECT_EQ(count_in("cublasLtMatmul", "rush::_int8_linear",
                     {fractions({1, 12}), none, none, packed, ints({5, 12}), none, none, 0, 0.0,
                      0.0, empty, empty, kFloat}),
            1);
  EXPECT_GT(count_in("fallback engine", "rush::_int8_convolution",
                     {fractions({1, 3, 4, 4}), none, none, packed, ints({5, 3, 2, 2}), none, none,
                      0, 0.0, 0.0, empty, empty, kFloat, ints({1}), ints({0}), ints({1})}),
            0);
}

TEST(Libraries, PlanOnceForEachShapeAndLayout) {
  const Stack factors = {fractions({7, 11}), fractions({11, 13})};
  const Tensor images = fractions({1, 2, 7, 11});
  const Tensor weight = fractions({2, 2, 3, 3});
  const Stack signal = {fractions({23}), ints({0}), 0, true};
  for (const int plans : {1, 0}) {
    EXPECT_EQ(count_in("cublasLtMatmulAlgoGetHeuristic", "mm", factors), plans);
    EXPECT_EQ(count_in("cufftMakePlanMany64", "_fft_r2c", signal), plans);
    for (const Tensor& input :
         {images, misaligned(images), images.contiguous(MemoryFormat::ChannelsLast)})
      EXPECT_EQ(count_in("cuDNN graph", "conv2d", {input, weight}), plans);
  }
}

TEST(Libraries, PassAThreadsHandleToALaterThread) {
  const Stack factors = moved({fractions({2, 2}), fractions({2, 2})});
  const auto multiply_on_new_thread = [&] { std::thread([&] { call("mm", factors); }).join(); };
  multiply_on_new_thread();
  EXPECT_EQ(count_during("cublasLtCreate", multiply_on_new_thread), 0);
}

TEST(Libraries, HaveHandlesForEachDevice) {
  const auto on_second = [](const Tensor& x) { return x.to(Device(kCUDA, 1)); };
  const Tensor matrix = fractions({1, 3, 3});
  for (const char* name : {"bmm", "conv1d"}) {
    EXPECT_TRUE(matches_cpu(name, {matrix, matrix}));
    EXPECT_TRUE(is_close(result_of(name, {on_second(matrix), on_second(matrix)}),
                         result_of(name, {matrix, matrix})));
  }
}

TEST(Libraries, AvoidAtomicsInDeterministicMode) {
  const RestoredSwitches restored;
  const Stack arguments = backward_arguments(kFloat, 4);
  EXPECT_GT(count_in("atomic engine", "convolution_backward", arguments), 0);
  globalContext().setDeterministicCuDNN(true);
  EXPECT_EQ(count_in("atomic engine", "convolution_backward", arguments), 0);
}

TEST(Libraries, FindTheQuickerEngineInBenchmarkMode) {
  const RestoredSwitches restored;
  const Stack layer = {fractions({1, 2, 5}, kDouble), fractions({2, 2, 2}, kDouble)};
  EXPECT_GT(count_in("slow engine", "conv1d", layer), 0);
  globalContext().setBenchmarkCuDNN(true);
  library_controls().first_choice_milliseconds = 150;
  call("conv1d", moved(layer));
  library_controls() = {};
  EXPECT_EQ(count_in("plain engine", "conv1d", layer), 1);
}

// The shapes are this test's own, since the caches remember that there was no plan.
TEST(Libraries, LeaveWhatTheyDeclineToOurKernels) {
  library_controls().declines = true;
  for (const ScalarType dtype : kFloatDtypes) {
    const auto whole = [&](IntArrayRef sizes) { return random_tensor(sizes, kLong).to(dtype); };
    const auto work = [&] {
      EXPECT_TRUE(matches_cpu("addmm", {whole({21}), whole({3, 2}), whole({2, 21})}));
      EXPECT_TRUE(matches_cpu("addmm", {whole({3, 1}), whole({3, 2}), whole({2, 21}), 2}));
      EXPECT_TRUE(matches_cpu("conv1d", {whole({2, 3, 13}), whole({2, 3, 2})}));
    };
    EXPECT_EQ(count_during("cublasLtMatmul", work), 0);
  }
  EXPECT_TRUE(matches_cpu("convolution_backward", backward_arguments(kDouble, 6)));
  library_controls() = {};
}

class Captured {
 public:
  explicit Captured(const std::function<void()>& work) {
    cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking);
    cudaDeviceSynchronize();
    const cuda_backend::StreamScope on_stream(stream_);
    const cuda_backend::CaptureScope capturing(pool_);
    EXPECT_EQ(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed), cudaSuccess);
    work();
    EXPECT_EQ(cudaStreamEndCapture(stream_, &graph_), cudaSuccess);
    EXPECT_EQ(cudaGraphInstantiate(&ready_, graph_, 0), cudaSuccess);
  }
  ~Captured() {
    cudaGraphExecDestroy(ready_);
    cudaGraphDestroy(graph_);
    cudaStreamDestroy(stream_);
  }

  void replay() const {
    cudaDeviceSynchronize();
    EXPECT_EQ(cudaGraphLaunch(ready_, stream_), cudaSuccess);
    cudaStreamSynchronize(stream_);
  }

 private:
  CapturePool pool_{Device(kCUDA, 0)};
  cudaStream_t stream_ = nullptr;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t ready_ = nullptr;
};

TEST(Libraries, AreCapturedWithTheirWorkspaces) {
  const auto compute = [](const Tensor& input, const Tensor& weight) {
    const Tensor features = result_of("conv1d", {input, weight});
    return result_of("_fft_r2c", {features.bmm(features.mT()), ints({2}), 1, true});
  };
  const Tensor weight = fractions({9, 2, 2});
  const Tensor later = fractions({1, 2, 70});
  const Tensor input = on_gpu(fractions({1, 2, 70}));
  const Tensor on_device = on_gpu(weight);
  const Tensor out = compute(input, on_device);
  const Captured graph([&] { out.copy_(compute(input, on_device)); });
  input.copy_(later);
  graph.replay();
  EXPECT_TRUE(is_close(out, compute(later, weight), Tolerance{1e-5, 1e-4}));
}

TEST(Libraries, RefuseToCaptureWhatWaitsForTheDevice) {
  const RestoredSwitches restored;
  globalContext().setBenchmarkCuDNN(true);
  const Tensor matrix = on_gpu(fractions({1, 17, 17}));
  const Captured graph([&] {
    EXPECT_THROW(call("linalg_lu_factor_ex", {matrix}), Error);
    EXPECT_THROW(call("conv1d", {matrix, matrix}), Error);
    EXPECT_THROW(call("_fft_r2c", {matrix, ints({1}), 0, true}), Error);
  });
}

}  // namespace
}  // namespace rush::testing
