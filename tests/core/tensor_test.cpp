#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <numeric>

#include "core/caching_allocator.h"
#include "core/make_tensor.h"
#include "core/overlap.h"
#include "core/text.h"
#include "core/type_promotion.h"
#include "support/errors.h"

namespace rush {
namespace {

using testing::fails_with;

TensorBase make(IntArrayRef sizes, ScalarType dtype = kFloat) {
  return allocate_tensor(TensorSpec::contiguous(sizes, dtype), kCPU);
}

template <class T>
void expect_rounds_to_nearest_even() {
  for (uint16_t bits = 0; bits < std::numeric_limits<T>::max().x; ++bits) {
    const float low = T::from_bits(bits);
    const float high = T::from_bits(bits + 1);
    const float tie = low + (high - low) / 2;
    ASSERT_EQ(T(low).x, bits);
    ASSERT_EQ(T(-low).x, bits | 0x8000);
    ASSERT_EQ(T(std::nextafter(tie, low)).x, bits);
    ASSERT_EQ(T(std::nextafter(tie, high)).x, bits + 1);
    ASSERT_EQ(T(tie).x, bits + bits % 2);
  }
  EXPECT_TRUE(std::isnan(static_cast<float>(T(NAN))));
  EXPECT_EQ(static_cast<float>(T(-INFINITY)), -INFINITY);
}

TEST(HalfTypes, EveryValueAndTieRoundsToNearestEven) {
  expect_rounds_to_nearest_even<Half>();
  expect_rounds_to_nearest_even<BFloat16>();
  EXPECT_EQ(static_cast<float>(Half::from_bits(1)), 0x1p-24F);
  EXPECT_EQ(static_cast<float>(Half(65519)), 65504);
  EXPECT_EQ(static_cast<float>(Half(65520)), INFINITY);
}

TEST(Scalar, RefusesValuesThatOverflow) {
  EXPECT_EQ(Scalar(-1).to<uint8_t>(), 255);
  EXPECT_EQ(Scalar(INFINITY).toFloat(), INFINITY);
  EXPECT_TRUE(fails_with({"256", "uint8"}, [] { Scalar(256).to<uint8_t>(); }));
  EXPECT_TRUE(fails_with({"float16"}, [] { Scalar(1e6).to<Half>(); }));
  EXPECT_TRUE(fails_with({"int64"}, [] { Scalar(0x1p63).toLong(); }));
  EXPECT_TRUE(fails_with({"int32"}, [] { Scalar(NAN).toInt(); }));
}

TEST(TypePromotion, LowerRanksCountOnlyWithAHigherKind) {
  EXPECT_EQ(promoted_dtype(make({2}, kHalf), make({}, kDouble)), kHalf);
  EXPECT_EQ(promoted_dtype(make({2}, kInt), make({}, kDouble)), kDouble);
  EXPECT_EQ(promoted_dtype(make({2}, kInt), wrap_number(2.5)), kFloat);
  EXPECT_EQ(promoted_dtype(make({}, kByte), Scalar(1000)), kByte);
  EXPECT_EQ(promoted_dtype(make({2}, kBool), Scalar(1)), kLong);
  EXPECT_EQ(promoteTypes(kByte, kChar), kShort);
  EXPECT_EQ(promoteTypes(kHalf, kBFloat16), kFloat);
}

RC_GTEST_PROP(DimVector, BehavesAsAStandardVector, (const std::vector<int64_t>& values)) {
  DimVector ours;
  std::vector<int64_t> expected;
  for (const int64_t value : values) {
    const auto place = static_cast<uint64_t>(value) % (expected.size() + 1);
    if (value % 4 == 0 && place < expected.size()) {
      ours.erase(ours.begin() + place);
      expected.erase(expected.begin() + place);
    } else {
      ours.insert(ours.begin() + place, value);
      expected.insert(expected.begin() + place, value);
    }
    DimVector copy = ours;
    ours = std::move(copy);
  }
  RC_ASSERT(IntArrayRef(ours).vec() == expected);
}

RC_GTEST_PROP(Strides, TheOrderOfDenseStridesIsRecovered, ()) {
  const auto rank = *rc::gen::inRange<size_t>(0, 8);
  const auto sizes = *rc::gen::container<std::vector<int64_t>>(rank, rc::gen::inRange(1, 4));
  std::vector<int64_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (size_t i = 1; i < rank; ++i) std::swap(order[i], order[*rc::gen::inRange<size_t>(0, i + 1)]);
  const DimVector strides = dense_strides(sizes, order);
  RC_ASSERT(is_dense_in_order(sizes, strides, dim_order_of(sizes, strides)));
  RC_ASSERT(span_of(sizes, strides) == checked_numel(sizes));
  RC_ASSERT(
      allocate_tensor({DimVector(sizes), strides, kFloat}, kMeta).is_non_overlapping_and_dense());
}

TEST(Tensor, SuggestsChannelsLastOnlyWhenUnambiguous) {
  const auto suggested = [](IntArrayRef sizes, MemoryFormat format) {
    return allocate_tensor(TensorSpec::in_format(sizes, kFloat, format), kMeta)
        .suggest_memory_format();
  };
  EXPECT_EQ(suggested({2, 3, 4, 5}, MemoryFormat::ChannelsLast), MemoryFormat::ChannelsLast);
  EXPECT_EQ(suggested({2, 1, 4, 5}, MemoryFormat::ChannelsLast), MemoryFormat::ChannelsLast);
  EXPECT_EQ(suggested({2, 1, 4, 5}, MemoryFormat::Contiguous), MemoryFormat::Contiguous);
  EXPECT_EQ(suggested({2, 1, 1, 1}, MemoryFormat::ChannelsLast), MemoryFormat::Contiguous);
}

TEST(Tensor, RefusesImpossibleShapes) {
  EXPECT_TRUE(fails_with({"negative"}, [] { make({2, -1}); }));
  EXPECT_TRUE(fails_with({"overflow"}, [] { make({1LL << 40, 1LL << 40}); }));
  EXPECT_TRUE(fails_with({"overflow"}, [] { make({1LL << 62}); }));
  EXPECT_TRUE(fails_with<OutOfMemoryError>({"cannot allocate"}, [] { make({1LL << 50}); }));
  EXPECT_TRUE(fails_with({"needs 28 bytes"}, [] { make_view(make({6}), {{6}, {1}, 1, kFloat}); }));
  EXPECT_TRUE(fails_with({"undefined"}, [] { TensorBase().sizes(); }));
  EXPECT_TRUE(fails_with<IndexError>({"-1 to 0"}, [] { make({2}).size(1); }));
  EXPECT_TRUE(fails_with<TypeError>({"int32", "float32"}, [] { make({2}).data_ptr<int>(); }));
}

TEST(Tensor, AViewKeepsItsStorageAlive) {
  float data[4] = {1, 2, 3, 4};
  int releases = 0;
  TensorBase view = make_view(borrow_bytes(data, sizeof data, kCPU, [&](void*) { ++releases; }),
                              {{2}, {1}, 2, kFloat});
  EXPECT_EQ(releases, 0);
  EXPECT_EQ(read_scalar(view).toFloat(), 3);
  view.reset();
  EXPECT_EQ(releases, 1);
}

TEST(Tensor, GrowingKeepsTheDataAndTheViews) {
  const TensorBase tensor = make({1});
  *tensor.data_ptr<float>() = 7;
  const TensorBase view = make_view(tensor, ViewSpec::of(tensor));
  resize_tensor(tensor, {100000}, {1});
  EXPECT_EQ(view.data_ptr(), tensor.data_ptr());
  EXPECT_EQ(read_scalar(view).toFloat(), 7);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.data_ptr()) % kAlignment, 0U);
}

