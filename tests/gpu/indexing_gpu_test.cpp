#include <cmath>

#include <rushlight/tensor_operators.h>

#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

Tensor positions(IntArrayRef sizes, int64_t low, int64_t high, ScalarType dtype = kLong) {
  return random_tensor(sizes, dtype, static_cast<double>(low), static_cast<double>(high));
}

// Their sums and products are exact in any order.
Tensor small_integers(IntArrayRef sizes, ScalarType dtype) {
  const Tensor values = positions(sizes, dtype == kByte ? 0 : -2, 3).to(dtype);
  return isComplexType(dtype) ? values + values.flip({-1}) * Complex<double>(0, 1) : values;
}

Tensor longs(ArrayRef<double> values) { return tensor_with(values, kLong); }

IValue index_list(std::initializer_list<Tensor> list) {
  return tensors(std::vector<TensorBase>(list.begin(), list.end()));
}

TEST(GpuIndexing, LooksUpRowsOfEveryWidthAndAlignment) {
  for (const ScalarType dtype : {kByte, kHalf, kFloat, kLong}) {
    for (const int64_t width : {1, 3, 6, 16, 40}) {
      const Tensor table = random_tensor({11, width}, dtype);
      for (const Tensor& laid_out : {table, misaligned(table), column_major(table)}) {
        EXPECT_TRUE(matches_cpu("embedding", {laid_out, positions({3, 5}, 0, 11)}, kExactly));
      }
    }
  }
  EXPECT_TRUE(matches_cpu("embedding", {random_tensor({9, 8}), strided(positions({7}, 0, 9, kInt))},
                          kExactly));
  EXPECT_TRUE(matches_cpu("embedding", {random_tensor({9, 8}), positions({0}, 0, 9)}));
}

TEST(GpuIndexing, MovesComplexNumbersThatAreAlignedOnlyAsTheirParts) {
  const auto compute = [](const Stack& arguments) {
    const Tensor table = result_of("view_as_complex", {arguments[0]});
    return call("gather", {table, 1, arguments[1]});
  };
  for (const ScalarType dtype : {kFloat, kDouble}) {
    EXPECT_TRUE(matches_cpu(compute, {random_tensor({4, 5, 2}, dtype), positions({4, 3}, 0, 5)}));
  }
}

TEST(GpuIndexing, GathersAlongEachDimension) {
  const Tensor table = random_tensor({5, 6, 7});
  for (const int64_t dim : {0, 1, -1}) {
    const Tensor index = positions({4, 6, 5}, 0, table.size(dim));
    EXPECT_TRUE(matches_cpu("gather", {table, dim, index}, kExactly));
    EXPECT_TRUE(matches_cpu("gather", {strided(table), dim, column_major(index)}, kExactly));
    EXPECT_TRUE(matches_cpu("index_select", {table, dim, positions({9}, 0, 5, kInt)}, kExactly));
  }
  EXPECT_TRUE(matches_cpu("gather", {table, 1, positions({5, 2, 1}, 0, 6).expand({5, 2, 7})}));
  EXPECT_TRUE(matches_cpu("gather", {random_tensor({}), 0, longs({0, 0})}));
}

TEST(GpuIndexing, IndexesAsPythonDoes) {
  const Tensor table = random_tensor({5, 6, 4, 8}, kHalf);
  const Tensor rows = positions({3, 1}, -5, 5);
  const Tensor columns = positions({7}, -4, 4, kInt);
  const Tensor all;
  for (const Tensor& laid_out : {table, table.contiguous(MemoryFormat::ChannelsLast)}) {
    for (const IValue& indices :
         {index_list({rows}), index_list({rows, columns}), index_list({rows, all, columns}),
          index_list({all, rows, columns, columns}), index_list({random_tensor({5, 6}, kBool)})}) {
      EXPECT_TRUE(matches_cpu("index.Tensor", {laid_out, indices}, kExactly));
    }
  }
  // One index steps by a whole pack, and the other by less.
  EXPECT_TRUE(matches_cpu("index.Tensor",
                          {random_tensor({5, 4, 6}).narrow(2, 0, 4), index_list({rows, columns})}));
}

TEST(GpuIndexing, AssignsAtDistinctIndices) {
  const Tensor places = longs({4, 0, 2});
  for (const ScalarType dtype : {kBool, kBFloat16, kFloat, kDouble}) {
    const Tensor cache = random_tensor({2, 3, 6, 16}, dtype);
    EXPECT_TRUE(
        matches_cpu("index_copy_", {cache, 2, places, random_tensor({2, 3, 3, 16}, dtype)}));
    EXPECT_TRUE(matches_cpu(
        "index_put_",
        {strided(cache), index_list({{}, longs({-1, 0, 1}), places}), random_tensor({16}, dtype)}));
    EXPECT_TRUE(matches_cpu("scatter_.src", {random_tensor({2, 5}, dtype), 1, places.expand({2, 3}),
                                             random_tensor({3, 4}, dtype)}));
  }
}

