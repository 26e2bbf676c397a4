// Graphs on a Vulkan device: their layouts, their fused steps and their replays.

#include <gtest/gtest.h>

#include <algorithm>

#include <rushlight/rushlight.h>

#include "backends/vulkan/runtime/gpu.h"
#include "dispatch/layouts.h"
#include "runtime/executable.h"
#include "runtime/profiler.h"
#include "support/errors.h"
#include "support/program_builder.h"

namespace rush {
namespace {

using namespace testing;
using Tensors = std::vector<TensorBase>;
using Sites = std::vector<Profiler::Site>;

class VulkanModel : public ::testing::Test, protected ProgramBuilder {
 protected:
  VulkanModel() { manual_seed(0); }

  static Tensors moved(Tensors tensors, Device device) {
    for (TensorBase& tensor : tensors) tensor = Tensor(tensor).to(device);
    return tensors;
  }

  // The first two runs give the steps one by one, and the others replay them.
  static bool runs_like_cpu(const ExportedProgram& program, const Executable& model) {
    const Executable reference(program);
    for (int run = 0; run < 4; ++run) {
      const Tensors inputs = clones_of(program.example_inputs);
      for (const TensorBase& input : inputs) {
        if (input.is_floating_point()) Tensor(input).copy_(randn(input.sizes()));
      }
      const Tensors actual = moved(model.run(moved(inputs, kVulkan)), kCPU);
      if (!std::ranges::equal(actual, reference.run(inputs), matches)) return false;
    }
    return true;
  }

  // It also checks the results.
  static Sites steps_of(const ExportedProgram& program,
                        const LoadOptions& options = {.device = kVulkan}) {
    const Executable model(program, options);
    EXPECT_TRUE(runs_like_cpu(program, model));
    const Tensors inputs = moved(program.example_inputs, kVulkan);
    const Profiler profiler;
    model.run(inputs);
    return profiler.sites();
  }

  static std::vector<std::string> sizes_of(const Sites& sites, std::string_view name) {
    std::vector<std::string> found;
    for (const Profiler::Site& site : sites) {
      if (site.name.find(name) != std::string::npos) found.push_back(site.sizes);
    }
    return found;
  }

  Operand convolved(const Operand& x, int64_t channels, int64_t groups = 1) {
    const Tensor kernel = randn({channels, example(x).size(1) / groups, 3, 3}) * 0.2;
    return call("aten::conv2d", {x, weight(kernel), weight(randn({channels})), ints({1}), ints({1}),
                                 ints({1}), literal(groups)});
  }

  Operand linear(const Operand& x, int64_t features) {
    return call("aten::linear", {x, weight(randn({features, example(x).size(-1)}) * 0.3),
                                 weight(randn({features}))});
  }

  // Its result, mean and rstd.
  std::vector<Operand> group_norm(const Operand& x) {
    const IntArrayRef sizes = example(x).sizes();
    return call_for_all(
        "aten::native_group_norm",
        {x, weight(randn({sizes[1]})), weight(randn({sizes[1]})), literal(sizes[0]),
         literal(sizes[1]), literal(sizes[2] * sizes[3]), literal(2), literal(1e-5)});
  }

