#include <rushlight/autograd/grad_mode.h>

#include <utility>

#include "autograd/call_site.h"
#include "core/inference_mode.h"
#include "core/os/call_stack.h"
#include "dispatch/layers.h"

namespace rush {

bool GradMode::is_enabled() { return !is_excluded(Layer::Autograd); }

void GradMode::set_enabled(bool enabled) {
  thread_layers.excluded &= ~bit_of(Layer::Autograd);
  if (!enabled) thread_layers.excluded |= bit_of(Layer::Autograd);
}

InferenceMode::InferenceMode(bool enabled)
    : previous_(std::exchange(in_inference_mode, enabled)), grad_mode_(!enabled) {}

InferenceMode::~InferenceMode() { in_inference_mode = previous_; }

bool InferenceMode::is_enabled() { return in_inference_mode; }

namespace autograd {
namespace {

constinit std::atomic<bool> detects_anomalies{false};
constinit std::atomic<bool> checks_nan{true};
constinit std::atomic<std::string (*)()> call_site_source{nullptr};
constinit thread_local int call_site_bans = 0;

}  // namespace

bool AnomalyMode::is_enabled() { return detects_anomalies.load(std::memory_order_relaxed); }
bool AnomalyMode::should_check_nan() { return checks_nan; }

void AnomalyMode::set_enabled(bool enabled, bool check_nan) {
  checks_nan = check_nan;
  detects_anomalies = enabled;
}

NoCallSites::NoCallSites() { ++call_site_bans; }
NoCallSites::~NoCallSites() { --call_site_bans; }

std::string describe_call_site() {
  if (call_site_bans > 0) return {};
  const auto source = call_site_source.load();
  std::string text = source != nullptr ? source() : "";
  return text.empty() ? os::callers_of_library() : text;
}

void set_call_site_source(std::string (*source)()) { call_site_source = source; }

}  // namespace autograd
}  // namespace rush
