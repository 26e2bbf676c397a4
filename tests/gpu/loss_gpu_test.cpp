#include <limits>

#include <rushlight/tensor_operators.h>

#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

constexpr int64_t kIgnored = -100;
constexpr int64_t kMean = 1;
const IValue kNone;

Tensor labels_below(int64_t classes, IntArrayRef sizes) {
  return random_tensor(sizes, kLong, 0, static_cast<double>(classes));
}

// `forward` has the scores, the target, the weight, the reduction, the ignored index and smoothing.
void expect_cross_entropy_matches(const Stack& forward) {
  EXPECT_TRUE(matches_cpu("rush::_cross_entropy", forward));
  const Stack saved = call("rush::_cross_entropy", forward);
  const TensorBase& loss = saved[0].to_tensor();
  Stack backward = forward;
  backward.insert(backward.begin(), random_tensor(loss.sizes(), loss.dtype()));
  backward.insert(backward.end(), {saved[1], saved[2]});
  EXPECT_TRUE(matches_cpu("rush::_cross_entropy_backward", backward));
}

TEST(GpuCrossEntropy, EveryOption) {
  for (const ScalarType dtype : {kFloat, kDouble}) {
    const Tensor target = labels_below(10, {37});
    target[3].fill_(kIgnored);
    for (const IValue& weight : {kNone, IValue(random_tensor({10}, dtype, 0, 2))}) {
      for (const int64_t reduction : {0, 1, 2}) {
        for (const double smoothing : {0.0, 0.1}) {
          expect_cross_entropy_matches(
              {random_tensor({37, 10}, dtype), target, weight, reduction, kIgnored, smoothing});
        }
      }
    }
  }
}

TEST(GpuCrossEntropy, EveryForm) {
  for (const int64_t classes : {1, 100, 1000, 8201, 8204}) {
    SCOPED_TRACE(classes);
    const Tensor target = labels_below(classes, {3});
    target[0].fill_(classes - 1);
    target[1].fill_(kIgnored);
    expect_cross_entropy_matches({random_tensor({3, classes}), target,
                                  random_tensor({classes}, kFloat, 0, 2), kMean, kIgnored, 0.2});
  }
  expect_cross_entropy_matches(
      {strided(random_tensor({1100, 3})), labels_below(3, {1100}).to(kByte), kNone, kMean, 2, 0.0});
}

TEST(GpuCrossEntropy, NoRowsThatCountAndImpossibleClasses) {
  for (const int64_t rows : {0, 2}) {
    expect_cross_entropy_matches(
        {random_tensor({rows, 4}), labels_below(1, {rows}), kNone, kMean, 0, 0.0});
  }
  const Tensor scores = random_tensor({3, 4});
  scores.select(1, 3).fill_(-std::numeric_limits<double>::infinity());
  scores[2].fill_(-std::numeric_limits<double>::infinity());
  expect_cross_entropy_matches({scores, tensor_with({0, 3, 1}, kLong), kNone, 0, kIgnored, 0.0});
}

TEST(GpuClassLosses, LikelihoodTerms) {
  for (const ScalarType dtype : kFloatDtypes) {
    const Tensor target = labels_below(5, {3, 2, 7});
    for (const IValue& weight : {kNone, IValue(random_tensor({5}, dtype))}) {
      const Stack forward{strided(random_tensor({3, 5, 2, 7}, dtype)), target, weight, 2};
      EXPECT_TRUE(matches_cpu("rush::_nll_terms", forward));
      EXPECT_TRUE(
          matches_cpu("rush::_nll_terms_backward", {random_tensor(target.sizes(), dtype), target,
                                                    call("rush::_nll_terms", forward)[1], 5, 2}));
    }
  }
}

TEST(GpuClassLosses, MultilabelMargins) {
  for (const char* name : {"rush::_multilabel_margins", "rush::_multilabel_margin_slopes"}) {
    for (const ScalarType dtype : kFloatDtypes) {
      EXPECT_TRUE(
          matches_cpu(name, {random_tensor({9, 6}, dtype), random_tensor({9, 6}, kLong, -1, 6)}));
    }
    EXPECT_TRUE(matches_cpu(name, {random_tensor({300}), labels_below(300, {300})}));
    EXPECT_TRUE(matches_cpu(name, {random_tensor({0, 3}), labels_below(3, {0, 3})}));
  }
}

TEST(GpuClassLosses, ReportTargetsOutOfRange) {
  const Tensor scores = random_tensor({2, 3});
  for (const double label : {3, -2}) {
    const Tensor target = tensor_with({1, label}, kLong);
    const char* phrase = "is out of range for 3 classes";
    EXPECT_TRUE(fails_like_cpu("rush::_nll_terms", {scores, target, kNone, kIgnored}, phrase));
    EXPECT_TRUE(fails_like_cpu("cross_entropy_loss", {scores, target}, phrase));
    EXPECT_TRUE(fails_like_cpu("rush::_multilabel_margins",
                               {scores, target.unsqueeze(1).expand({2, 3})}, phrase));
  }
}

struct CtcCase {
  Tensor log_probs = random_tensor({9, 4, 5}).log_softmax(2);
  Tensor targets = random_tensor({4, 3}, kLong, 1, 5);
  // The last sequence is too short for its target.
  Tensor input_lengths = tensor_with({9, 7, 0, 2}, kLong);
  Tensor target_lengths = tensor_with({3, 1, 0, 3}, kInt);

  Stack forward() const { return {log_probs, targets, input_lengths, target_lengths, 0, 5}; }
  void expect_match() const {
    EXPECT_TRUE(matches_cpu("rush::_ctc_forward", forward()));
    EXPECT_TRUE(matches_cpu("rush::_ctc_backward",
                            {random_tensor({log_probs.size(1)}, log_probs.dtype(), 0, 1), log_probs,
                             targets, input_lengths, target_lengths, 0}));
  }
};

TEST(GpuCtc, PaddedAndJoinedTargets) {
  for (const ScalarType dtype : kFloatDtypes) {
    CtcCase batch;
    batch.log_probs = batch.log_probs.to(dtype);
    batch.expect_match();
    batch.targets = tensor_with({2, 2, 1, 4, 1, 2, 3}, kInt);
    batch.expect_match();
  }
}

TEST(GpuCtc, MoreStatesThanThreads) {
  const CtcCase batch{random_tensor({170, 1, 30}, kDouble).log_softmax(2),
                      random_tensor({1, 130}, kLong, 1, 30), tensor_with({170}, kLong),
                      tensor_with({130}, kLong)};
  batch.expect_match();
}

TEST(GpuCtc, ReportsBadLengthsAndLabels) {
  const auto expect_failure = [](const CtcCase& batch, const char* phrase) {
    EXPECT_TRUE(fails_like_cpu("rush::_ctc_forward", batch.forward(), phrase));
  };
  expect_failure({.input_lengths = tensor_with({9, 10, 0, 2}, kLong)}, "an input length is 10");
  expect_failure({.target_lengths = tensor_with({3, 4, 0, 3}, kLong)}, "target_lengths[1] is 4");
  expect_failure(
      {.targets = labels_below(5, {7}), .target_lengths = tensor_with({3, -1, 2, 3}, kLong)},
      "target_lengths[1] is -1");
  expect_failure({.targets = labels_below(5, {8})}, "add up to 7, but there are 8");
  expect_failure({.targets = random_tensor({4, 3}, kLong, 5, 6)}, "target 5 is out of range");
}

}  // namespace
}  // namespace rush::testing
