#include "graph/passes/passes.h"

namespace rush {

ArrayRef<Pass> optimisation_passes() {
  // Fusion counts uses, so dead code goes before each pass that fuses.
  static constexpr Pass kPasses[] = {
      {"update_in_place", update_in_place},
      {"remove_identities", remove_identities},
      {"remove_dead_code", remove_dead_code},
      {"remove_mutation", remove_mutation},
      {"optimise_bodies", optimise_bodies},
      {"recompose", recompose},
      {"recognise_activations", recognise_activations},
      {"pack_weights", pack_weights},
      {"remove_dead_code", remove_dead_code},
      {"fold_batch_norm", fold_batch_norm},
      {"remove_dead_code", remove_dead_code},
      {"fuse_epilogues", fuse_epilogues},
      {"remove_dead_code", remove_dead_code},
      {"merge_duplicates", merge_duplicates},
      {"relax_layouts", relax_layouts},
  };
  return kPasses;
}

void optimise(Graph& graph) {
  for (const Pass& pass : optimisation_passes()) pass.run(graph);
}

}  // namespace rush
