// Reading and changing a model's weights.

#include "capi/boundary.h"
#include "capi/handles.h"
#include "core/check.h"
#include "core/text.h"

using namespace rush;
using namespace rush::capi;

namespace {

WeightSet set_numbered(int64_t set) {
  check<ValueError>(set == RUSH_ACTIVE_SET || set == RUSH_INACTIVE_SET,
                    "expected RUSH_ACTIVE_SET or RUSH_INACTIVE_SET, but got {}", set);
  return set == RUSH_ACTIVE_SET ? WeightSet::Active : WeightSet::Inactive;
}

NamedTensors views_of(ArrayRef<RushNamedTensor> weights) {
  NamedTensors views;
  for (const auto& [name, description] : weights) {
    required(name, "name");
    try {
      views.emplace_back(name, view_of(description));
    } catch (Error& error) {
      error.add_context("weight " + quoted(name));
      throw;
    }
  }
  return views;
}

}  // namespace

RushStatus rush_model_read_weight(const RushModel* model, const char* name, int64_t set,
                                  RushManagedTensor** weight) {
  return status_of([&] {
    const Model& loaded = required(model, "model").model;
    lend_all(loaded.weight(required_text(name, "name"), set_numbered(set)),
             &required(weight, "weight"));
  });
}

RushStatus rush_model_update_weights(RushModel* model, const RushNamedTensor* weights, size_t count,
                                     const RushUpdateOptions* options) {
  return status_of([&] {
    const RushUpdateOptions chosen = read_options(options);
    required(model, "model")
        .model.update_weights(views_of(required_array(weights, count, "weights")),
                              {.set = set_numbered(chosen.set),
                               .borrow = chosen.borrow != 0,
                               .require_all = chosen.require_all != 0});
  });
}

RushStatus rush_model_swap_weights(RushModel* model) {
  return status_of([&] { required(model, "model").model.swap_weights(); });
}

RushStatus rush_model_free_inactive_weights(RushModel* model) {
  return status_of([&] { required(model, "model").model.free_inactive_weights(); });
}