TEST(GpuIndexing, TakesValuesAndIndicesThatAreNumbersOnTheHost) {
  const Tensor table = random_tensor({5, 3});
  const Tensor value = random_tensor({});
  const Tensor rows = longs({3, 1});
  const Tensor result = on_gpu(table);
  result.index_put_(std::vector{on_gpu(rows)}, value);
  EXPECT_TRUE(is_close(result, table.index_put(std::vector{rows}, value), kExactly));
  EXPECT_TRUE(is_close(result_of("embedding", {on_gpu(table), rows[0]}), table[3], kExactly));
}

TEST(GpuIndexing, CombinesValuesThatMeet) {
  for (const ScalarType dtype : kRealDtypes) {
    for (const char* combine : {"sum", "prod", "amax", "amin"}) {
      EXPECT_TRUE(matches_cpu("rush::_scatter_",
                              {small_integers({4, 9}, dtype), 1, positions({4, 12}, 0, 9),
                               small_integers({4, 12}, dtype), combine},
                              kExactly));
    }
    EXPECT_TRUE(
        matches_cpu("index_put_",
                    {strided(small_integers({6, 5}, dtype)), index_list({positions({70}, -6, 6)}),
                     small_integers({70, 5}, dtype), true},
                    kExactly));
  }
  for (const ScalarType dtype : {kComplexFloat, kComplexDouble}) {
    for (const char* combine : {"sum", "prod"}) {
      EXPECT_TRUE(matches_cpu("rush::_scatter_",
                              {small_integers({9}, dtype), 0, positions({20}, 0, 9),
                               small_integers({20}, dtype), combine},
                              kExactly));
    }
  }
}

TEST(GpuIndexing, NanWinsAndIntegersWrap) {
  for (const char* combine : {"amax", "amin"}) {
    EXPECT_TRUE(matches_cpu("rush::_scatter_", {tensor_with({NAN, 1, 2}), 0, longs({0, 1, 1, 1, 2}),
                                                tensor_with({5, 7, NAN, -7, 3}), combine}));
  }
  for (const ScalarType dtype : {kChar, kShort, kInt, kLong}) {
    EXPECT_TRUE(matches_cpu("rush::_scatter_", {tensor_with({3}, dtype), 0, positions({40}, 0, 1),
                                                positions({40}, 50, 60, dtype) * 2 + 1, "prod"}));
  }
}

TEST(GpuIndexing, ReportsABadIndexAndGoesOn) {
  const Tensor table = random_tensor({4, 8});
  const Tensor good = longs({0, 1});
  for (const int64_t bad : {int64_t{4}, int64_t{-5}, INT64_MAX, INT64_MIN}) {
    const Tensor index = good.clone();
    index[1].fill_(bad);
    const std::string phrase = "index " + std::to_string(bad) + " is out of range";
    EXPECT_TRUE(fails_like_cpu("embedding", {table, index}, phrase));
    EXPECT_TRUE(fails_like_cpu("gather", {table, 0, index.view({1, 2})}, phrase));
    EXPECT_TRUE(fails_like_cpu("index.Tensor", {table, index_list({index, good})}, phrase));
    EXPECT_TRUE(fails_like_cpu("index.Tensor", {table.t(), index_list({good, index})}, phrase));
    EXPECT_TRUE(fails_like_cpu("index_copy_", {table, 0, index, random_tensor({2, 8})}, phrase));
    for (const ScalarType dtype : {kFloat, kByte}) {
      EXPECT_TRUE(fails_like_cpu(
          "index_add_", {table.to(dtype), 0, index, random_tensor({2, 8}, dtype)}, phrase));
    }
    EXPECT_TRUE(fails_like_cpu("embedding_dense_backward",
                               {random_tensor({2, 8}), index, 4, -1, false}, phrase));
  }
  EXPECT_TRUE(fails_like_cpu("embedding", {table, longs({-1})}, "out of range"));
  EXPECT_TRUE(fails_like_cpu("embedding", {random_tensor({0, 8}), good}, "of size 0"));
  EXPECT_TRUE(fails_like_cpu("embedding", {random_tensor({1, 0}), good}, "of size 1"));
  EXPECT_TRUE(matches_cpu("embedding", {table, good}));
}

