#pragma once

#include <cmath>

#include "core/host_device.h"

namespace rush {

/// log(e^a + e^b). The larger term is taken out, so that no exponential overflows.
RUSH_HOST_DEVICE inline double log_add_exp(double a, double b) {
  if (std::isinf(a) && a == b) return a;
  return (a < b ? b : a) + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace rush
