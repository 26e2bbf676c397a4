#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <rushlight/weights.h>

#include "graph/graph.h"

namespace rush {

struct Weight {
  using Role = WeightInfo::Role;

  /// As in the state dict: "encoder.layer.0.output.dense.weight".
  std::string name;
  Role role = Role::Parameter;
  /// Weights that share a blob in the file, such as tied ones, share a storage here.
  TensorBase tensor;
  bool requires_grad = false;
  /// Parameters are in the state dict, and buffers unless they are not persistent.
  bool in_state_dict = false;
  /// Where PyTorch had it, as the archive's graph expects.
  std::string device_type = "cpu";
  std::optional<int64_t> device_index;
  /// Set if the reader left that for later: throws if the storage is damaged. It reads all of the
  /// storage, so call it just before its use. Of weights that share one, the first has it.
  std::function<void()> verify;
};

/// The sizes that a symbol, or a formula over one, was exported for.
struct SizeRange {
  SymExpr expression;
  std::optional<int64_t> min;
  std::optional<int64_t> max;
};

/// A condition on the inputs that the graph relies on. It is written over `size_symbol`,
/// `stride_symbol` and `value_symbol`, whose indices are those of `Graph::inputs`.
struct Guard {
  SymExpr condition;
  /// How a message shows it.
  std::string text;
};

/// A model as `torch.export` saved it.
///
/// Python constants given to `export` are literals in the graph, not inputs. A functional graph's
/// mutation outputs are `copy_` nodes at its end, so the outputs are the user's alone. No-grad and
/// autocast regions are inlined, and their nodes are named "region/node".
struct ExportedProgram {
  Graph graph;
  /// In step with `graph.weights`, `graph.inputs` and `graph.outputs`.
  std::vector<Weight> weights;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  /// The archive's placeholder name of each input, which `run` accepts too.
  std::vector<std::string> placeholder_names;

  std::vector<SizeRange> ranges;
  std::vector<Guard> guards;

  /// In step with `graph.inputs`, with numbers as 0-d tensors. If the archive has none that can be
  /// read, the string says why.
  std::vector<TensorBase> example_inputs;
  std::string why_no_example_inputs;

  /// How often each operator that we lack occurs. Their nodes have a null `op`.
  std::map<std::string, int64_t> missing_operators;

  /// Takes the file's pages behind a tensor out of memory, without making it invalid. It does
  /// nothing for a tensor that is not mapped from the file.
  std::function<void(const TensorBase&)> release_pages;
};

}  // namespace rush