TEST(GpuMasks, ListsWhatIsNotZero) {
  for (const int64_t length : {0, 1, 31, 511, 512, 513, 2500}) {
    EXPECT_TRUE(matches_cpu("nonzero", {random_tensor({length}, kBool)}));
  }
  EXPECT_TRUE(matches_cpu("nonzero", {column_major(small_integers({7, 9, 11}, kHalf))}));
  EXPECT_TRUE(matches_cpu("nonzero", {small_integers({5, 6}, kComplexFloat)}));
  EXPECT_TRUE(matches_cpu("nonzero", {positions({1600}, 0, 300) == 0}));
  EXPECT_TRUE(matches_cpu("nonzero", {positions({600}, 0, 1)}));
  EXPECT_TRUE(matches_cpu("nonzero", {positions({}, 1, 2)}));
  for (const int64_t size : {0, 10, 900}) {
    EXPECT_TRUE(matches_cpu("nonzero_static", {random_tensor({30, 25}, kBool), size, -3}));
  }
  EXPECT_TRUE(matches_cpu("nonzero_static", {random_tensor({0, 2}, kBool), 3}));
}

TEST(GpuMasks, ScattersASourceInOrder) {
  for (const ScalarType dtype : {kByte, kHalf, kFloat, kComplexDouble}) {
    EXPECT_TRUE(matches_cpu("masked_scatter",
                            {small_integers({40, 17}, dtype), random_tensor({40, 1}, kBool),
                             strided(small_integers({700}, dtype))}));
  }
  EXPECT_TRUE(matches_cpu("masked_select", {random_tensor({9, 70}), random_tensor({70}, kBool)}));
  for (const int64_t available : {0, 2}) {
    EXPECT_TRUE(fails_like_cpu(
        "masked_scatter",
        {random_tensor({4}), tensor_with({1, 0, 1, 1}, kBool), random_tensor({available})},
        "the mask picks 3 elements"));
  }
}

TEST(GpuEmbedding, SumsTheGradientsOfEachRow) {
  for (const ScalarType dtype : kFloatDtypes) {
    for (const int64_t width : {5, 16}) {
      // With few rows, the lookups of one span several chunks.
      for (const int64_t rows : {2, 50}) {
        const Tensor grad = small_integers({3, 67, width}, dtype);
        const Tensor indices = positions({3, 67}, 0, rows);
        EXPECT_TRUE(
            matches_cpu("embedding_dense_backward", {grad, indices, rows, -1, false}, kExactly));
        EXPECT_TRUE(matches_cpu("embedding_dense_backward",
                                {column_major(grad), indices.to(kInt), rows, 1, true}));
      }
    }
  }
  for (const int64_t count : {0, 1, 32, 33, 64}) {
    EXPECT_TRUE(matches_cpu("embedding_dense_backward",
                            {random_tensor({count, 4}), positions({count}, 3, 4), 4, -1, true}));
  }
}

TEST(GpuEmbedding, CombinesBags) {
  const Tensor offsets = longs({0, 3, 3, 10, 18});
  for (const ScalarType dtype : kFloatDtypes) {
    for (const int64_t width : {0, 5, 16}) {
      const Tensor weight = random_tensor({7, width}, dtype);
      const Tensor indices = positions({20}, 0, 7);
      for (const int mode : {0, 1, 2}) {
        EXPECT_TRUE(matches_cpu("_embedding_bag", {weight, indices, offsets, false, mode}));
        EXPECT_TRUE(matches_cpu("_embedding_bag",
                                {column_major(weight), strided(indices.to(kInt)), offsets.to(kInt),
                                 false, mode, false, IValue(), true, 2}));
      }
      EXPECT_TRUE(matches_cpu("_embedding_bag", {weight, indices, offsets, false, 0, false,
                                                 strided(random_tensor({20}, dtype))}));
    }
  }
}

TEST(GpuEmbedding, ReportsBadBags) {
  const Tensor weight = random_tensor({4, 8});
  const Tensor indices = longs({0, 1, 2});
  const auto fails = [&](const Tensor& rows, const Tensor& offsets, std::string_view phrase) {
    return fails_like_cpu("_embedding_bag", {weight, rows, offsets, false, 1}, phrase);
  };
  EXPECT_TRUE(fails(indices, longs({-9, 2}), "the first offset must be 0"));
  EXPECT_TRUE(fails(indices, longs({0, 900, 1}), "must not decrease"));
  EXPECT_TRUE(fails(indices, longs({0, 4}), "the last offset is 4"));
  EXPECT_TRUE(fails(longs({0, 4}), longs({0}), "index 4 is out of range"));
  EXPECT_TRUE(fails(longs({0, -2}), longs({0}), "index -2 is out of range"));
}

}  // namespace
}  // namespace rush::testing
