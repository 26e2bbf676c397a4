#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include <rushlight/ops/linalg_vector_norm.h>
#include <rushlight/ops/ones.h>
#include <rushlight/tensor_operators.h>

#include "backends/strided_support.h"
#include "core/thread_pool.h"

namespace rush::testing {
namespace {

using Values = std::vector<double>;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

DimVector pick_dims(int64_t rank) {
  DimVector dims;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (pick(0, 1) == 1 || (dims.empty() && dim == rank - 1)) dims.push_back(dim);
  }
  return dims;
}

// For each output of a reduction over `dims`, its elements in order.
std::vector<Values> groups_of(const Tensor& x, IntArrayRef dims) {
  if (x.dim() == 0) return {values_of(x)};
  DimVector kept(x.sizes());
  for (const int64_t dim : dims) kept[dim] = 1;
  DimVector strides = contiguous_strides(kept);
  for (const int64_t dim : dims) strides[dim] = 0;
  std::vector<Values> groups(checked_numel(kept));
  const Values values = values_of(x);
  size_t next = 0;
  for (const int64_t group : offsets_of(x.sizes(), strides))
    groups[group].push_back(values[next++]);
  return groups;
}

Values each_of(const std::vector<Values>& groups, FunctionRef<double(const Values&)> reduce) {
  Values results;
  for (const Values& group : groups) results.push_back(reduce(group));
  return results;
}

double total_of(const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

// Perhaps with repeated elements, as `expand` gives.
Tensor pick_input(ScalarType dtype) {
  const DimVector sizes = pick_sizes();
  return pick(0, 3) == 0 ? pick_operand(sizes, dtype).expand(sizes) : pick_tensor(sizes, dtype);
}

int64_t pick_dim(const Tensor& x) { return pick(0, std::max<int64_t>(x.dim() - 1, 0)); }

TEST(Reduction, SumsAndTruthsAgreeWithIndexing) {
  EXPECT_TRUE(rc::check([] {
    const Tensor x = pick_input(pick_dtype());
    const DimVector dims = pick_dims(x.dim());
    const std::vector<Values> groups = groups_of(x, dims);
    const Tensor sums = x.sum(dims, /*keepdim=*/pick(0, 1) == 1);
    const auto sum = [&](const Values& group) { return stored_as(sums.dtype(), total_of(group)); };
    const auto any = [](const Values& group) -> double { return total_of(group) != 0; };
    const auto all = [](const Values& group) -> double {
      return std::count(group.begin(), group.end(), 0) == 0;
    };
    RC_ASSERT(first_difference(values_of(sums), each_of(groups, sum)) == -1);
    RC_ASSERT(first_difference(values_of(x.any(dims)), each_of(groups, any)) == -1);
    RC_ASSERT(first_difference(values_of(x.all(dims)), each_of(groups, all)) == -1);
  }));
}

TEST(Reduction, ExtremesAndTheirFirstIndicesAgreeWithIndexing) {
  EXPECT_TRUE(rc::check([] {
    const Tensor x = pick_input(pick_dtype());
    RC_PRE(x.numel() > 0);
    const DimVector dims = pick_dims(x.dim());
    const auto smallest = [](const Values& group) {
      return *std::min_element(group.begin(), group.end());
    };
    RC_ASSERT(first_difference(values_of(x.amin(dims)), each_of(groups_of(x, dims), smallest)) ==
              -1);

    const int64_t dim = pick_dim(x);
    const auto [values, indices] = x.max(dim);
    const auto index = [](const Values& line) {
      return static_cast<double>(std::max_element(line.begin(), line.end()) - line.begin());
    };
    RC_ASSERT(first_difference(values_of(indices), each_of(groups_of(x, dim), index)) == -1);
    RC_ASSERT(first_difference(values_of(values), values_of(x.amax(dim))) == -1);
  }));
}

TEST(Reduction, VarianceAndNormAgreeWithIndexing) {
  EXPECT_TRUE(rc::check([] {
    const Tensor x = pick_input(pick_among({kFloat, kDouble}));
    RC_PRE(x.numel() > 0);
    const DimVector dims = pick_dims(x.dim());
    const Values variances = values_of(x.var(dims, /*unbiased=*/false));
    const Values norms = values_of(linalg_vector_norm(x, 2, dims));
    size_t next = 0;
    double worst = 0;
    for (const Values& group : groups_of(x, dims)) {
      const auto count = static_cast<double>(group.size());
      const double mean = total_of(group) / count;
      const double squares = std::inner_product(group.begin(), group.end(), group.begin(), 0.0);
      // A sum, so that a NaN is kept.
      const double error = std::abs(variances[next] - (squares / count - mean * mean)) / 16 +
                           std::abs(norms[next] - std::sqrt(squares)) / (1 + std::sqrt(squares));
      if (!(error <= worst) && !std::isnan(worst)) worst = error;
      ++next;
    }
    RC_ASSERT(worst < 0x1p-23);
  }));
}

TEST(Reduction, FindsAnExtremeOrNaNAtEveryPlaceAroundTheVectorWidth) {
  for (const int64_t count : {1, 3, 4, 5, 15, 16, 17, 63, 64, 65, 70, 9000}) {
    for (int64_t place = count - 1; place >= 0; place -= 1 + count / 100 * 17) {
      for (const double special : {-2.0, kNaN}) {
        Values values(count, -1);
        values[place] = special;
        const Tensor x = tensor_of(values, kFloat);
        ASSERT_EQ(first_difference(values_of(x.min()), {special}), -1);
        ASSERT_EQ(first_difference(values_of(x.prod().abs()), {-special}), -1);
        ASSERT_EQ(x.argmin().item().toLong(), place);
      }
    }
  }
}

TEST(Reduction, LongMeansOfOnesAreOne) {
  EXPECT_EQ(values_of(ones({100000}, kHalf).mean()), Values{1});
#ifdef RUSH_SANITIZED
  GTEST_SKIP() << "the rest reads 100 million elements, which is too slow without optimisation";
#endif
  // Overlapping rows stand in for ones(2^25, 3), at a third of its memory.
  const int64_t rows = int64_t{1} << 25;
  EXPECT_EQ(values_of(ones({rows + 2}).as_strided({rows, 3}, {1, 1}).mean(0)), Values(3, 1));
}

TEST(Reduction, RoundingErrorsDoNotGrowWithLength) {
  const int64_t rows = 20000;
  const Tensor x = ones({rows, 16}) * 0.1;
  for (const Tensor& means : {x.mean(), x.mean(0)}) {
    for (const double mean : values_of(means)) EXPECT_NEAR(mean, 0.1, 0.1 * 4 * 0x1p-23);
  }
}

TEST(Reduction, VarianceSurvivesALargeMean) {
  Values values(10000, 1e7);
  for (size_t i = 0; i < values.size(); i += 2) values[i] += 1;
  EXPECT_EQ(values_of(tensor_of(values, kFloat).var(/*unbiased=*/false)), Values{0.25});
}

TEST(Reduction, GivesTheSameBitsOnAnyNumberOfThreads) {
  const Tensor x = ones({150000}).cumsum(0).sin().view({-1, 50});
  const auto results = [&](int threads) {
    const ThreadLimit limit(threads);
    return std::vector{values_of(x.sum()), values_of(x.sum(0)), values_of(x.sum(1)),
                       values_of(x.std())};
  };
  EXPECT_EQ(results(1), results(3));
}

TEST(Reduction, EmptyDimensionsGiveTheIdentityOrAnError) {
  const Tensor x = ones({2, 0});
  EXPECT_EQ(values_of(x.sum(1)), Values(2, 0));
  EXPECT_EQ(values_of(x.prod(1)), Values(2, 1));
  EXPECT_EQ(first_difference(values_of(x.mean(1)), Values(2, kNaN)), -1);
  EXPECT_EQ(x.amax(0).numel(), 0);
  EXPECT_THROW(x.amax(1), IndexError);
  EXPECT_THROW(x.max(), Error);
}

TEST(Scan, AgreesWithIndexing) {
  EXPECT_TRUE(rc::check([] {
    const Tensor x = pick_input(pick_dtype());
    const int64_t dim = pick_dim(x);
    const Tensor sums = x.cumsum(dim);
    std::vector<Values> expected = groups_of(x, dim);
    for (Values& line : expected) {
      double total = 0;
      for (double& value : line) value = stored_as(sums.dtype(), total += value);
    }
    const bool agrees = groups_of(sums, dim) == expected;
    RC_ASSERT(agrees);
  }));
}

TEST(Sort, IsStableAndTopkIsItsStart) {
  EXPECT_TRUE(rc::check([] {
    const Tensor x = pick_input(pick_among({kFloat, kDouble, kHalf, kLong, kChar})) - 3;
    RC_PRE(x.dim() > 0 && x.numel() < 10000);
    const int64_t dim = pick_dim(x);
    const bool descending = pick(0, 1) == 1;
    std::vector<Values> lines = groups_of(x, dim);
    std::vector<Values> orders;
    for (Values& line : lines) {
      Values& order = orders.emplace_back(line.size());
      std::iota(order.begin(), order.end(), 0);
      const Values unsorted = line;
      std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
        return descending ? unsorted[a] > unsorted[b] : unsorted[a] < unsorted[b];
      });
      std::transform(order.begin(), order.end(), line.begin(),
                     [&](size_t i) { return unsorted[i]; });
    }
    const auto [values, indices] = x.sort(dim, descending);
    const bool agrees = groups_of(values, dim) == lines && groups_of(indices, dim) == orders;
    RC_ASSERT(agrees);
    const int64_t k = std::min(x.size(dim), pick_among<int64_t>({1, 3, pick(0, 300)}));
    const Tensor top = std::get<0>(x.topk(k, dim, descending));
    RC_ASSERT(first_difference(values_of(top), values_of(values.narrow(dim, 0, k))) == -1);
  }));
}

TEST(Sort, PutsNaNLastAndTreatsZerosAsEqual) {
  const Tensor x = tensor_of({-kNaN, 0.0, -0.0, HUGE_VAL, -HUGE_VAL, kNaN}, kFloat);
  EXPECT_EQ(values_of(x.argsort()), (Values{4, 1, 2, 3, 0, 5}));
  EXPECT_EQ(values_of(x.argsort(0, /*descending=*/true)), (Values{0, 5, 3, 1, 2, 4}));
}

}  // namespace
}  // namespace rush::testing
