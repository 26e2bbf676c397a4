#include "autograd/step.h"

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/ops/real.h>

#include "autograd/call_site.h"
#include "autograd/hooks.h"
#include "core/check.h"
#include "core/shape.h"

namespace rush::autograd {
namespace {

constinit std::atomic<uint64_t> steps_made{0};

// The list of the outermost `release` on this thread.
constinit thread_local std::vector<std::shared_ptr<Node>>* postponed = nullptr;

}  // namespace

Tensor fit_gradient(Tensor gradient, const GradientSpec& spec) {
  if (gradient.sizes() != spec.sizes) {
    check(broadcasts_to(spec.sizes, gradient.sizes()),
          "expected a gradient of sizes {}, but got {}", spec.sizes, gradient.sizes());
    gradient = gradient.sum_to_size(spec.sizes);
  }
  if (spec.dtype && gradient.dtype() != *spec.dtype) {
    if (gradient.is_complex() && !isComplexType(*spec.dtype)) gradient = real(gradient);
    gradient = gradient.to(*spec.dtype);
  }
  return gradient.device() == spec.device ? gradient : gradient.to(spec.device);
}

Node::~Node() {
  for (Edge& edge : edges_) release(edge.function);
}

Step::Step(std::vector<Edge> edges)
    : Node(std::move(edges)), sequence_number_(steps_made.fetch_add(1, std::memory_order_relaxed)) {
  if (AnomalyMode::is_enabled()) call_site_ = std::make_unique<std::string>(describe_call_site());
}

Step::~Step() { delete hooks_.load(); }

Edge Step::add_result(const TensorBase& result) {
  results_.push_back(result.defined() ? GradientSpec::of(result) : GradientSpec{{}, {}, kCPU});
  return {shared_from_this(), static_cast<uint32_t>(results_.size() - 1)};
}

Hooks& Step::ensure_hooks() {
  Hooks* known = hooks_.load();
  if (known != nullptr) return *known;
  auto made = std::make_unique<Hooks>();
  return hooks_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

void release(std::shared_ptr<Node>& node) {
  if (node == nullptr) return;
  if (postponed != nullptr) return postponed->push_back(std::move(node));
  std::vector<std::shared_ptr<Node>> waiting;
  postponed = &waiting;
  node.reset();
  while (!waiting.empty()) {
    const std::shared_ptr<Node> next = std::move(waiting.back());
    waiting.pop_back();
  }
  postponed = nullptr;
}

}  // namespace rush::autograd