TEST(Overlap, TellsExactFromPartialFromInterleaved) {
  const TensorBase base = make({8});
  const auto view = [&](int64_t stride, int64_t offset) {
    return make_view(base, {{4}, {stride}, offset, kFloat});
  };
  EXPECT_EQ(overlap_of(view(1, 0), view(1, 4)), Overlap::None);
  EXPECT_EQ(overlap_of(view(2, 1), view(2, 1)), Overlap::Exact);
  EXPECT_EQ(overlap_of(view(1, 0), view(1, 3)), Overlap::Partial);
  EXPECT_EQ(overlap_of(view(2, 0), view(2, 1)), Overlap::Possible);
  EXPECT_TRUE(overlaps_itself(view(0, 0)));
}

TEST(Text, ControlCharactersAndBrokenUtf8AreEscaped) {
  EXPECT_EQ(rush::quoted("caf\xc3\xa9\x1b[2J\xff"), "\"caf\xc3\xa9\\x1b[2J\\xff\"");
  EXPECT_EQ(escaped("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_LT(rush::quoted(std::string(100000, 'a')).size(), 300U);
}

TEST(Device, IsParsedFromText) {
  EXPECT_EQ(Device("cuda:1"), Device(kCUDA, 1));
  EXPECT_EQ(Device("cpu:0").str(), "cpu");
  for (const char* bad : {"gpu", "cuda:", "cuda:-1", "cuda:999", ""}) {
    EXPECT_TRUE(fails_with<ValueError>({"not a device"}, [&] { Device{bad}; })) << bad;
  }
}

class LimitedBackend final : public Backend {
 public:
  void* allocate(size_t bytes, DeviceIndex) override {
    if (held + bytes > 10000) return nullptr;
    held += bytes;
    return ::operator new(bytes);
  }
  void release(void* data, size_t bytes, DeviceIndex) noexcept override {
    held -= bytes;
    ::operator delete(data);
  }

  size_t held = 0;
};

TEST(CachingAllocator, ReusesBlocksWithinItsLimit) {
  LimitedBackend backend;
  CachingAllocator allocator(backend, 0, 4096);
  void* first = allocator.allocate(2048);
  allocator.release(first, 2048);
  EXPECT_EQ(allocator.allocate(2048), first);
  EXPECT_EQ(allocator.statistics().backend_allocations, 1U);

  allocator.release(first, 2048);
  allocator.release(allocator.allocate(3072), 3072);
  EXPECT_EQ(backend.held, 3072U);
  allocator.empty_cache();
  EXPECT_EQ(backend.held, 0U);
}

TEST(CachingAllocator, KeepsMoreOnlyForWorkThatRecurs) {
  LimitedBackend backend;
  CachingAllocator allocator(backend, 0, 1024);
  const auto train_one_step = [&] {
    void* blocks[6];
    for (void*& block : blocks) block = allocator.allocate(1024);
    for (void* block : blocks) allocator.release(block, 1024);
  };
  train_one_step();
  EXPECT_EQ(backend.held, 1024U);
  train_one_step();
  const size_t allocations = allocator.statistics().backend_allocations;
  train_one_step();
  EXPECT_EQ(allocator.statistics().backend_allocations, allocations);

  allocator.empty_cache();
  train_one_step();
  EXPECT_EQ(backend.held, 1024U);
}

TEST(CachingAllocator, EmptiesTheCacheBeforeGivingUp) {
  LimitedBackend backend;
  CachingAllocator allocator(backend, 0, 4096);
  allocator.release(allocator.allocate(4096), 4096);
  void* large = allocator.allocate(8192);
  EXPECT_TRUE(fails_with<OutOfMemoryError>({"4096", "8192"}, [&] { allocator.allocate(4096); }));
  allocator.release(large, 8192);
}

}  // namespace
}  // namespace rush
