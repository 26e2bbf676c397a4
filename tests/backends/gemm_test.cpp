#include "backends/cpu/gemm/gemm.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "backends/cpu/gemm/cached_product.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/partition.h"
#include "product_support.h"

namespace rush::cpu::testing {
namespace {

enum class Order { Rows, Columns, Scattered, OneRow };

struct Operand {
  Order order = Order::Rows;
  int64_t gap = 0;
};

template <class T>
struct OwnedBatch {
  OwnedBatch(int64_t count, int64_t rows, int64_t columns, Operand operand, uint64_t seed) {
    Matrix<T>& matrix = view.first;
    matrix = {nullptr, rows, columns, columns + operand.gap};
    if (operand.order == Order::Columns) matrix = {nullptr, rows, columns, 1, rows + operand.gap};
    if (operand.order == Order::Scattered) matrix = {nullptr, rows, columns, 2 * columns + 1, 2};
    if (operand.order == Order::OneRow) matrix.row_stride = 0;
    if (rows > 0 && columns > 0) {
      view.stride = (rows - 1) * matrix.row_stride + (columns - 1) * matrix.column_stride + 1;
    }
    values = noise<T>(std::max<int64_t>(count * view.stride, 1), seed);
    matrix.data = values.data();
  }
  Batch<const T> read_only() const { return {view.first, view.stride}; }