  // It takes only a buffer.
  Operand running_sum(const Operand& x, int64_t dim) {
    return call("aten::cumsum", {x, literal(dim)});
  }
};

TEST_F(VulkanModel, AGroupNormNeedsNoConversionWhereEachReaderAcceptsItsLayout) {
  const std::vector<Operand> norm = group_norm(input(randn({2, 6, 5, 7})));
  const Sites steps =
      steps_of(finish({convolved(norm[0], 4), running_sum(norm[1], 1), running_sum(norm[2], 0)}));
  EXPECT_EQ(sizes_of(steps, "native_group_norm"),
            std::vector<std::string>{
                "[2, 6, 5, 7], [6], [6] -> [2, 6, 5, 7] channels-packed, [2, 2], [2, 2]"});
  EXPECT_EQ(sizes_of(steps, "_convert_layout").size(), 0);
}

TEST_F(VulkanModel, TwoReadersThatNeedTheSameOtherLayoutShareOneConversion) {
  const std::vector<Operand> norm = group_norm(input(randn({2, 6, 5, 7})));
  const Sites steps =
      steps_of(finish({running_sum(norm[0], 1), running_sum(norm[0], 3), convolved(norm[0], 4)}));
  EXPECT_EQ(sizes_of(steps, "_convert_layout").size(), 1);
}

TEST_F(VulkanModel, ATensorThatNoTextureHoldsIsABuffer) {
  const int64_t width = vulkan_backend::Gpu::current().adapter().limits.texture_extent + 1;
  const Sites steps =
      steps_of(finish({convolved(group_norm(input(randn({1, 2, 1, width})))[0], 2)}));
  EXPECT_EQ(sizes_of(steps, "native_group_norm").at(0).find("packed"), std::string::npos);
  EXPECT_EQ(sizes_of(steps, "_convert_layout").size(), 0);
}

TEST_F(VulkanModel, ACopyConvertsBetweenAnyTwoLayouts) {
  using enum StorageLayout;
  const Tensor values = randn({2, 5, 3, 6});
  for (const StorageLayout first : {WidthPacked, HeightPacked, ChannelsPacked}) {
    for (const StorageLayout second : {WidthPacked, HeightPacked, ChannelsPacked}) {
      const auto texture = [&](StorageLayout layout) {
        return Tensor(layout_rules(kVulkan)->allocate_texture(values, layout));
      };
      const Tensor there = texture(second).copy_(texture(first).copy_(values.to(kVulkan)));
      EXPECT_TRUE(empty(values.sizes(), kVulkan).copy_(there).cpu().equal(values));
    }
  }
}

TEST_F(VulkanModel, ImagesPassThroughTexturesWhateverTheirChannels) {
  const Operand first = call("aten::relu", {convolved(input(randn({2, 3, 8, 6})), 6)});
  const Operand pooled = call("aten::max_pool2d", {convolved(first, 6, /*groups=*/6), ints({2})});
  const Operand grouped = convolved(convolved(pooled, 8), 6, /*groups=*/2);
  const Operand grown = call("aten::upsample_bilinear2d", {grouped, ints({8, 6}), literal(false)});
  const Operand gated =
      call("aten::mul.Tensor", {grown, call("aten::sigmoid", {convolved(first, 1)})});
  const Operand doubled =
      call("aten::conv_transpose2d.input", {gated, weight(randn({6, 5, 3, 3})), {}, ints({2})});
  const Sites steps = steps_of(finish({call("aten::avg_pool2d", {doubled, ints({3})})}));
  EXPECT_NE(sizes_of(steps, "max_pool2d").at(0).find("channels-packed"), std::string::npos);
  EXPECT_EQ(sizes_of(steps, "_convert_layout").size(), 0);
}

TEST_F(VulkanModel, LargeConvolutionsTakeWinogradsFormAtAnySizeAndPadding) {
  const Operand x = convolved(input(randn({2, 17, 13, 18})), 18);
  const Operand y = call("aten::relu", {call("aten::add.Tensor", {convolved(x, 18), x})});
  const Operand unpadded =
      call("aten::conv2d", {y, weight(randn({16, 18, 3, 3})), {}, ints({1}), ints({0, 2})});
  const std::vector<std::string> steps = sizes_of(steps_of(finish({unpadded})), "convolution");
  ASSERT_EQ(steps.size(), 3);
  EXPECT_NE(steps[2].find(std::to_string(36 * 18 * 16)), std::string::npos) << steps[2];
}

TEST_F(VulkanModel, AResultMayGoOnToAnotherDtypeOrToTheCpu) {
  const Operand x = convolved(input(randn({1, 4, 3, 3})), 4);
  const auto cast = [&](const Operand& from, ScalarType dtype) {
    return call("aten::_to_copy", {from, literal(dtype)});
  };
  const Operand turned = call("aten::mul.Tensor", {x, weight(randn({3}, kComplexFloat))});
  std::vector<Operand> results{call("aten::abs", {turned}), cast(cast(x, kLong), kFloat)};
  if (vulkan::get_device_properties().has_float64) {
    results.push_back(call("aten::add.Tensor", {x, weight(randn({3}, kDouble))}));
  }
  EXPECT_FALSE(steps_of(finish(results), {.device = kVulkan}).empty());
}

TEST_F(VulkanModel, SpecialFunctionsAndFactorisationsRunBetweenTextures) {
  const Operand x = convolved(input(randn({1, 4, 3, 3})), 4);
  const Operand scaled = call("aten::special_i0e", {call("aten::relu", {x})});
  const Operand ratio = call("aten::igamma", {scaled, call("aten::abs", {x})});
  const Operand sizes = call("aten::linalg_svdvals", {convolved(ratio, 4)});
  EXPECT_FALSE(steps_of(finish({sizes}), {.device = kVulkan}).empty());
}

TEST_F(VulkanModel, PointwiseStepsBecomeOneDispatchThatRoundsAsTheyDo) {
  const Operand x = input(randn({3, 5, 8}));
  const Operand scaled = call("aten::mul.Tensor", {x, weight(randn({8}))});
  const Operand half = call("aten::_to_copy", {scaled, literal(kHalf)});
  const Operand bent = call("aten::add.Tensor", {call("aten::relu", {half}), x});
  const Operand is_large = call("aten::gt.Scalar", {bent, literal(0.25)});
  const ExportedProgram program = finish({call("aten::where.self", {is_large, x, bent}), scaled});
  const Executable model(program, {.device = kVulkan});
  EXPECT_TRUE(runs_like_cpu(program, model));
  const Tensors inputs = moved(program.example_inputs, kVulkan);
  const uint64_t before = vulkan::counters().dispatches;
  model.run(inputs);
  EXPECT_EQ(vulkan::counters().dispatches, before + 1);
}

TEST_F(VulkanModel, AWarmRunIsOneSubmissionAndCreatesNothing) {
  const Operand words =
      call("aten::embedding", {weight(randn({11, 16})), input(arange(6).view({1, 6}))});
  const Operand normal = call("aten::layer_norm", {words, ints({16})});
  const auto heads = [&] {
    return call(
        "aten::transpose.int",
        {call("aten::view", {linear(normal, 16), ints({1, 6, 2, 8})}), literal(1), literal(2)});
  };
  const Operand attended = call("aten::scaled_dot_product_attention",
                                {heads(), heads(), heads(), {}, literal(0.0), literal(true)});
  const Operand pooled =
      call("aten::max_pool2d", {group_norm(convolved(attended, 4))[0], ints({2})});
  const ExportedProgram program = finish({linear(call("aten::gelu", {linear(pooled, 7)}), 5)});
  const Executable model(program, {.device = kVulkan});
  EXPECT_TRUE(runs_like_cpu(program, model));

  const Tensors inputs = moved(program.example_inputs, kVulkan);
  vulkan::synchronize();
  const vulkan::Counters before = vulkan::counters();
  model.run(inputs);
  const vulkan::Counters after = vulkan::counters();
  EXPECT_EQ(after.submissions, before.submissions + 1);
  EXPECT_EQ(after.pipelines, before.pipelines);
  EXPECT_EQ(after.memory_allocations, before.memory_allocations);

  const Tensors wrong = moved({arange(6, 12).view({1, 6})}, kVulkan);
  EXPECT_TRUE(fails_with<IndexError>({"11"}, [&] { model.run(wrong); }));
  EXPECT_TRUE(runs_like_cpu(program, model));
}

TEST_F(VulkanModel, EachReplayDrawsNewNumbers) {
  Operand x = call("aten::rand_like", {input(zeros({40}))});
  for (int i = 0; i < 4; ++i) x = running_sum(x, 0);
  const ExportedProgram program = finish({x});
  const Executable model(program, {.device = kVulkan});
  Tensor before = zeros({40});
  for (int run = 0; run < 4; ++run) {
    const Tensor drawn = Tensor(model.run(moved(program.example_inputs, kVulkan))[0]).cpu();
    EXPECT_FALSE(std::exchange(before, drawn).equal(drawn));
  }
}

TEST_F(VulkanModel, AFilterOfFrequenciesNeedsNoStepOnTheCpu) {
  const Operand spectrum = call("aten::fft_rfft", {linear(input(randn({3, 4})), 12)});
  const Operand filtered = call("aten::mul.Tensor", {spectrum, weight(randn({7}, kComplexFloat))});
  const Operand signal = call("aten::fft_irfft", {call("aten::exp", {filtered})});
  EXPECT_FALSE(steps_of(finish({linear(signal, 2)}), {.device = kVulkan}).empty());
}

TEST_F(VulkanModel, ComplexTensorsAreCastAndCopiedOnTheDevice) {
  const Operand spectrum = call("aten::fft_fftn", {input(randn({3, 4}))});
  const Operand mirrored = call("aten::conj_physical", {spectrum});
  const Operand parts = call("aten::view_as_real", {mirrored});
  EXPECT_FALSE(steps_of(finish({parts}), {.device = kVulkan}).empty());
}

TEST_F(VulkanModel, AStepWithNoKernelRunsOnTheCpuOnlyIfThatIsAllowed) {
  const Operand spectrum = call("aten::linalg_eigvals", {linear(input(randn({4, 4})), 4)});
  const ExportedProgram program = finish({linear(call("aten::abs", {spectrum}), 2)});
  EXPECT_TRUE(fails_with<NotImplementedError>({"eigvals", "allow_cpu_fallback"}, [&] {
    Executable(program, {.device = kVulkan}).run(moved(program.example_inputs, kVulkan));
  }));
  LoadOptions options{.device = kVulkan};
  options.allow_cpu_fallback = true;
  for (const Profiler::Site& step : steps_of(program, options)) {
    EXPECT_EQ(step.falls_back, step.name.find("eigvals") != std::string::npos) << step.name;
  }
}

}  // namespace
}  // namespace rush
