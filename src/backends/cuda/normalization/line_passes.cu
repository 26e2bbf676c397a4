#include "backends/cuda/normalization/line_passes.h"

#include "backends/cuda/device/items.cuh"
#include "backends/cuda/reduction/reduce.cuh"

namespace rush::cuda_backend {
namespace {

// Not inlined: each use would bring a branch for every dtype, and none is in an inner loop.
__attribute__((noinline)) __device__ double read_number(Elements array, int64_t index,
                                                        double absent = 0) {
  return read_element(array, index, absent);
}

__attribute__((noinline)) __device__ void write_number(Elements array, int64_t index,
                                                       double value) {
  write_element(array, index, value);
}

template <class Real>
__device__ Real inverse_deviation(const Statistics& statistics, double spread) {
  if (statistics.kind == SpreadKind::InverseDeviation) return static_cast<Real>(spread);
  if (statistics.kind == SpreadKind::Norm) return 1 / static_cast<Real>(spread);
  return rsqrt(static_cast<Real>(spread + statistics.eps));
}

// (input - centre) * scale + shift + grad * gain.
template <class Real>
struct Formula {
  Real centre;
  Real scale;
  Real shift;
  Real gain;
};

template <class Real>
__device__ Formula<Real> formula_of(const Normalization& call, int64_t number) {
  const Statistics& statistics = call.statistics;
  const int64_t group = number / statistics.group_size;
  const int64_t channel = number % call.parameters.count;
  const double mean = read_number(statistics.means, group);
  const double spread = read_number(statistics.spreads, group);
  const Real inverse = inverse_deviation<Real>(statistics, spread);
  if (blockIdx.y == 0 && number == group * statistics.group_size) {
    write_number(call.saved.means, group, mean);
    write_number(call.saved.variances, group, spread);
    write_number(call.saved.inverse_deviations, group, inverse);
  }
  const auto centre = static_cast<Real>(mean);
  const Real scale = inverse * static_cast<Real>(read_number(call.parameters.weights, channel, 1));
  // The shift makes up for what rounding took from the centre.
  const Real rest = centre == mean ? 0 : static_cast<Real>(centre - mean) * scale;
  return {centre, scale, static_cast<Real>(read_number(call.parameters.biases, channel)) + rest, 0};
}

template <class Real>
__device__ Formula<Real> formula_of(const Differentiation& call, int64_t number) {
  const int64_t group = number / call.statistics.group_size;
  const auto read = [&](const Elements& array) {
    return static_cast<Real>(read_number(array, group));
  };
  const Real inverse = inverse_deviation<Real>(call.statistics, read(call.statistics.spreads));
  const Real gain = inverse * static_cast<Real>(read_number(call.parameters.weights,
                                                            number % call.parameters.count, 1));
  const Real share = (call.sums_are_weighted ? inverse : gain) / static_cast<Real>(call.divisor);
  return {read(call.statistics.means), -read(call.sums.products) * inverse * share,
          -read(call.sums.gradients) * share, gain};
}

// A block first works out the formulas of its lines, which saves a launch.
template <class Real, class Call>
__global__ void __launch_bounds__(kBlockThreads)
    transform_lines(const __grid_constant__ Sweep sweep, const Call call) {
  auto* const of_block = dynamic_shared<Formula<Real>>();
  const Sweeper sweeper(sweep);
  sweeper.share_out_lines([&](int line_in_block, int64_t line) {
    of_block[line_in_block] = formula_of<Real>(call, sweep.lines(line)[1]);
  });
  __syncthreads();
  if (!sweeper.has_line()) return;

  Formula<Real> formulas[kLoadWidth<Real>];
#pragma unroll
  for (int i = 0; i < kLoadWidth<Real>; ++i) formulas[i] = of_block[sweeper.line_in_block(i)];
  sweeper.for_each_batch(sweep.lines(sweeper.line())[0], [&](const Batch& batch) {
    auto x = batch.load<Real>(call.input);
    batch.for_each<Real>([&](int i, int item) {
      const Formula<Real>& formula = formulas[item];
      x[i][item] = (x[i][item] - formula.centre) * formula.scale + formula.shift;
    });
    if constexpr (std::is_same_v<Call, Differentiation>) {
      const auto g = batch.load<Real>(call.grad);
      batch.for_each<Real>(
          [&](int i, int item) { x[i][item] += g[i][item] * formulas[item].gain; });
    }
    batch.store(x, call.result);
  });
}

template <class Real, class Call>
void run_transform(Sweep sweep, const Call& call) {
  sweep.split_lines(/*least_batches=*/1);
  launch(transform_lines<Real, Call>,
         sweep.geometry(sweep.lines_per_block() * sizeof(Formula<Real>)), sweep, call);
}

struct GradientSummer : GradientSumming {
  using Value = float;
  struct Running {
    float centre;
    float gradients;
    float products;
  };
  struct State {
    double gradients;
    double products;
  };

