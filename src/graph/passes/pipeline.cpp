#include "graph/passes/pipeline.h"

#include <algorithm>

#include "graph/passes/convolution_passes.h"
#include "graph/passes/int8_passes.h"
#include "graph/passes/layout_passes.h"
#include "graph/passes/passes.h"
#include "graph/passes/precision_passes.h"
#include "graph/passes/state_passes.h"
#include "graph/passes/transformer_passes.h"
#include "kernels/_attend_between.h"
#include "kernels/_convolution_chain.h"
#include "kernels/_int8_linear.h"
#include "kernels/_narrow_linear.h"
#include "kernels/_pack_stacked_weights.h"
#include "kernels/_packed_linear.h"
#include "kernels/_rescaled_convolution.h"

namespace rush {
namespace {

// For a pass that no option concerns.
template <void (*Run)(Graph&)>
void plain(Graph& graph, const LoadOptions&) {
  Run(graph);
}

}  // namespace

ArrayRef<Pass> optimisation_passes() {
  // Fusion counts uses, so dead code goes before each pass that fuses.
  static constexpr Pass kPasses[] = {
      {"update_in_place", plain<update_in_place>},
      {"remove_identities", plain<remove_identities>},
      {"remove_dead_code", plain<remove_dead_code>},
      {"forward_counters", plain<forward_counters>},
      {"remove_mutation", plain<remove_mutation>},
      {"widen_halves", widen_halves},
      {"optimise_bodies", optimise_bodies},
      {"recompose", plain<recompose>},
      {"remove_dead_code", plain<remove_dead_code>},
      {"merge_duplicates", plain<merge_duplicates>},
      {"recognise_activations", plain<recognise_activations>},
      {"recognise_norms", plain<recognise_norms>},
      {"recognise_rotary", plain<recognise_rotary>},
      {"recognise_attention", plain<recognise_attention>},
      {"recognise_linear_layers", plain<recognise_linear_layers>},
      {"simplify_attention", plain<simplify_attention>},
      {"remove_copies", plain<remove_copies>},
      {"absorb_views", plain<absorb_views>},
      {"skip_unused_rows", plain<skip_unused_rows>},
      {"fold_scales", fold_scales},
      {"absorb_views", plain<absorb_views>},
      {"merge_products", plain<merge_products>},
      {"bound_attention", plain<bound_attention>, &kernels::_attend_between},
      {"narrow_products", narrow_products},
      {"pack_weights", plain<pack_weights>, &kernels::_packed_linear},
      {"remove_dead_code", plain<remove_dead_code>},
      {"fold_batch_norm", plain<fold_batch_norm>},
      {"remove_dead_code", plain<remove_dead_code>},
      {"fuse_epilogues", plain<fuse_epilogues>},
      {"remove_dead_code", plain<remove_dead_code>},
      {"multiply_exported_levels", plain<multiply_exported_levels>, &kernels::_int8_linear},
      {"narrow_weights", narrow_weights, &kernels::_narrow_linear},
      {"quantize_to_int8", quantize_to_int8, &kernels::_int8_linear},
      {"remove_dead_code", plain<remove_dead_code>},
      {"merge_duplicates", plain<merge_duplicates>},
      {"pack_without_joining", plain<pack_without_joining>, &kernels::_pack_stacked_weights},
      {"fold_padding", fold_padding},
      {"fold_rescaling", plain<fold_rescaling>, &kernels::_rescaled_convolution},
      {"remove_dead_code", plain<remove_dead_code>},
      {"expand_batch_norm", plain<expand_batch_norm>},
      {"chain_convolutions", plain<chain_convolutions>, &kernels::_convolution_chain},
      {"remove_dead_code", plain<remove_dead_code>},
      {"relax_layouts", plain<relax_layouts>},
      {"keep_channels_last", plain<keep_channels_last>},
  };
  return kPasses;
}

bool is_disabled(std::string_view pass, const LoadOptions& options) {
  // The other passes change layouts, and count on this one to hide that.
  if (pass == "relax_layouts") return false;
  const std::vector<std::string>& names = options.disabled_passes;
  return std::find(names.begin(), names.end(), pass) != names.end();
}

void optimise(Graph& graph, const LoadOptions& options) {
  for (const Pass& pass : optimisation_passes()) {
    const bool suits_device =
        pass.needs == nullptr || pass.needs->find(options.device.type()) != nullptr;
    if (suits_device && !is_disabled(pass.name, options)) pass.run(graph, options);
  }
}

}  // namespace rush
