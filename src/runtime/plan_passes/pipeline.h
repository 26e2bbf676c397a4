#pragma once

#include <rushlight/load_options.h>

#include "runtime/plan.h"

namespace rush {

struct PlanPass {
  const char* name;
  void (*run)(Plan&, DeviceType);
};

/// In the order in which a traced plan goes through them.
ArrayRef<PlanPass> plan_passes();

/// Those that the options switch off.
PlanPassSet disabled_plan_passes(const LoadOptions& options);

void optimise(Plan& plan, DeviceType device, PlanPassSet disabled);

}  // namespace rush