  std::vector<T> values;
  Batch<T> view;
};

template <class T>
struct Case {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  int64_t count = 1;
  Operand left = {};
  Operand right = {};
  Operand addend = {};
  bool is_packed = false;
  bool has_addend = false;
  bool has_bias = false;
  Finish<T> finish = {};
};

// Also finds writes into the gaps between the rows of the result.
template <class T>
int64_t first_wrong_element(const Case<T>& c) {
  const OwnedBatch<T> left(c.count, c.rows, c.depth, c.left, 1);
  const OwnedBatch<T> right(c.count, c.depth, c.columns, c.right, 2);
  const OwnedBatch<T> addend(c.count, c.rows, c.columns, c.addend, 3);
  OwnedBatch<T> out(c.count, c.rows, c.columns, {.gap = c.columns > 1 ? 3 : 0}, 4);
  std::fill(out.values.begin(), out.values.end(), kGuard);
  const std::vector<T> bias = noise<T>(c.columns, 5);

  Gemm<T> gemm{c.count, left.read_only(), right.read_only(), c.is_packed, out.view, {}, c.finish};
  if (c.has_addend) gemm.addend = addend.read_only();
  if (c.has_bias) gemm.finish.bias = bias.data();
  const int64_t size = packed_size<T>(c.depth, c.columns);
  std::vector<T> packed(c.is_packed ? c.count * size : 0);
  if (c.is_packed) {
    for (int64_t i = 0; i < c.count; ++i) pack_in_parallel(gemm.right[i], packed.data() + i * size);
    gemm.right = {{packed.data(), c.depth, c.columns}, size};
  }
  run_gemm(gemm);

  std::vector<double> expected(out.values.size(), kGuard);
  for (int64_t item = 0; item < c.count; ++item) {
    const Matrix<T> a = left.view[item];
    const Matrix<T> b = right.view[item];
    for (int64_t i = 0; i < c.rows; ++i) {
      for (int64_t j = 0; j < c.columns; ++j) {
        double sum = 0;
        for (int64_t k = 0; k < c.depth; ++k) sum += double{*a.at(i, k)} * *b.at(k, j);
        sum *= c.finish.scale;
        if (c.has_bias) sum += bias[j];
        if (c.has_addend) sum += double{c.finish.addend_scale} * *addend.view[item].at(i, j);
        expected[out.view[item].at(i, j) - out.values.data()] = activate(sum, c.finish);
      }
    }
  }
  return first_difference(out.values, expected, tolerance<T>(c.depth));
}

template <class T>
void check_every_tile_shape() {
  const MicroKernels<T>& kernels = micro_kernels<T>();
  const int64_t chunk = kernels.steps_per_prefetch;
  for (int64_t rows = 1; rows <= kTileRows + 1; ++rows) {
    for (int64_t edge = kernels.lanes; edge <= kernels.panel_width; edge += kernels.lanes) {
      for (const int64_t columns : {edge - 1, edge, edge + 1}) {
        for (const int64_t depth : {int64_t{0}, int64_t{1}, chunk - 1, chunk, 2 * chunk + 1}) {
          const Case<T> c{.rows = rows,
                          .columns = columns,
                          .depth = depth,
                          .is_packed = depth % 2 == 0,
                          .has_addend = true,
                          .has_bias = true,
                          .finish = {.activation = Activation::Relu}};
          ASSERT_EQ(first_wrong_element(c), -1) << rows << " x " << columns << " x " << depth;
        }
      }
    }
  }
}

TEST(MicroKernels, AreRightBelowAtAndAboveTheirTileSize) {
  check_every_tile_shape<float>();
  check_every_tile_shape<double>();
}

template <class T>
Case<T> draw_case() {
  const auto draw_size = [] { return draw(1, draw_flag() ? 9 : draw_flag() ? 40 : 140); };
  const auto draw_operand = [] {
    return Operand{static_cast<Order>(draw(0, draw_flag() ? 1 : 3)), draw(0, 2)};
  };
  Case<T> c{draw_size(),    draw_size(),    draw_size() - 1, draw(1, 3),
            draw_operand(), draw_operand(), draw_operand()};
  c.has_addend = draw_flag();
  if (draw_flag()) {
    c.is_packed = draw_flag();
    c.has_bias = draw_flag();
    c.finish = draw_activation<T>();
  }
  c.finish.scale = draw_flag() ? 1 : -0.5;
  c.finish.addend_scale = draw_flag() ? 1 : 0.75;
  return c;
}

RC_GTEST_PROP(Gemm, MatchesThePlainSumInFloat, ()) {
  RC_ASSERT(first_wrong_element(draw_case<float>()) == -1);
}
RC_GTEST_PROP(Gemm, MatchesThePlainSumInDouble, ()) {
  RC_ASSERT(first_wrong_element(draw_case<double>()) == -1);
}

TEST(Gemm, IsRightWhenItNeedsSeveralBlocks) {
  const Case<float> shapes[] = {
      {.rows = 14, .columns = 70, .depth = 1601},
      {.rows = 13, .columns = 700, .depth = 520},
      {.rows = 1100, .columns = 17, .depth = 40, .left = {Order::Columns}},
      {.rows = 103, .columns = 1050, .depth = 165, .left = {Order::Columns, 1}},
      {.rows = 290, .columns = 200, .depth = 700, .right = {Order::Columns}},
      {.rows = 50, .columns = 1100, .depth = 48, .left = {.gap = 2000}},
      {.rows = 3, .columns = 300, .depth = 100},
      {.rows = 3, .columns = 9, .depth = 5000, .right = {Order::Columns}},
      {.rows = 300, .columns = 1, .depth = 100, .left = {Order::Columns}},
  };
  for (Case<float> c : shapes) {
    c.has_addend = true;
    EXPECT_EQ(first_wrong_element(c), -1) << c.rows << " x " << c.columns;
    c.is_packed = c.has_bias = true;
    c.finish.activation = Activation::Gelu;
    EXPECT_EQ(first_wrong_element(c), -1) << c.rows << " x " << c.columns << ", packed";
  }
}

TEST(Gemm, GivesTheSameBitsOnAnyNumberOfThreads) {
  const OwnedBatch<float> left(1, 100, 900, {}, 1);
  const OwnedBatch<float> right(1, 900, 300, {}, 2);
  std::vector<float> packed(packed_size<float>(900, 300));
  pack<float>(right.view.first, packed.data());
  for (const bool is_packed : {false, true}) {
    const auto result_on = [&](int threads) {
      const ThreadLimit limit(threads);
      const OwnedBatch<float> out(1, 100, 300, {}, 3);
      Gemm<float> gemm{1, left.read_only(), right.read_only(), is_packed, out.view};
      if (is_packed) gemm.right.first.data = packed.data();
      run_gemm(gemm);
      return out.values;
    };
    EXPECT_TRUE(result_on(1) == result_on(2));
    EXPECT_TRUE(result_on(1) == result_on(6));
  }
}

TEST(Gemm, PassesNanThroughReluAndClamp) {
  const float nan = NAN;
  for (const Activation activation : {Activation::Relu, Activation::Clamp}) {
    for (const int64_t columns : {16, 17}) {
      const std::vector<float> right(columns, 1);
      std::vector<float> out(columns);
      Gemm<float> gemm;
      gemm.left.first = {&nan, 1, 1, 1};
      gemm.right.first = {right.data(), 1, columns, columns};
      gemm.out.first = {out.data(), 1, columns, columns};
      gemm.finish = {.activation = activation, .alpha = 0, .beta = 6};
      run_gemm(gemm);
      EXPECT_EQ(first_difference(out, std::vector<double>(columns, nan), 0), -1);
    }
  }
}

RC_GTEST_PROP(CachedProduct, UsesTheTopLeftOfAPackedMatrix, ()) {
  const int64_t rows = draw(1, 14);
  const OwnedBatch<float> right(1, draw(1, 40), draw(1, 140), {Order::Columns}, 1);
  const Matrix<float>& whole = right.view.first;
  const int64_t depth = draw(1, whole.rows);
  const int64_t columns = draw(1, whole.columns);
  const OwnedBatch<float> left(1, rows, depth, {}, 2);
  OwnedBatch<float> out(1, rows, columns, {}, 3);
  std::vector<double> expected(out.values.begin(), out.values.end());
  for (int64_t i = 0; i < rows * columns; ++i) {
    for (int64_t k = 0; k < depth; ++k) {
      expected[i] += 0.5 * *left.view.first.at(i / columns, k) * *whole.at(k, i % columns);
    }
  }
  std::vector<float> buffer(packed_size<float>(whole.rows, whole.columns));
  multiply_packed(left.view.first, pack_matrix(whole, buffer.data()), out.view.first,
                  {.scale = 0.5, .accumulate = true});
  RC_ASSERT(first_difference(out.values, expected, tolerance<float>(depth)) == -1);
}

RC_GTEST_PROP(Partition, KeepsAnyNumberOfThreadsBusy, ()) {
  const Workload work{draw(1, 5), draw(128, 2000), draw(768, 3000), 768, kTileRows, 64};
  const int64_t threads = draw(1, 64);
  const Partition partition = choose_partition(work, threads);
  RC_ASSERT(partition.threads == threads);
  int64_t covered = 0;
  int64_t tallest = 0;
  for (int64_t i = 0; i < partition.row_shares; ++i) {
    const Interval rows = share_of(work.rows, partition.row_shares, i, work.row_unit);
    RC_ASSERT(rows.first == covered && rows.count > 0);
    covered = rows.end();
    tallest = std::max(tallest, rows.count);
  }
  RC_ASSERT(covered == work.rows);
  const int64_t widest = divide_up(divide_up(work.columns, 64), partition.column_shares) * 64;
  const int64_t slowest = divide_up(work.batch * partition.shares(), threads) * tallest * widest;
  RC_ASSERT(2 * slowest * threads <= 3 * work.batch * work.rows * work.columns);
}

}  // namespace
}  // namespace rush::cpu::testing
