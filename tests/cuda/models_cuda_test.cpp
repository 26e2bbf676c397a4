// Graphs on a CUDA device: their passes, their fused kernels and their replays.

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include <rushlight/cuda.h>
#include <rushlight/ops/arange.h>
#include <rushlight/ops/rand.h>
#include <rushlight/ops/randn.h>
#include <rushlight/ops/zeros.h>

#include "backends/cuda/runtime/stream.h"
#include "core/math_modes.h"
#include "runtime/executable.h"
#include "runtime/profiler.h"
#include "support/errors.h"
#include "support/program_builder.h"

namespace rush {
namespace {

using namespace testing;
using Tensors = std::vector<TensorBase>;

// Counts what the back end's recorder does.
class WatchedRecorder final : public WorkRecorder {
 public:
  static inline WorkRecorderMaker make_real;
  static inline std::atomic<int> recordings;
  static inline std::atomic<int> replays;
  // This many recordings are reported as broken.
  static inline std::atomic<int> to_spoil;

  bool suits_current_stream() const override { return real_->suits_current_stream(); }

  std::unique_ptr<const RecordedWork> record(detail::FunctionRef<void()> launch) override {
    auto watched = std::make_unique<Watched>();
    watched->real = real_->record(launch);
    if (!watched->real || to_spoil-- > 0) return nullptr;
    ++recordings;
    return watched;
  }

 private:
  struct Watched : RecordedWork {
    void replay() const override {
      ++replays;
      real->replay();
    }
    std::unique_ptr<const RecordedWork> real;
  };

  std::unique_ptr<WorkRecorder> real_ = make_real();
};

class CudaModel : public ::testing::Test, protected ProgramBuilder {
 protected:
  CudaModel() {
    manual_seed(0);
    load_backend(kCUDA);
    WatchedRecorder::make_real = work_recorder_maker(kCUDA);
    WatchedRecorder::recordings = WatchedRecorder::replays = WatchedRecorder::to_spoil = 0;
    work_recorder_maker(kCUDA) = []() -> std::unique_ptr<WorkRecorder> {
      return std::make_unique<WatchedRecorder>();
    };
  }
  ~CudaModel() override { work_recorder_maker(kCUDA) = WatchedRecorder::make_real; }

  // The simulator takes most of a second to compile each fused kernel.
  static LoadOptions unfused() { return {.device = kCUDA, .disabled_passes = {"fuse_loops"}}; }

  static Tensors moved(Tensors tensors, Device device) {
    for (TensorBase& tensor : tensors) tensor = Tensor(tensor).to(device);
    return tensors;
  }

  static Tensors fresh_inputs(const ExportedProgram& program) {
    Tensors inputs = clones_of(program.example_inputs);
    for (const TensorBase& input : inputs) {
      if (input.is_floating_point()) Tensor(input).copy_(randn(input.sizes()));
    }
    return inputs;
  }

  static bool all_match(const Tensors& actual, const Tensors& expected) {
    for (size_t i = 0; i < expected.size(); ++i) {
      const auto widened = [](const Tensor& tensor) { return tensor.to(kCPU).to(kDouble); };
      if (actual[i].dtype() != expected[i].dtype() ||
          actual[i].strides() != expected[i].strides() || !actual[i].device().is_cuda() ||
          !matches(widened(Tensor(actual[i])), widened(Tensor(expected[i])))) {
        return false;
      }
    }
    return true;
  }

  // The first two runs launch the steps, and the others replay them. Every result must last.
  static bool runs_like_cpu(const ExportedProgram& program, const Executable& model, int runs = 4) {
    const Executable reference(program);
    std::vector<std::pair<Tensors, Tensors>> results;
    for (int run = 0; run < runs; ++run) {
      const Tensors inputs = fresh_inputs(program);
      results.emplace_back(model.run(moved(inputs, model.device())), reference.run(inputs));
    }
    return std::ranges::all_of(results,
                               [](auto& both) { return all_match(both.first, both.second); });
  }

  static std::string steps_of(const ExportedProgram& program, const Executable& model) {
    const Tensors inputs = moved(program.example_inputs, kCUDA);
    const Profiler profiler;
    model.run(inputs);
    std::string names;
    for (const Profiler::Site& site : profiler.sites()) names += site.name + " ";
    return names;
  }

  Operand linear(const Operand& x, int64_t features) {
    const Tensor matrix = randn({features, example(x).size(-1)}).mul(0.3);
    const ScalarType dtype = example(x).dtype();
    return call("aten::linear", {x, weight(matrix.to(dtype)), weight(randn({features}).to(dtype))});
  }
  Operand add(const Operand& a, const Operand& b) { return call("aten::add.Tensor", {a, b}); }
  Operand mul(const Operand& a, const Operand& b) { return call("aten::mul.Tensor", {a, b}); }
  Operand cast(const Operand& x, ScalarType dtype) {
    return call("aten::_to_copy", {x, literal(dtype)});
  }

