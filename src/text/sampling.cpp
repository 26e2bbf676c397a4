#include <rushlight/ops/argmax.h>
#include <rushlight/ops/count_nonzero.h>
#include <rushlight/ops/rand.h>
#include <rushlight/ops/topk.h>
#include <rushlight/sampling.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/check.h"

namespace rush {
namespace {

using Limits = std::numeric_limits<float>;

struct Candidate {
  /// In proportion to its probability.
  float weight;
  int32_t id;
};
using Candidates = std::vector<Candidate>;

void check_arguments(const Tensor& logits, const SamplingOptions& options) {
  check<TypeError>(logits.is_floating_point(), "logits must be floating-point, but are {}",
                   logits.dtype());
  check<ValueError>(
      logits.dim() > 0 && logits.numel() > 0 && logits.numel() == logits.size(-1) &&
          logits.numel() <= INT32_MAX,
      "logits must be one row, but have sizes {}. Select the last position of one sequence",
      logits.sizes());
  check<ValueError>(options.repetition_penalty > 0 && std::isfinite(options.repetition_penalty),
                    "repetition_penalty must be above 0, but is {}", options.repetition_penalty);
  check<ValueError>(options.temperature >= 0, "temperature must be 0 or more, but is {}",
                    options.temperature);
  check<ValueError>(options.top_k >= 0, "top_k must be 0 or more, but is {}", options.top_k);
  check<ValueError>(options.top_p >= 0 && options.top_p <= 1,
                    "top_p must be from 0 to 1, but is {}", options.top_p);
}

/// A token is penalised once, however often it came.
Tensor penalised(const Tensor& scores, IntArrayRef history, float penalty) {
  Tensor result = scores.clone();
  for (const int64_t id : history) {
    check<IndexError>(id >= 0 && id < scores.numel(),
                      "the history has id {}, but there are {} logits", id, scores.numel());
    const float score = scores.data_ptr<float>()[id];
    result.data_ptr<float>()[id] = score < 0 ? score * penalty : score / penalty;
  }
  return result;
}

/// Those that weigh at least `lightest`, and more than 0.
Candidates candidates_from(const Tensor& weights, float lightest) {
  lightest = std::max(lightest, Limits::min());
  const float* weight = weights.data_ptr<float>();
  const auto size = static_cast<int32_t>(weights.numel());
  // With a spare place at the end, the loop needs no branch.
  Candidates candidates(count_nonzero(weights.ge(lightest)).item<int64_t>() + 1);
  size_t count = 0;
  for (int32_t id = 0; id < size; ++id) {
    candidates[count] = {weight[id], id};
    count += weight[id] >= lightest ? 1 : 0;
  }
  candidates.pop_back();
  return candidates;
}

double weight_of(Candidates::const_iterator first, Candidates::const_iterator last) {
  double sum = 0;
  for (; first != last; ++first) sum += first->weight;
  return sum;
}

/// Keeps the fewest candidates that weigh `wanted`. It halves the range in doubt, as sorting a
/// whole vocabulary would take longer than a small model's step.
void keep_heaviest(Candidates& candidates, double wanted) {
  const auto is_before = [](Candidate a, Candidate b) {
    return a.weight != b.weight ? a.weight > b.weight : a.id < b.id;
  };
  auto first = candidates.begin();
  auto last = candidates.end();
  while (last - first > 1) {
    const auto middle = first + (last - first) / 2;
    std::nth_element(first, middle, last, is_before);
    if (const double heavier = weight_of(first, middle); heavier >= wanted) {
      last = middle;
    } else {
      wanted -= heavier;
      first = middle;
    }
  }
  candidates.erase(last, candidates.end());
}

/// The heaviest of `weights` is 1.
Candidates nucleus_of(const Tensor& weights, double top_p) {
  if (top_p == 1) return candidates_from(weights, 0);
  const auto total = weights.sum().item<double>();
  // All that are lighter than this cannot make up what is left out.
  const double lightest = std::min(1.0, (1 - top_p) * total / static_cast<double>(weights.numel()));
  Candidates candidates = candidates_from(weights, static_cast<float>(lightest));
  keep_heaviest(candidates, top_p * total);
  return candidates;
}

int64_t draw(const Candidates& candidates, const Generator& generator) {
  const auto source = generator.defined() ? generator : default_generator();
  double left =
      rand({}, source, kDouble).item<double>() * weight_of(candidates.begin(), candidates.end());
  for (const Candidate& each : candidates) {
    left -= each.weight;
    if (left < 0) return each.id;
  }
  return candidates.back().id;
}

}  // namespace

int64_t sample_token(const Tensor& logits, const SamplingOptions& options, IntArrayRef history,
                     const Generator& generator) try {
  check_arguments(logits, options);
  Tensor scores = logits.detach().reshape(-1).to(kCPU, kFloat).resolve_neg().contiguous();
  if (options.repetition_penalty != 1)
    scores = penalised(scores, history, static_cast<float>(options.repetition_penalty));

  const auto best = argmax(scores).item<int64_t>();
  const float top = scores.data_ptr<float>()[best];
  check<ValueError>(!std::isnan(top), "logit {} is NaN", best);
  check<ValueError>(top > -Limits::infinity(),
                    "all logits are minus infinity, so no token is allowed");
  if (options.temperature == 0 || top == Limits::infinity()) return best;

  const double coldness = std::clamp<double>(1 / options.temperature, Limits::min(), Limits::max());
  const Tensor weights = scores.sub(top).mul_(coldness).exp_();
  if (options.top_k > 0 && options.top_k < scores.numel()) {
    weights.masked_fill_(scores.lt(std::get<0>(topk(scores, options.top_k))[-1]), 0);
  }
  return draw(nucleus_of(weights, options.top_p), generator);
} catch (Error& error) {
  error.set_operator("sample_token");
  throw;
}

}  // namespace rush
