// The indexing and joining kernels against plain loops, at sizes that threads share.

#include "ops/tensor_values.h"

namespace rush::testing {
namespace {

constexpr int64_t kRows = 301;
constexpr int64_t kColumns = 263;

// Small whole numbers, so that every dtype holds them and their sums exactly.
Tensor any_matrix(ScalarType dtype, bool transposed) {
  return transposed ? randint(4, {kColumns, kRows}, dtype).t()
                    : randint(4, {kRows, kColumns}, dtype);
}

void expect_gather_and_scatter(const Tensor& table, int64_t dim, const Tensor& index) {
  const Tensor source = any_matrix(table.dtype(), false);
  const Values before = values_of(table);
  const Values places = values_of(index);
  const Values written = values_of(source);
  Values gathered(before.size());
  Values assigned = before;
  Values summed = before;
  for (int64_t i = 0; i < kRows * kColumns; ++i) {
    const auto place = static_cast<int64_t>(places[i]);
    const int64_t element = dim == 0 ? place * kColumns + i % kColumns : i - i % kColumns + place;
    gathered[i] = before[element];
    assigned[element] = written[i];
    summed[element] += written[i];
  }
  EXPECT_TRUE(values_of(table.gather(dim, index)) == gathered);
  EXPECT_TRUE(values_of(table.scatter(dim, index, source)) == assigned);
  EXPECT_TRUE(values_of(table.scatter_add(dim, index, source)) == summed);
}

TEST(IndexingKernels, ReadAndWriteRepeatedIndicesInOrder) {
  manual_seed(3);
  for (const ScalarType dtype : {kByte, kHalf, kFloat, kLong}) {
    for (const int64_t dim : {0, 1}) {
      SCOPED_TRACE(std::string(dtype_name(dtype)) + " along " + std::to_string(dim));
      const Tensor table = any_matrix(dtype, elementSize(dtype) % 4 != 0);
      const int64_t size = table.size(dim);
      const Tensor per_slice = randint(size, {size}, dtype == kFloat ? kInt : kLong);
      expect_gather_and_scatter(table, dim, randint(size, table.sizes()));
      expect_gather_and_scatter(table, dim, per_slice.unsqueeze(1 - dim).expand_as(table));
    }
  }
}

TEST(IndexingKernels, MasksCountAcrossBlocks) {
  manual_seed(4);
  const Tensor mask = any_matrix(kFloat, true);
  const Values flags = values_of(mask);
  Values coordinates;
  Values ranks(flags.size(), -1);
  for (int64_t i = 0, rank = 0; i < kRows * kColumns; ++i) {
    if (flags[i] == 0) continue;
    ranks[i] = static_cast<double>(rank++);
    for (const int64_t coordinate : {i / kColumns, i % kColumns}) {
      coordinates.push_back(static_cast<double>(coordinate));
    }
  }
  EXPECT_TRUE(values_of(mask.nonzero()) == coordinates);
  const Tensor spread = full(mask.sizes(), -1).masked_scatter(mask.to(kBool), arange(mask.numel()));
  EXPECT_TRUE(values_of(spread) == ranks);
}

TEST(JoiningKernel, PutsEachInputInItsPlace) {
  for (const MemoryFormat format : {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast}) {
    for (const int64_t dim : {0, 1, 2, 3}) {
      const Tensor whole = counting({9, 13, 29, 31});
      std::vector<Tensor> pieces = whole.tensor_split({4, 4}, dim);
      for (Tensor& piece : pieces) piece = piece.clone(format);
      EXPECT_TRUE(values_of(cat(pieces, dim)) == values_of(whole)) << dim;
      EXPECT_TRUE(values_of(cat({pieces[0], pieces[2]}, dim)) == values_of(whole)) << dim;
    }
  }
}

TEST(IndexingKernels, AnyThreadReportsABadIndex) {
  const Tensor index = zeros({kRows * kColumns}, kLong);
  index[-1] = 3;
  EXPECT_TRUE(refuses<IndexError>([&] { ones({3}).index_select(0, index); }, "index 3"));
}

}  // namespace
}  // namespace rush::testing
