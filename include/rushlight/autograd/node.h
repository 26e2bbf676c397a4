#pragma once

// The recorded graph, for those who want to look at it.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace rush::autograd {

class Node;

/// Where a gradient goes: to `function`, as the gradient of its forward result `input_nr`.
struct Edge {
  std::shared_ptr<Node> function;
  uint32_t input_nr = 0;

  bool is_valid() const { return function != nullptr; }
  bool operator==(const Edge&) const = default;
};

/// One step of a backward pass. Only Rushlight makes these: see `Function` for your own.
class Node {
 public:
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node();

  /// "MulBackward0" for `mul`, and "AccumulateGrad" for a leaf.
  virtual std::string name() const = 0;

  /// One for each tensor that the forward call took; invalid for those that need no gradient.
  const std::vector<Edge>& next_edges() const { return edges_; }
  const Edge& next_edge(size_t index) const { return edges_.at(index); }
  size_t num_outputs() const { return edges_.size(); }

 private:
  friend class Step;
  explicit Node(std::vector<Edge> edges) : edges_(std::move(edges)) {}

  std::vector<Edge> edges_;
};

}  // namespace rush::autograd