  __device__ Running start(int64_t number, int) const {
    if (by_position) return {};
    return {static_cast<float>(read_number(statistics.means, number / statistics.group_size))};
  }
  __device__ __forceinline__ void take(Running* running, const Batch& batch) const {
    auto x = batch.load<float>(input);
    if (by_position) normalize_by_position(x, batch);
    const auto g = batch.load<float>(grad);
    batch.for_each<float>([&](int i, int item) {
      running[item].gradients += g[i][item];
      running[item].products += g[i][item] * (x[i][item] - running[item].centre);
    });
  }
  __device__ State state_of(Running running) const { return {running.gradients, running.products}; }
  __device__ State merge(State a, State b) const {
    return {a.gradients + b.gradients, a.products + b.products};
  }
  __device__ void finish(State total, int64_t number) const {
    if (!by_position) {
      total.products *= inverse_deviation<float>(
          statistics, read_number(statistics.spreads, number / statistics.group_size));
    }
    write_number(sums.gradients, number, total.gradients);
    write_number(sums.products, number, total.products);
  }

  __device__ __forceinline__ void normalize_by_position(BatchValues<float>& x,
                                                        const Batch& batch) const {
    BatchValues<float> means = {};
    if (statistics.means.data != nullptr) means = batch.load_by_position<float>(statistics.means);
    const auto inverses = batch.load_by_position<float>(statistics.spreads);
    batch.for_each<float>(
        [&](int i, int item) { x[i][item] = (x[i][item] - means[i][0]) * inverses[i][0]; });
  }
};

// The first tasks are the groups of all samples, and the rest the channels.
__global__ void add_up_groups(const GroupSumming call, int64_t groups) {
  const int64_t channels = call.parameters.count;
  for (const int64_t task : ThreadItems(groups + channels)) {
    const bool is_group = task < groups;
    const int64_t index = is_group ? task : task - groups;
    double gradients = 0;
    double products = 0;
#pragma unroll 1
    for (int64_t i = 0; i < (is_group ? call.group_size : call.batch); ++i) {
      const int64_t line = is_group ? index * call.group_size + i : i * channels + index;
      const double weight = is_group ? read_number(call.parameters.weights, line % channels, 1) : 1;
      gradients += read_number(call.of_lines.gradients, line) * weight;
      products += read_number(call.of_lines.products, line) * weight;
    }
    const GradientSums sums = is_group ? call.of_groups : call.of_channels;
    write_number(sums.gradients, index, gradients);
    write_number(sums.products, index, products);
  }
}

}  // namespace

void normalize_lines(const LineLayout& layout, const Normalization& call) {
  if (call.input.dtype == kDouble) return run_transform<double>(sweep_for<double>(layout), call);
  run_transform<float>(sweep_for<float>(layout, call.input, call.result), call);
}

void sum_gradients(const LineLayout& layout, const GradientSumming& call) {
  Sweep sweep = sweep_for<float>(layout, call.grad, call.input);
  // The items of a load must share their statistics.
  if (call.by_position && sweep.position_pack > 1) sweep = Sweep(layout, {});
  run_reduction(sweep, GradientSummer{call});
}

void sum_groups(const GroupSumming& call) {
  const int64_t groups = call.batch * call.parameters.count / call.group_size;
  launch(add_up_groups, grid_stride_geometry(groups + call.parameters.count, kWarpSize), call,
         groups);
}

void differentiate_lines(const LineLayout& layout, const Differentiation& call) {
  run_transform<float>(sweep_for<float>(layout, call.grad, call.input, call.result), call);
}

}  // namespace rush::cuda_backend
