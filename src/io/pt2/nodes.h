// Turns an archive's nodes into calls of our operators, checked against their schemas.
#pragma once

#include "graph/program.h"
#include "io/pt2/scope.h"

namespace rush::io::pt2 {

class NodeReader {
 public:
  NodeReader(ExportedProgram& program, Unsupported& unsupported)
      : program_(program), unsupported_(unsupported) {}

  /// Appends the nodes of `graph` to that of `scope`, which has its inputs. Returns its outputs.
  std::vector<Operand> read_body(const Json& graph, Scope& scope);

 private:
  void read_node(const Json& json, Scope& scope);
  void read_call(Node node, bool has_token, const Json& json, Scope& scope);
  void inline_region(std::string_view kind, const Node& region, const Json& json, Scope& scope);
  void read_control_flow(Node node, const Json& json, Scope& scope);
  Graph read_nested_graph(const Json& json);
  void note_missing(const Json& json);
  bool can_run() const { return program_.missing_operators.empty(); }

  ExportedProgram& program_;
  Unsupported& unsupported_;
  /// Those of the regions around the node that is being read.
  AutocastState autocast_;
  std::string name_prefix_;
  size_t node_count_ = 0;
  size_t depth_ = 0;
};

}  // namespace rush::io::pt2
