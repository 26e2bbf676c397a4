#include "ops/tensor_values.h"

namespace rush::testing {
namespace {

using indexing::Ellipsis;
using indexing::None;
using indexing::Slice;

TEST(Subscripts, IntegersSlicesAndNoneMakeAView) {
  const Tensor x = counting({2, 3, 4});
  const Tensor view = x.index({-1, None, Ellipsis, Slice(1, None, 2)});
  EXPECT_TRUE(view.is_alias_of(x));
  EXPECT_EQ(view.sizes().vec(), (Sizes{1, 3, 2}));
  EXPECT_EQ(values_of(view), (Values{13, 15, 17, 19, 21, 23}));
  EXPECT_EQ(values_of(x.index({"...", 0, tensor(1)})), (Values{1, 13}));
  EXPECT_EQ(x.index({true}).sizes().vec(), (Sizes{1, 2, 3, 4}));
  EXPECT_EQ(x.index({Slice(), false}).sizes().vec(), (Sizes{2, 0, 3, 4}));
}

TEST(Subscripts, TensorsThatAreApartPutTheirDimensionsFirst) {
  const Tensor x = counting({2, 3, 4});
  const Tensor picks = tensor({1, 0, -1, 0, 0});
  EXPECT_EQ(x.index({Slice(), picks, picks}).sizes().vec(), (Sizes{2, 5}));
  const Tensor apart = x.index({picks, Slice(), picks});
  EXPECT_EQ(apart.sizes().vec(), (Sizes{5, 3}));
  EXPECT_EQ(values_of(apart[2]), (Values{15, 19, 23}));
}

TEST(Subscripts, AMaskCoversAsManyDimensionsAsItHas) {
  const Tensor x = counting({2, 2, 3});
  const Tensor mask = tensor({{true, false}, {false, true}});
  EXPECT_EQ(values_of(x.index({mask, Slice(1)})), (Values{1, 2, 10, 11}));
  EXPECT_EQ(values_of(x.index({mask, tensor({2, 0})})), (Values{2, 9}));
  EXPECT_TRUE(refuses<IndexError>([&] { x.index({Ellipsis, mask}); }, "mask of sizes [2, 2]"));
}

TEST(Subscripts, WriteThroughViewsAndTensors) {
  const Tensor x = zeros({3, 3});
  x.index_put_({0}, 1);
  x.index_put_({Slice(1), tensor({2, 0})}, tensor({{2., 3.}, {4., 5.}}));
  x.index_put_({x.eq(0)}, -1);
  EXPECT_EQ(values_of(x), (Values{1, 1, 1, 3, -1, 2, 5, -1, 4}));
}

TEST(Subscripts, MistakesAreNamed) {
  const Tensor x = counting({2, 3});
  EXPECT_TRUE(refuses<IndexError>([&] { x.index({0, 0, 0}); }, "too many"));
  EXPECT_TRUE(refuses<IndexError>([&] { x.index({"...", "...", 0}); }, "one ellipsis"));
  EXPECT_TRUE(refuses<IndexError>([&] { x.index({tensor({0.5})}); }, "float32"));
  EXPECT_TRUE(refuses<IndexError>([&] { x.index({arange(2), arange(3)}); }, "do not broadcast"));
  EXPECT_TRUE(refuses([&] { x.index({Slice(None, None, -1)}); }, "flip"));
}

TEST(Indexing, AnIndexOutOfRangeIsGivenWithTheSize) {
  const Tensor table = counting({5, 2});
  for (const int64_t bad : {int64_t{5}, int64_t{-6}, INT64_MAX, INT64_MIN}) {
    const Tensor ids = tensor({int64_t{0}, bad});
    const std::string message =
        "index " + std::to_string(bad) + " is out of range for dimension 0 of size 5";
    EXPECT_TRUE(refuses<IndexError>([&] { embedding(table, ids); }, "embedding: " + message));
    EXPECT_TRUE(refuses<IndexError>([&] { table.index({ids}); }, message));
    EXPECT_TRUE(refuses<Error>([&] { table.gather(0, ids.unsqueeze(0)); }, message));
    EXPECT_TRUE(refuses<IndexError>([&] { table.index_fill_(0, ids, 7); }, message));
    EXPECT_TRUE(refuses<IndexError>([&] { table.index_add_(0, ids, ones({2, 2})); }, message));
  }
  EXPECT_EQ(values_of(table), values_of(counting({5, 2})));
  EXPECT_TRUE(refuses<IndexError>([&] { embedding(table, tensor({-1}, kInt)); }, "index -1"));
  EXPECT_TRUE(refuses<IndexError>([] { empty({0}).take(tensor({0})); }, "size 0"));
}

TEST(Indexing, ATensorCannotBeItsOwnIndex) {
  const Tensor x = tensor({1, 2, 0});
  EXPECT_TRUE(refuses([&] { x.scatter_(0, x, 1000); }, "shares memory"));
  const Tensor interleaved = tensor({1, 50, 0, 60});
  interleaved.scatter_(0, interleaved.slice(0, 0, 4, 2), interleaved.slice(0, 1, 4, 2));
  EXPECT_EQ(values_of(interleaved), (Values{60, 50, 0, 60}));
}

TEST(Indexing, EmptyIndicesPickNothing) {
  const Tensor x = counting({3, 2});
  const Tensor none = empty({0}, kLong);
  EXPECT_EQ(x.index_select(0, none).sizes().vec(), (Sizes{0, 2}));
  EXPECT_EQ(x.index({Slice(), none}).sizes().vec(), (Sizes{3, 0}));
  EXPECT_EQ(x.masked_select(x.lt(0)).sizes().vec(), Sizes{0});
  EXPECT_EQ(values_of(x.index_fill(1, none, 9)), values_of(x));
}

TEST(Indexing, CountsThatDisagreeWithTheDataAreRefused) {
  EXPECT_TRUE(refuses([] { zeros({3}).masked_scatter(ones({3}, kBool), ones({2})); }, "only 2"));
  EXPECT_TRUE(
      refuses([] { repeat_interleave(tensor({2, 3}), /*output_size=*/std::optional(int64_t{4})); },
              "make more"));
  EXPECT_TRUE(refuses([] { repeat_interleave(tensor({-1, 3})); }, "negative"));
}

}  // namespace
}  // namespace rush::testing
