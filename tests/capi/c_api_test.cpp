#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <thread>

#include <rushlight/c_api.h>
#include <rushlight/rushlight.h>

#include "capi/dlpack.h"
#include "support/scratch_folder.h"

namespace rush {
namespace {

using dlpack::describe_tensor;

constexpr const char* kPath = "examples/fashion_mnist/fashion_mnist.pt2";

::testing::AssertionResult fails(RushStatus status, RushStatus expected, std::string_view phrase) {
  if (status == expected && std::string_view(rush_last_error()).find(phrase) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "status " << status << ": " << rush_last_error();
}

Tensor taken(RushManagedTensor* managed) {
  return Tensor(
      dlpack::Foreign(managed->dl_tensor).borrow([managed](void*) { rush_tensor_free(managed); }));
}

class CApi : public ::testing::Test {
 protected:
  void SetUp() override {
    const RushLoadOptions options{.struct_size = sizeof options, .keep_weights = 1};
    ASSERT_EQ(rush_model_load(kPath, &options, &model_), RUSH_OK) << rush_last_error();
  }
  void TearDown() override { rush_model_free(model_); }

  RushStatus run(const RushTensor& input, const RushRunOptions* options = nullptr) {
    RushManagedTensor* output = nullptr;
    const RushStatus status = rush_model_run(model_, &input, 1, &output, 1, options);
    EXPECT_EQ(output != nullptr, status == RUSH_OK);
    logits_ = output != nullptr ? taken(output) : Tensor();
    return status;
  }

  RushModel* model_ = nullptr;
  const Tensor images_ = rand({3, 1, 28, 28});
  const RushTensor input_ = describe_tensor(images_);
  const Tensor expected_ = load_model(kPath).run({images_})[0];
  Tensor logits_;
};

TEST_F(CApi, RunsOnAnyStridesAndOffset) {
  ASSERT_EQ(run(input_), RUSH_OK);
  EXPECT_TRUE(logits_.equal(expected_));

  const Tensor wide = cat({zeros_like(images_), images_}, 3);
  const Tensor half = wide.narrow(3, 0, 28);
  RushTensor strided = describe_tensor(half);
  strided.byte_offset = 28 * sizeof(float);
  ASSERT_EQ(run(strided), RUSH_OK);
  EXPECT_TRUE(logits_.allclose(expected_, 1e-5, 1e-5));

  RushTensor compact = input_;
  compact.strides = nullptr;
  ASSERT_EQ(run(compact), RUSH_OK);
  rush_model_free(std::exchange(model_, nullptr));
  EXPECT_TRUE(logits_.equal(expected_));
}

TEST_F(CApi, DescribesInputsAndOutputs) {
  ASSERT_EQ(rush_model_input_count(model_), 1U);
  const RushValueInfo* info = nullptr;
  ASSERT_EQ(rush_model_input_info(model_, 0, &info), RUSH_OK);
  EXPECT_STREQ(info->name, "images");
  EXPECT_EQ(info->dtype.code, RUSH_FLOAT);
  EXPECT_EQ(info->dtype.bits, 32);
  EXPECT_EQ(IntArrayRef(info->shape, info->ndim), IntArrayRef({-1, 1, 28, 28}));
  EXPECT_STREQ(info->expressions[3], "28");
  EXPECT_EQ(info->max_shape[3], 28);
  size_t index = 9;
  EXPECT_EQ(rush_model_output_index(model_, "output_0", &index), RUSH_OK);
  EXPECT_EQ(index, 0U);
  EXPECT_TRUE(fails(rush_model_input_index(model_, "x", &index), RUSH_INVALID_ARGUMENT, "images"));
  EXPECT_TRUE(fails(rush_model_output_info(model_, 1, &info), RUSH_INVALID_ARGUMENT, "1 outputs"));
}

TEST_F(CApi, WritesIntoTheCallersBuffersOrLeavesThemAlone) {
  const Tensor buffer = zeros({10, 3}).t();
  RushTensor target = describe_tensor(buffer);
  const auto run_into = [&] {
    return rush_model_run_into(model_, &input_, 1, &target, 1, nullptr);
  };
  const Tensor fewer = buffer.narrow(0, 0, 2);
  target = describe_tensor(fewer);
  EXPECT_TRUE(fails(run_into(), RUSH_INVALID_ARGUMENT, "[3, 10], but your tensor has [2, 10]"));
  target = describe_tensor(buffer);
  target.dtype.code = RUSH_INT;
  EXPECT_TRUE(fails(run_into(), RUSH_INVALID_ARGUMENT, "float32, but your tensor is int32"));
  target = {};
  EXPECT_EQ(run_into(), RUSH_OK);
  EXPECT_FALSE(buffer.any().item<bool>());
  target = describe_tensor(buffer);
  EXPECT_EQ(run_into(), RUSH_OK);
  EXPECT_TRUE(buffer.equal(expected_));
}

TEST_F(CApi, RefusesAWrongDescription) {
  const auto refuses = [&](auto change, std::string_view phrase) {
    RushTensor input = input_;
    change(input);
    return fails(run(input), RUSH_INVALID_ARGUMENT, phrase);
  };
  std::array<int64_t, 4> negative{3, 1, -28, 28};
  std::array<int64_t, 4> vast{INT64_MAX / 4, 1, 28, 28};
  EXPECT_TRUE(refuses([](RushTensor& t) { t.data = nullptr; }, "no memory"));
  EXPECT_TRUE(refuses([](RushTensor& t) { t.shape = nullptr; }, "shape is null"));
  EXPECT_TRUE(refuses([](RushTensor& t) { t.ndim = -1; }, "got -1"));
  EXPECT_TRUE(refuses([](RushTensor& t) { t.device = {}; }, "device 0:0"));
  EXPECT_TRUE(refuses([](RushTensor& t) { t.dtype.lanes = 0; }, "0 lanes"));
  EXPECT_TRUE(refuses([](RushTensor& t) { t.dtype.code = RUSH_INT; }, "int32"));
  EXPECT_TRUE(refuses([](RushTensor& t) { t.byte_offset = 1; }, "misaligned"));
  EXPECT_TRUE(refuses([&](RushTensor& t) { t.strides = negative.data(); }, "negative strides"));
  EXPECT_TRUE(refuses([&](RushTensor& t) { t.shape = negative.data(); }, "images"));
  EXPECT_TRUE(refuses([&](RushTensor& t) { t.shape = vast.data(); }, "images"));
  EXPECT_TRUE(refuses([&](RushTensor& t) { t.strides = vast.data(); }, "images"));
}

TEST_F(CApi, RefusesNullsAndWrongCounts) {
  RushManagedTensor* output = nullptr;
  const auto refused = [](RushStatus status, std::string_view phrase) {
    return fails(status, RUSH_INVALID_ARGUMENT, phrase);
  };
  EXPECT_TRUE(refused(rush_model_run(nullptr, &input_, 1, &output, 1, nullptr), "model is null"));
  EXPECT_TRUE(refused(rush_model_run(model_, nullptr, 1, &output, 1, nullptr), "inputs is null"));
  EXPECT_TRUE(refused(rush_model_run(model_, &input_, 1, nullptr, 1, nullptr), "outputs is null"));
  EXPECT_TRUE(refused(rush_model_run(model_, &input_, 0, &output, 1, nullptr), "takes 1 inputs"));
  EXPECT_TRUE(refused(rush_model_run(model_, &input_, 1, &output, 2, nullptr), "room for 2"));
  EXPECT_TRUE(refused(rush_model_load(nullptr, nullptr, &model_), "path is null"));
  EXPECT_TRUE(refused(rush_model_load(kPath, nullptr, nullptr), "model is null"));
  EXPECT_TRUE(refused(rush_model_update_weights(model_, nullptr, 1, nullptr), "weights is null"));
  EXPECT_TRUE(refused(rush_session_reset(nullptr), "session is null"));
  EXPECT_EQ(output, nullptr);
  EXPECT_EQ(rush_model_input_count(nullptr), 0U);
}

TEST_F(CApi, OptionsMayComeFromAnOlderOrNewerRelease) {
  RushModel* other = nullptr;
  const RushLoadOptions older{.struct_size = offsetof(RushLoadOptions, precision), .threads = -1};
  ASSERT_EQ(rush_model_load(kPath, &older, &other), RUSH_OK);
  rush_model_free(std::exchange(other, nullptr));

  struct {
    RushRunOptions known{.struct_size = sizeof(RushRunOptions) + sizeof(int64_t)};
    int64_t added = 0;
  } newer;
  EXPECT_EQ(run(input_, &newer.known), RUSH_OK);
  newer.added = 1;
  EXPECT_TRUE(fails(run(input_, &newer.known), RUSH_NOT_IMPLEMENTED, rush_version()));
  const RushRunOptions unsized{};
  EXPECT_TRUE(fails(run(input_, &unsized), RUSH_INVALID_ARGUMENT, "struct_size"));
}

TEST_F(CApi, LoadsFromMemoryAndNamesAWrongFile) {
  std::string archive = testing::content_of(kPath);
  RushModel* other = nullptr;
  EXPECT_TRUE(fails(rush_model_load("none.pt2", nullptr, &other), RUSH_FILE_ERROR, "none.pt2"));
  EXPECT_TRUE(fails(rush_model_load_from_memory(archive.data(), 99, nullptr, &other),
                    RUSH_FILE_ERROR, "truncated"));
  ASSERT_EQ(rush_model_load_from_memory(archive.data(), archive.size(), nullptr, &other), RUSH_OK);
  std::ranges::fill(archive, 'x');
  rush_model_free(std::exchange(model_, other));
  ASSERT_EQ(run(input_), RUSH_OK);
  EXPECT_TRUE(logits_.equal(expected_));
}

TEST_F(CApi, EachThreadHasItsOwnMessage) {
  ASSERT_NE(rush_set_limit("first", 1), RUSH_OK);
  std::thread([] {
    EXPECT_STREQ(rush_last_error(), "");
    EXPECT_TRUE(fails(rush_set_limit("nodes", 0), RUSH_INVALID_ARGUMENT, "got 0"));
  }).join();
  EXPECT_TRUE(fails(RUSH_OK, RUSH_OK, "\"first\""));
}

TEST_F(CApi, ACancelledRunLeavesTheModelUsable) {
  RushCancelToken* token = nullptr;
  ASSERT_EQ(rush_cancel_token_create(&token), RUSH_OK);
  const RushRunOptions options{.struct_size = sizeof options, .cancel = token};
  rush_cancel_token_cancel(token);
  EXPECT_TRUE(fails(run(input_, &options), RUSH_CANCELLED, "cancelled"));
  rush_cancel_token_reset(token);
  ASSERT_EQ(run(input_, &options), RUSH_OK);
  EXPECT_TRUE(logits_.equal(expected_));
  rush_cancel_token_free(token);
}

TEST_F(CApi, ASessionOutlivesItsModel) {
  RushSession* session = nullptr;
  RushSession* clone = nullptr;
  ASSERT_EQ(rush_session_create(model_, &session), RUSH_OK);
  rush_model_free(std::exchange(model_, nullptr));
  ASSERT_EQ(rush_session_clone(session, &clone), RUSH_OK);
  rush_session_free(session);
  EXPECT_EQ(rush_session_reset(clone), RUSH_OK);
  RushManagedTensor* output = nullptr;
  ASSERT_EQ(rush_session_run(clone, &input_, 1, &output, 1, nullptr), RUSH_OK);
  EXPECT_TRUE(taken(output).equal(expected_));
  rush_session_free(clone);
}

TEST_F(CApi, StagesSwapsAndFreesWeights) {
  const RushWeightInfo* bias = nullptr;
  for (size_t i = 0; i < rush_model_weight_count(model_); ++i) {
    const RushWeightInfo* info = nullptr;
    ASSERT_EQ(rush_model_weight_info(model_, i, &info), RUSH_OK);
    if (info->ndim == 1 && info->shape[0] == 10) bias = info;
  }
  ASSERT_NE(bias, nullptr);
  EXPECT_EQ(bias->role, RUSH_PARAMETER);
  RushManagedTensor* old = nullptr;
  ASSERT_EQ(rush_model_read_weight(model_, bias->name, RUSH_ACTIVE_SET, &old), RUSH_OK);
  const Tensor raised = taken(old) + 1;
  const RushNamedTensor update{bias->name, describe_tensor(raised)};

  RushUpdateOptions options{sizeof options, RUSH_INACTIVE_SET, /*borrow=*/1, /*require_all=*/1};
  EXPECT_TRUE(fails(rush_model_update_weights(model_, &update, 1, &options), RUSH_INVALID_ARGUMENT,
                    "lacks"));
  EXPECT_TRUE(fails(rush_model_swap_weights(model_), RUSH_INVALID_ARGUMENT, "no inactive set"));
  options.require_all = 0;
  ASSERT_EQ(rush_model_update_weights(model_, &update, 1, &options), RUSH_OK);
  ASSERT_EQ(run(input_), RUSH_OK);
  EXPECT_TRUE(logits_.equal(expected_));
  ASSERT_EQ(rush_model_swap_weights(model_), RUSH_OK);
  ASSERT_EQ(rush_model_free_inactive_weights(model_), RUSH_OK);
  ASSERT_EQ(run(input_), RUSH_OK);
  EXPECT_TRUE(logits_.allclose(expected_ + 1, 1e-5, 1e-5));
  rush_model_free(std::exchange(model_, nullptr));
}

}  // namespace
}  // namespace rush
