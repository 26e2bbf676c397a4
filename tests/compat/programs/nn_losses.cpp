// Losses, distances and initialisers.

#include <torch/torch.h>

#include "digest.h"

using namespace torch::nn;
namespace F = torch::nn::functional;
using torch::Tensor;

void losses() {
  const Tensor x = sample({5, 4});
  const Tensor y = torch::randn({5, 4});
  const Tensor z = torch::randn({5, 4});
  const Tensor chances = y.softmax(1);
  const Tensor classes = torch::tensor({0, 3, 1, 1, 2});
  const Tensor weight = torch::tensor({0.5, 1.0, 2.0, 0.25});
  const Tensor signs = torch::tensor({1.0, -1.0, -1.0, 1.0, -1.0});

  run(L1Loss(), x, y);
  run(MSELoss(torch::kSum), x, y);
  run(MSELoss(MSELossOptions().reduction(torch::kNone)), x, y[0]);
  run(SmoothL1Loss(SmoothL1LossOptions().beta(0.5)), x, y);
  run(HuberLoss(HuberLossOptions(torch::kSum).delta(0.3)), x, y);
  run(KLDivLoss(torch::kBatchMean), x, chances);
  run(KLDivLoss(KLDivLossOptions(torch::kNone).log_target(true)), x, chances.log());
  run(SoftMarginLoss(), x, y.sign());
  run(MultiLabelMarginLoss(), x, torch::tensor({3, 0, -1, 1}).expand({5, 4}).contiguous());
  run(NLLLoss(NLLLossOptions().weight(weight).ignore_index(1)), x, classes);
  run(CrossEntropyLoss(), x, classes);
  run(CrossEntropyLoss(
          CrossEntropyLossOptions().weight(weight).label_smoothing(0.1).reduction(torch::kSum)),
      x, chances);
  run(BCELoss(BCELossOptions().weight(weight)), z.sigmoid().requires_grad_(), chances);
  run(BCEWithLogitsLoss(BCEWithLogitsLossOptions().weight(weight).pos_weight(weight + 1)), x,
      chances);
  run(MultiLabelSoftMarginLoss(
          MultiLabelSoftMarginLossOptions().weight(weight).reduction(torch::kNone)),
      x, chances.round());
  run(HingeEmbeddingLoss(HingeEmbeddingLossOptions().margin(0.5)), x, y.sign());
  run(PoissonNLLLoss(PoissonNLLLossOptions().full(true)), x, chances * 4);
  run(CosineEmbeddingLoss(CosineEmbeddingLossOptions().margin(-0.5)), x, y, signs);
  run(MarginRankingLoss(MarginRankingLossOptions().margin(0.2)), x, y, z.sign());
  run(TripletMarginLoss(TripletMarginLossOptions().p(1).swap(true)), x, y, z);
  run(TripletMarginWithDistanceLoss(), x, y, z);
  run(TripletMarginWithDistanceLoss(
          TripletMarginWithDistanceLossOptions().swap(true).distance_function(
              [](const Tensor& a, const Tensor& b) { return (a - b).abs().sum(1); })),
      x, y, z);
  run(CTCLoss(), torch::randn({6, 2, 4}).log_softmax(2).requires_grad_(),
      torch::tensor({{1, 2}, {3, 3}}), torch::tensor({6, 5}), torch::tensor({2, 2}));
  run(CosineSimilarity(CosineSimilarityOptions().dim(0)), x, y);
  run(PairwiseDistance(PairwiseDistanceOptions().p(3).keepdim(true)), x, y);

  MultiMarginLoss margin(MultiMarginLossOptions().p(2).weight(weight));
  show("MultiMarginLoss", x, margin(x, classes));
  digest_state(*margin);
  show("mse_loss", x, F::mse_loss(x, y, torch::kSum));
  show("smooth_l1_loss", x, F::smooth_l1_loss(x, y, torch::kMean, 2.0));
  show("nll_loss", x, torch::nll_loss(x, classes, {}, torch::Reduction::Sum));
  show("pdist", x, F::pdist(x));

  AdaptiveLogSoftmaxWithLoss adaptive(
      AdaptiveLogSoftmaxWithLossOptions(4, 9, {2, 5}).div_value(2).head_bias(true));
  print(*adaptive);
  const ASMoutput result = adaptive(x, torch::tensor({0, 8, 3, 1, 5}));
  show("adaptive", x, result.output);
  std::printf("%.6f\n", result.loss);
  show("log_prob", x, adaptive->log_prob(x));
  digest("predict", adaptive->predict(x * 9));
  digest_state(*adaptive);
}

void initialisers() {
  digest("constant", init::constant_(sample({2, 3}), 0.5));
  digest("eye", init::eye_(sample({3, 4})));
  digest("dirac", init::dirac_(sample({3, 2, 4, 3})));
  digest("uniform", init::uniform_(sample({7}), -2, 3));
  digest("normal", init::normal_(sample({20}), 1, 2));
  digest("xavier_uniform",
         init::xavier_uniform_(sample({3, 4, 2}), init::calculate_gain(torch::kTanh)));
  digest("xavier_normal", init::xavier_normal_(sample({5, 4})));
  digest("kaiming_uniform", init::kaiming_uniform_(sample({3, 4, 2}), 0.2));
  digest("kaiming_normal",
         init::kaiming_normal_(sample({3, 4, 2}), 0, torch::kFanOut, torch::kReLU));
  digest("tall", init::orthogonal_(sample({6, 3})));
  digest("wide", init::orthogonal_(sample({3, 2, 4}), 2));
  digest("sparse", init::sparse_(sample({7, 3}), 0.4, 1));
}

int main() {
  torch::manual_seed(1);
  losses();
  torch::manual_seed(2);
  initialisers();
}
