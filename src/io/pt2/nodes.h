// Turns an archive's nodes into calls of our operators, checked against their schemas.
#pragma once

#include "graph/program.h"
#include "io/pt2/scope.h"

namespace rush::io::pt2 {

class NodeReader {
 public:
  NodeReader(ExportedProgram& program, Unsupported& unsupported)
      : program_(program), unsupported_(unsupported) {}

  /// Appends the nodes of `graph`, whose inputs `scope` already has. Returns its outputs.
  std::vector<Operand> read_body(const Json& graph, Scope& scope);

  /// Appends `destination.copy_(source)`.
  void add_copy(const Operand& destination, const Operand& source);

 private:
  void read_node(const Json& json, Scope& scope);
  bool inline_region(std::string_view target, const Json& json, Scope& scope);
  void note_missing(const Json& json);

  ExportedProgram& program_;
  Unsupported& unsupported_;
};

}  // namespace rush::io::pt2
