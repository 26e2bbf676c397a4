#include <gtest/gtest.h>

#include <rushlight/ops/randn.h>
#include <rushlight/tensor_operators.h>

#include "internal_ops/_rotate.h"
#include "support/errors.h"

namespace rush {
namespace {

// float64 takes the composite.
TEST(Rotate, TheKernelGivesWhatTheCompositeGivesForAnyStrides) {
  manual_seed(1);
  for (const int64_t width : {2, 6, 64, 70}) {
    for (int form = 0; form < 32; ++form) {
      SCOPED_TRACE(::testing::Message() << "width " << width << ", form " << form);
      const bool reads_neighbours = form & 1, writes_neighbours = form & 2;
      const int64_t entries = form & 4 ? width : width / 2;
      const int64_t features = form & 8 ? width + 3 : width;
      const bool is_strided = form & 16;
      const Tensor x = is_strided ? randn({features, 3, 41, 2}).permute({3, 1, 2, 0})
                                  : randn({2, 41, 3, features}).transpose(1, 2);
      const Tensor cos = is_strided ? randn({entries, 41}).t() : randn({41, entries});
      const Tensor sin = randn({2, 1, 41, entries});
      const Tensor expected = _rotate(x.to(kDouble), cos.to(kDouble), sin.to(kDouble), width,
                                      reads_neighbours, writes_neighbours);
      const Tensor actual = _rotate(x, cos, sin, width, reads_neighbours, writes_neighbours);
      EXPECT_LT((actual - expected).abs().max().item<double>(), 1e-5);
    }
  }
}

TEST(Rotate, RefusesTablesAndWidthsThatDoNotFit) {
  using testing::fails_with;
  const Tensor x = randn({3, 8});
  const auto rotate = [&](const Tensor& table, int64_t width) {
    return [=] { _rotate(x, table, table, width, false, false); };
  };
  EXPECT_TRUE(fails_with({"width must be even"}, rotate(randn({3, 5}), 10)));
  EXPECT_TRUE(fails_with({"width must be even"}, rotate(randn({3, 7}), 7)));
  EXPECT_TRUE(fails_with({"4 or 8 entries"}, rotate(randn({3, 1}), 8)));
  EXPECT_TRUE(fails_with({"broadcast"}, rotate(randn({2, 8}), 8)));
}

}  // namespace
}  // namespace rush
