// Making, viewing, converting and printing tensors from C++.

#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <sstream>

#include "ops/tensor_values.h"

namespace rush::testing {
namespace {

std::string printed(const Tensor& tensor) {
  std::ostringstream stream;
  stream << tensor;
  return stream.str();
}

// Some elements of a larger tensor, with the dimensions in any order.
Tensor any_view() {
  Sizes sizes(*rc::gen::inRange(1, 5));
  for (int64_t& size : sizes) size = *rc::gen::inRange(1, 5);
  Tensor view = counting(sizes);
  for (int64_t dim = 0; dim < view.dim(); ++dim) {
    view = view.slice(dim, 0, std::nullopt, *rc::gen::element(1, 1, 2));
    view = view.transpose(dim, *rc::gen::inRange<int64_t>(0, view.dim()));
  }
  return view;
}

TEST(Tensor, TakesSizesAndDtypeFromNestedLists) {
  const Tensor matrix = tensor({{1, 2, 3}, {4, 5, 6}});
  EXPECT_EQ(matrix.sizes().vec(), (Sizes{2, 3}));
  EXPECT_EQ(values_of(matrix), (Values{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(matrix.dtype(), kLong);
  EXPECT_EQ(tensor({1, 2.5}).dtype(), kFloat);
  EXPECT_EQ(tensor({true, false}).dtype(), kBool);
  EXPECT_EQ(tensor(7).dim(), 0);
  EXPECT_EQ(tensor({7}).dim(), 1);
  EXPECT_EQ(tensor({}).sizes().vec(), Sizes{0});
  EXPECT_EQ(tensor({0.1}, kDouble).item<double>(), 0.1);
  EXPECT_EQ(values_of(tensor(std::vector<int>{3, 4})), (Values{3, 4}));
  EXPECT_EQ(values_of(tensor(matrix.sizes())), (Values{2, 3}));
  EXPECT_TRUE(refuses<ValueError>([] { tensor({{1, 2}, {3}}); }, "[2] and [1]"));
  EXPECT_TRUE(refuses([] { tensor({300}, kByte); }, "overflow"));
}

TEST(Tensor, SharesABlobUntilItsLastViewGoes) {
  float data[] = {0, 1, 2, 3, 4, 5};
  void* released = nullptr;
  Tensor column =
      from_blob(data, {3, 2}, {1, 3}, [&](void* blob) { released = blob; }).select(1, 1);
  EXPECT_EQ(values_of(column), (Values{3, 4, 5}));
  column.fill_(9);
  EXPECT_EQ(data[4], 9);
  EXPECT_EQ(released, nullptr);
  column.reset();
  EXPECT_EQ(released, data);
}

TEST(Tensor, RefusesABlobThatCannotHoldIt) {
  float data[4] = {};
  EXPECT_TRUE(refuses([] { from_blob(nullptr, {2}); }, "null"));
  EXPECT_TRUE(refuses([&] { from_blob(reinterpret_cast<char*>(data) + 1, {2}); }, "aligned"));
  EXPECT_TRUE(refuses([&] { from_blob(data, {4}).resize_({5}); }, "borrowed"));
  EXPECT_TRUE(refuses([&] { from_blob(data, {4}).as_strided({3}, {2}); }, "the storage has 16"));
}

TEST(Tensor, AssignsAHandleToAVariableAndElementsToAView) {
  const Tensor x = zeros({2, 2});
  x[0] = tensor({1, 2});
  x[1][1] = 5;
  Tensor row = x[0];
  row = ones({2});
  EXPECT_EQ(values_of(x), (Values{1, 2, 0, 5}));
  EXPECT_EQ(x[tensor(-1)][1].item<int>(), 5);
}

TEST(Tensor, AccessorFollowsStridesAndChecksItsType) {
  const Tensor x = counting({2, 3}).t();
  const auto elements = x.accessor<float, 2>();
  EXPECT_EQ(elements.size(0), 3);
  EXPECT_EQ(elements[2][1], 5);
  elements[1][0] = -1;
  EXPECT_EQ(x[1][0].item<float>(), -1);
  EXPECT_TRUE(refuses([&] { x.accessor<float, 1>(); }, "1 dimensions"));
  EXPECT_TRUE(refuses<TypeError>([&] { x.accessor<double, 2>(); }, "float64"));
}

TEST(Tensor, ConversionsCopyOnlyWhenSomethingChanges) {
  const Tensor x = counting({2, 3, 4, 5});
  EXPECT_TRUE(x.to(kFloat).is_same(x));
  EXPECT_TRUE(x.cpu().is_same(x));
  EXPECT_TRUE(x.contiguous().is_same(x));
  EXPECT_FALSE(x.to(kFloat, false, /*copy=*/true).is_alias_of(x));
  const Tensor image = x.contiguous(MemoryFormat::ChannelsLast);
  EXPECT_EQ(image.to(kHalf).strides().vec(), (Sizes{60, 1, 15, 3}));
  EXPECT_EQ(values_of(image.clone()), values_of(x));
  EXPECT_TRUE(refuses([&] { x.item(); }, "one element"));
}

TEST(Tensor, MetaTensorsHaveShapesAndNoValues) {
  const Tensor table = empty({50000, 1 << 20}, kMeta);
  const Tensor ids = zeros({2, 7}, dtype(kLong).device(kMeta));
  const Tensor result = pad(cat({embedding(table, ids), embedding(table, ids)}, 1), {1, 1});
  EXPECT_TRUE(result.is_meta());
  EXPECT_EQ(result.sizes().vec(), (Sizes{2, 14, (1 << 20) + 2}));
  EXPECT_TRUE(refuses<NotImplementedError>([&] { ids[0][0].item(); }, "meta"));
  EXPECT_TRUE(refuses<NotImplementedError>([&] { ids.nonzero(); }, "meta"));
}

TEST(Views, ShareTheirBasesElements) {
  const Tensor x = zeros({3, 4});
  x.t().narrow(0, 1, 2).select(1, -1).fill_(1);
  x.diagonal().fill_(2);
  x.view({-1}).split(5)[0].chunk(2)[1].fill_(3);
  EXPECT_EQ(values_of(x), (Values{2, 0, 0, 3, 3, 2, 0, 0, 0, 1, 2, 0}));
}

TEST(Views, InPlaceFormsChangeEveryHandle) {
  const Tensor x = counting({2, 3});
  const std::vector<Tensor> handles{x};
  x.t_().unsqueeze_(0);
  EXPECT_EQ(handles[0].sizes().vec(), (Sizes{1, 3, 2}));
}

TEST(Views, ReshapeKeepsTheOrderAndCopiesOnlyIfNoStridesWould) {
  EXPECT_TRUE(rc::check([] {
    const Tensor x = any_view();
    int64_t rows = *rc::gen::inRange<int64_t>(1, x.numel() + 1);
    while (x.numel() % rows != 0) --rows;
    const Tensor reshaped = x.reshape({rows, -1});
    // The values are the elements' places in the storage.
    const Values places = values_of(x);
    RC_ASSERT(values_of(reshaped) == places);
    const int64_t columns = reshaped.size(1);
    bool evenly_spaced = true;
    for (int64_t i = 0; i < x.numel(); ++i) {
      const int64_t row = i / columns;
      const double down = row == 0 ? 0 : static_cast<double>(row) * places[columns];
      const double across = i % columns == 0 ? 0 : static_cast<double>(i % columns) * places[1];
      evenly_spaced &= places[i] == down + across;
    }
    RC_ASSERT(reshaped.is_alias_of(x) == evenly_spaced);
  }));
}

TEST(Views, JoiningThePiecesOfASplitGivesTheWhole) {
  EXPECT_TRUE(rc::check([] {
    const Tensor x = any_view();
    const int64_t dim = *rc::gen::inRange(-x.dim(), x.dim());
    const int64_t count = *rc::gen::inRange(1, 7);
    RC_ASSERT(values_of(cat(x.split(count, dim), dim)) == values_of(x));
    RC_ASSERT(values_of(cat(x.chunk(count, dim), dim)) == values_of(x));
    RC_ASSERT(values_of(cat(x.tensor_split(count, dim), dim)) == values_of(x));
    RC_ASSERT(values_of(stack(x.unbind(dim), dim)) == values_of(x));
    RC_ASSERT(values_of(x.roll(count, dim).flip(dim).roll(count, dim).flip(dim)) == values_of(x));
  }));
}

TEST(Views, ExtremeArgumentsAreClampedOrRefused) {
  const Tensor x = counting({3, 4});
  EXPECT_EQ(values_of(x.slice(0, INT64_MIN, INT64_MAX, INT64_MAX)), (Values{0, 1, 2, 3}));
  EXPECT_EQ(x.diagonal(INT64_MIN).numel(), 0);
  EXPECT_EQ(values_of(x.tril(INT64_MAX)), values_of(x));
  EXPECT_TRUE(refuses([&] { x.narrow(0, 1, INT64_MAX); }, "do not fit"));
  EXPECT_TRUE(refuses([&] { x.view({INT64_MAX, 4, -1}); }, "overflow"));
  EXPECT_TRUE(refuses([&] { x.repeat({INT64_MAX, 1}); }, "overflow"));
  EXPECT_TRUE(refuses([&] { x.tensor_split(INT64_MAX); }, "pieces"));
  EXPECT_TRUE(refuses([&] { pad(x, {INT64_MAX, 1}); }, "impossible"));
  EXPECT_TRUE(refuses([&] { x.t().view({12}); }, "Use reshape"));
  EXPECT_TRUE(refuses([] { arange(INT64_MIN, INT64_MAX); }, "too many"));
}

TEST(Factories, RangesAreExactAtTheirEnds) {
  EXPECT_EQ(arange(INT64_MAX - 3, INT64_MAX, 2)[1].item<int64_t>(), INT64_MAX - 1);
  EXPECT_EQ(values_of(arange(1, 0, -0.25)), (Values{1, 0.75, 0.5, 0.25}));
  EXPECT_EQ(linspace(0, 0.7, 1001, kDouble)[-1].item<double>(), 0.7);
}

TEST(Arrangement, KeepsChannelsLast) {
  const Tensor image = counting({2, 4, 3, 5}).contiguous(MemoryFormat::ChannelsLast);
  for (const Tensor& result :
       {cat({image, image}, 1), pad(image, {1, 1, 1, 1}), pad(image, {1, 1, 1, 1}, "reflect"),
        pixel_unshuffle(pixel_shuffle(image, 2), 2).flip(3)}) {
    EXPECT_TRUE(result.is_contiguous(MemoryFormat::ChannelsLast));
  }
}

TEST(Arrangement, RefusesAnOutputThatIsAnInputUnlessInPlace) {
  const Tensor x = counting({4});
  EXPECT_THROW(cat_out(x, {x.slice(0, 2), x.slice(0, 0, 2)}), Error);
  EXPECT_EQ(values_of(x.view({2, 2}).t().triu_()), (Values{0, 2, 0, 3}));
}

TEST(Padding, EachModeFillsAndCrops) {
  const Tensor x = counting({1, 4});
  EXPECT_EQ(values_of(pad(x, {2, -1}, "constant", 9)), (Values{9, 9, 0, 1, 2}));
  EXPECT_EQ(values_of(pad(x, {-2, 3}, "reflect")), (Values{2, 3, 2, 1, 0}));
  EXPECT_EQ(values_of(pad(x, {2, 1}, "replicate")), (Values{0, 0, 0, 1, 2, 3, 3}));
  EXPECT_EQ(values_of(pad(x, {-1, 2}, "circular")), (Values{1, 2, 3, 1, 2}));
  EXPECT_TRUE(refuses([&] { pad(x, {4, 0}, "reflect"); }, "at most 3"));
}

TEST(Random, ASeedRepeatsAndGeneratorsAreIndependent) {
  manual_seed(7);
  const Values first = values_of(randn({37}));
  manual_seed(7);
  const Generator other(7);
  EXPECT_EQ(values_of(randn({37}, other)), first);
  EXPECT_EQ(values_of(randn({37})), first);
  EXPECT_NE(values_of(randn({37})), first);
  Values shuffled = values_of(randperm(50));
  EXPECT_NE(shuffled, values_of(arange(50)));
  std::sort(shuffled.begin(), shuffled.end());
  EXPECT_EQ(shuffled, values_of(arange(50)));
}

TEST(Random, DropoutKeepsTheMeanAndIsFreeWhenNotTraining) {
  manual_seed(1);
  const Tensor x = ones({20000});
  EXPECT_TRUE(dropout(x, 0.75, false).is_same(x));
  const Values dropped = values_of(dropout(x, 0.75, true));
  const auto kept = std::count(dropped.begin(), dropped.end(), 4);
  EXPECT_EQ(kept + std::count(dropped.begin(), dropped.end(), 0), x.numel());
  EXPECT_NEAR(kept, 5000, 250);
}

TEST(Printing, LinesUpNumbers) {
  EXPECT_EQ(printed(tensor({{1, -20}, {300, 4}})), "tensor([[  1, -20],\n        [300,   4]])");
  EXPECT_EQ(printed(tensor({0.5, -1.25, NAN})), "tensor([ 0.5000, -1.2500,     nan])");
  EXPECT_EQ(printed(tensor({1e-6, 1.0})), "tensor([1.0000e-06, 1.0000e+00])");
  EXPECT_EQ(printed(tensor(2, kHalf)), "tensor(2., dtype=float16)");
  EXPECT_EQ(printed(tensor({true, false})), "tensor([ True, False])");
  EXPECT_EQ(printed(counting({2, 1, 2}, kLong)), "tensor([[[0, 1]],\n\n        [[2, 3]]])");
}

TEST(Printing, ShowsComplexAndStorageDtypes) {
  using Number = Complex<double>;
  EXPECT_EQ(printed(tensor({Number(1, 2), Number(-3.5, -1)})),
            "tensor([ 1.0000+2.j, -3.5000-1.j])");
  const std::vector<Number> numbers{{0, 1}};
  const Tensor conjugate = conj(tensor(numbers, kComplexDouble));
  EXPECT_EQ(printed(conjugate), "tensor([0.-1.j], dtype=complex128)");
  EXPECT_EQ(conjugate.item<std::complex<double>>(), std::complex<double>(0, -1));
  EXPECT_EQ(printed(tensor({0.3, 500.0}, kFloat8_e5m2)),
            "tensor([3.1250e-01, 5.1200e+02], dtype=float8_e5m2)");
  uint64_t largest = UINT64_MAX;
  EXPECT_EQ(printed(from_blob(&largest, {}, kUInt64)),
            "tensor(18446744073709551615, dtype=uint64)");
}

TEST(Printing, SummarisesWhatItCannotShow) {
  EXPECT_EQ(printed(arange(2000)),
            "tensor([   0,    1,    2,  ..., 1997, 1998, 1999], sizes=[2000])");
  EXPECT_LT(printed(ones({1}).expand({1 << 20, 1 << 20})).size(), 400U);
  EXPECT_EQ(printed(empty({0, 3}, kLong)), "tensor([], sizes=[0, 3], dtype=int64)");
  EXPECT_EQ(printed(empty({2}, kMeta)), "tensor(..., device=meta, sizes=[2])");
  EXPECT_EQ(printed(Tensor()), "None");
}

}  // namespace
}  // namespace rush::testing