  // Enough steps to be worth a replay.
  Operand waves(Operand x) {
    for (int i = 0; i < 4; ++i) x = add(call("aten::sin", {x}), literal(i));
    return x;
  }

  Operand heads(const Operand& x) {
    const Operand split = call("aten::view", {linear(x, 16), ints({1, -1, 2, 8})});
    return call("aten::transpose.int", {split, literal(1), literal(2)});
  }

  Operand transformer_block(const Operand& x) {
    const Operand normal = call("aten::layer_norm", {x, ints({16})});
    const Operand attended =
        call("aten::scaled_dot_product_attention",
             {heads(normal), heads(normal), heads(normal), {}, literal(0.0), literal(true)});
    const Operand joined =
        call("aten::reshape",
             {call("aten::transpose.int", {attended, literal(1), literal(2)}), ints({1, -1, 16})});
    const Operand middle = add(linear(joined, 16), x);
    return add(linear(call("aten::gelu", {linear(middle, 24)}), 16), middle);
  }

  // It writes its token's key and value to the caches, at a position that it counts itself.
  ExportedProgram decoder() {
    const Operand x = input(randn({1, 1, 16}));
    const Operand position = weight(zeros({1}, kLong));
    Operand caches[2];
    for (Operand& cache : caches) {
      cache =
          call("aten::index_copy_", {weight(zeros({1, 2, 9, 8})), literal(2), position, heads(x)});
    }
    const Operand mask = call("aten::le.Tensor", {call("aten::arange", {literal(9)}), position});
    const Operand attended =
        call("aten::scaled_dot_product_attention", {heads(x), caches[0], caches[1], mask});
    call("aten::add_.Tensor", {position, literal(1)});
    return finish({waves(attended)});
  }
};

TEST_F(CudaModel, AConvolutionalNetworkIsPackedAndReplayed) {
  const auto block = [&](const Operand& x) {
    const Tensor kernel = randn({8, example(x).size(1), 3, 3}).mul(0.2);
    const Operand image = call("aten::conv2d", {x, weight(kernel), {}, ints({1}), ints({1})});
    return call("aten::batch_norm", {image, weight(randn({8})), weight(randn({8})),
                                     weight(randn({8})), weight(rand({8}).add(1)), literal(false),
                                     literal(0.1), literal(1e-5), literal(false)});
  };
  const Operand first = call("aten::relu", {block(input(randn({1, 3, 6, 6})))});
  const Operand second = call("aten::relu_", {add(block(first), first)});
  const Operand pooled = call("aten::max_pool2d", {second, ints({3}), ints({2}), ints({1})});
  const Operand means = call("aten::adaptive_avg_pool2d", {pooled, ints({1, 1})});
  const ExportedProgram program =
      finish({linear(call("aten::flatten.using_ints", {means, literal(1)}), 5)});
  const Executable model(program, {.device = kCUDA});
  EXPECT_TRUE(runs_like_cpu(program, model));
  EXPECT_EQ(WatchedRecorder::recordings, 1);
  EXPECT_EQ(WatchedRecorder::replays, 2);
  EXPECT_TRUE(
      steps_of(program, model)
          .starts_with(
              "rush._packed_convolution.default rush._packed_convolution.default aten.max_pool2d"))
      << steps_of(program, model);
}

TEST_F(CudaModel, ATransformerWithTiedWeightsMatches) {
  const Operand table = weight(randn({11, 16}));
  const Operand words = call("aten::embedding", {table, input(arange(6).view({1, 6}))});
  const Operand places =
      call("aten::embedding", {weight(randn({6, 16})), call("aten::arange", {literal(6)})});
  const ExportedProgram program =
      finish({call("aten::linear", {transformer_block(add(words, places)), table}), literal(3)});
  const Executable model(program, unfused());
  EXPECT_TRUE(runs_like_cpu(program, model));
  EXPECT_EQ(WatchedRecorder::replays, 2);

  const Tensors wrong = moved({arange(6).add(6).view({1, 6})}, kCUDA);
  EXPECT_TRUE(fails_with<IndexError>({"11"}, [&] { model.run(wrong); }));
  EXPECT_TRUE(runs_like_cpu(program, model, 1));
  EXPECT_TRUE(
      fails_with<ValueError>({"cuda:0", "Move it"}, [&] { model.run(program.example_inputs); }));
}

TEST_F(CudaModel, AHalfPrecisionMultipliesInThatType) {
  const ExportedProgram program = finish({transformer_block(input(randn({1, 5, 16})))});
  const Tensor exact(Executable(program).run(program.example_inputs)[0]);
  for (const auto& [precision, rounding] :
       {std::pair(Precision::BFloat16, 0x1p-8), std::pair(Precision::Float16, 0x1p-11)}) {
    LoadOptions options = unfused();
    options.precision = precision;
    const Executable model(program, options);
    const Tensor result(model.run(moved(program.example_inputs, kCUDA))[0]);
    const double error = result.cpu().sub(exact).norm().div(exact.norm()).item<double>();
    // Four layers in a row each round their input, their weight and their result.
    EXPECT_LT(error, 12 * rounding);
    EXPECT_GT(error, rounding / 8);
  }
}

TEST_F(CudaModel, EachSessionsCacheGetsItsOwnRecording) {
  const ExportedProgram program = decoder();
  const Executable reference(program);
  const Executable model(program, unfused());
  EXPECT_NE(steps_of(program, model).find("_attend_between"), std::string::npos);
  Stack expected[2] = {reference.fresh_state(), reference.fresh_state()};
  Stack actual[2] = {model.fresh_state(), model.fresh_state()};
  for (int step = 0; step < 12; ++step) {
    if (step == 8) {
      reference.reset(expected[0]);
      model.reset(actual[0]);
    }
    const Tensors token = fresh_inputs(program);
    EXPECT_TRUE(all_match(model.run(moved(token, kCUDA), actual[step % 2]),
                          reference.run(token, expected[step % 2])))
        << step;
  }
  EXPECT_EQ(WatchedRecorder::recordings, 2);
  EXPECT_EQ(WatchedRecorder::replays, 8);
}

TEST_F(CudaModel, ARandomStepRunsBetweenTwoRecordings) {
  const Operand x = waves(input(randn({40})));
  const Operand noise = call("aten::rand_like", {x});
  const ExportedProgram program = finish({noise, waves(add(noise, x)), x});
  const Executable model(program, unfused());
  const Tensors inputs = moved(program.example_inputs, kCUDA);
  Tensor before = zeros({40});
  for (int run = 0; run < 4; ++run) {
    const Tensors results = moved(model.run(inputs), kCPU);
    EXPECT_FALSE(before.equal(Tensor(results[0])));
    before = Tensor(results[0]);
    Tensor expected = before.add(Tensor(results[2]));
    for (int i = 0; i < 4; ++i) expected = expected.sin().add(i);
    EXPECT_TRUE(matches(results[1], expected));
  }
  EXPECT_EQ(WatchedRecorder::recordings, 2);
  EXPECT_EQ(WatchedRecorder::replays, 4);
}

TEST_F(CudaModel, ACaptureThatBreaksIsTakenInSmallerPieces) {
  const std::unique_ptr<WorkRecorder> recorder = WatchedRecorder::make_real();
  EXPECT_EQ(recorder->record([] { cudaStreamSynchronize(cuda_backend::current_stream()); }),
            nullptr);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_NE(recorder->record([] {}), nullptr);

  const ExportedProgram program = finish({waves(input(randn({40})))});
  // Of 8 steps, 4, 2 and 1 are tried in vain. The other 7 then make one recording.
  WatchedRecorder::to_spoil = 4;
  EXPECT_TRUE(runs_like_cpu(program, Executable(program, unfused())));
  EXPECT_EQ(WatchedRecorder::recordings, 1);
}

TEST_F(CudaModel, ARecordingServesOnlyItsMathModes) {
  const ExportedProgram program = finish({waves(input(randn({40})))});
  const Executable model(program, unfused());
  EXPECT_TRUE(runs_like_cpu(program, model, 3));
  globalContext().setAllowTF32CuBLAS(true);
  EXPECT_TRUE(runs_like_cpu(program, model, 2));
  globalContext().setAllowTF32CuBLAS(false);
  EXPECT_EQ(WatchedRecorder::recordings, 2);
  EXPECT_EQ(WatchedRecorder::replays, 1);
}

TEST_F(CudaModel, NothingIsReplayedInAGreenContextOrWithoutThePass) {
  const ExportedProgram program = finish({waves(input(randn({40})))});
  LoadOptions options = unfused();
  {
    const cuda::GreenContext context(8);
    const cuda::CUDAStreamGuard confined(context.stream());
    EXPECT_TRUE(runs_like_cpu(program, Executable(program, options)));
  }
  options.disabled_passes.emplace_back("replay_steps");
  EXPECT_TRUE(runs_like_cpu(program, Executable(program, options)));
  EXPECT_EQ(WatchedRecorder::recordings, 0);
}

TEST_F(CudaModel, SizesMayComeFromData) {
  const Operand x = waves(input(randn({30})));
  const Operand chosen =
      call("aten::masked_select", {x, call("aten::gt.Scalar", {x, literal(3.3)})});
  const ExportedProgram program = finish({call("aten::sum", {waves(chosen)})});
  EXPECT_TRUE(runs_like_cpu(program, Executable(program, unfused())));
  EXPECT_GE(WatchedRecorder::replays, 2);
}

TEST_F(CudaModel, ThreadsShareAModelOnAnyStreamsOfTheLastDevice) {
  const ExportedProgram program = finish({waves(linear(input(randn({3, 16})), 16))});
  LoadOptions options = unfused();
  options.device = Device(kCUDA, static_cast<DeviceIndex>(cuda::device_count() - 1));
  const Executable model(program, options);
  std::vector<std::jthread> threads;
  for (int i = 0; i < 3; ++i) {
    threads.emplace_back([&, i] {
      if (i > 0) cuda::setCurrentCUDAStream(cuda::getStreamFromPool(false, options.device.index()));
      EXPECT_TRUE(runs_like_cpu(program, model, 12));
      cuda::synchronize(options.device.index());
    });
  }
  threads.clear();
  EXPECT_GT(WatchedRecorder::replays, 0);
}

TEST_F(CudaModel, PointwiseStepsBecomeOneKernelAtAnyAlignment) {
  const Operand x = input(randn({3, 5, 8}));
  const Operand gaps =
      call("aten::narrow", {input(randn({3, 5, 11})), literal(2), literal(0), literal(8)});
  const Operand scaled = add(mul(x, weight(randn({8}))), weight(randn({3, 1, 1})));
  const Operand bent = call("aten::gelu", {mul(scaled, call("aten::tanh", {gaps}))});
  const Operand is_large = call("aten::gt.Scalar", {bent, literal(0.25)});
  const Operand square = call("aten::pow.Tensor_Scalar", {x, literal(2)});
  const ExportedProgram program =
      finish({call("aten::where.self", {is_large, square, bent}), is_large, scaled});
  const Executable model(program, {.device = kCUDA});
  EXPECT_EQ(steps_of(program, model), "mul+add+tanh+mul+gelu+gt+pow+where ");
  EXPECT_TRUE(runs_like_cpu(program, model, 2));

  Tensors inputs = moved(program.example_inputs, kCUDA);
  inputs[0] = zeros({121}, kCUDA).narrow(0, 1, 120).view({3, 5, 8}).copy_(Tensor(inputs[0]));
  EXPECT_TRUE(all_match(model.run(inputs), Executable(program).run(program.example_inputs)));
}

TEST_F(CudaModel, AFusedKernelRoundsAndWrapsAsItsStepsDo) {
  const Operand whole = input(arange(-70, 70, kChar).view({20, 7}));
  const Operand wrapped = cast(mul(add(whole, whole), literal(3)), kInt);
  const Operand half =
      mul(add(cast(wrapped, kHalf), input(randn({20, 7}).to(kHalf))), literal(0.1));
  const Operand brain = call("aten::div.Tensor", {cast(half, kBFloat16), literal(3)});
  const Operand wide =
      call("aten::sub.Tensor", {brain, input(randn({20, 14}, kDouble).slice(1, 0, 7))});
  const ExportedProgram program = finish({cast(wide, kBool), wide, brain, half, wrapped});
  const Executable model(program, {.device = kCUDA});
  const std::string steps = steps_of(program, model);
  EXPECT_EQ(std::ranges::count(steps, ' '), 1) << steps;
  const Tensors inputs = moved(program.example_inputs, kCUDA);
  const Tensors fused = moved(model.run(inputs), kCPU);
  const Tensors apart = moved(Executable(program, unfused()).run(inputs), kCPU);
  for (size_t i = 0; i < fused.size(); ++i)
    EXPECT_TRUE(Tensor(fused[i]).equal(Tensor(apart[i]))) << i;
}

TEST_F(CudaModel, AFusedKernelIsReplayedAndMayWriteOverItsInput) {
  Operand x = input(randn({4, 16}));
  for (int layer = 0; layer < 3; ++layer) {
    const Operand hidden = call("aten::softmax.int", {x, literal(-1)});
    x = mul(call("aten::sigmoid", {mul(hidden, literal(layer + 2))}), hidden);
  }
  const ExportedProgram program = finish({x});
  EXPECT_TRUE(runs_like_cpu(program, Executable(program, {.device = kCUDA})));
  EXPECT_EQ(WatchedRecorder::replays, 2);
}

TEST_F(CudaModel, AStepThatCanFailIsNotFused) {
  const Operand x = input(arange(1, 5));
  const ExportedProgram program =
      finish({call("aten::remainder.Tensor", {input(arange(4)), add(x, literal(1))})});
  const Executable model(program, {.device = kCUDA});
  const Tensors with_zero = moved({arange(-1, 3), arange(4)}, kCUDA);
  EXPECT_TRUE(fails_with<Error>({"ZeroDivisionError"}, [&] { model.run(with_zero); }));
}

}  // namespace
}  // namespace rush
