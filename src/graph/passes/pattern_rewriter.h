#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "graph/rewriter.h"

namespace rush {

/// The size of one dimension.
struct Size {
  Size(int64_t size) : symbolic(size), example(size) {}  // Implicit: most are plain numbers.
  Size(SymExpr expression, int64_t at_export)
      : symbolic(std::move(expression)), example(at_export) {}

  std::optional<int64_t> constant() const { return symbolic.constant(); }
  /// True only if they are equal in every run.
  bool operator==(const Size& other) const { return symbolic == other.symbolic; }

  SymExpr symbolic;
  /// Negative if it depends on data.
  int64_t example;
};

/// Throws unless there is such a dimension. The ranks that an archive records may contradict its
/// operators, and no pass can see that before it has looked.
size_t checked_dimension(size_t dim, size_t rank);

struct Shape : std::vector<Size> {
  using vector::vector;

  Size& operator[](size_t dim) { return data()[checked_dimension(dim, size())]; }
  const Size& operator[](size_t dim) const { return data()[checked_dimension(dim, size())]; }
  Size& front() { return (*this)[0]; }
  const Size& front() const { return (*this)[0]; }
  Size& back() { return (*this)[size() - 1]; }
  const Size& back() const { return (*this)[size() - 1]; }
};

enum class Arithmetic : uint8_t { Add, Subtract, Multiply, Divide };
using OperandPair = std::array<Operand, 2>;

/// The two operands of a plain sum, difference, product or quotient, by any of its names.
std::optional<OperandPair> operands_of(const Node* node, Arithmetic kind);
/// Both orders of a commutative operation's operands, or none.
std::vector<OperandPair> either_order(const std::optional<OperandPair>& operands);

bool is_same_value(const Operand& a, const Operand& b);
/// Whether `node` is a call of one of these, in any overload that has no effects.
bool calls(const Node* node, std::initializer_list<std::string_view> names);
/// Whether any node does. It is far quicker than a sweep that finds nothing.
bool has_call(const Graph& graph, std::initializer_list<std::string_view> names);
Operand result_of(const Node& node);
/// A literal dimension, or a list of one, counted from the front.
std::optional<int64_t> dimension_in(const Operand& argument, size_t rank);
/// The order that leaves all of `rank` dimensions in place.
DimVector identity_order(size_t rank);
DimVector inverse_order(IntArrayRef order);

/// A `Rewriter` for passes that match formulas of several nodes. It sees through the different
/// spellings of a view, and records the dtype and sizes of what it adds, for the passes after it.
class PatternRewriter : public Rewriter {
 public:
  explicit PatternRewriter(Graph& graph);

  /// `rewrite` returns what is to stand for the node's first result, or None. It is not shown nodes
  /// with effects, or those whose result is written or has its strides observed, so a replacement
  /// may have any layout. Dead code is removed afterwards.
  void replace_each(detail::FunctionRef<Operand(const Node&)> rewrite);

  /// Empty, and `Undefined`, for anything but a tensor.
  Shape shape_of(const Operand& operand) const;
  size_t rank_of(const Operand& operand) const;
  ScalarType dtype_of(const Operand& operand) const;
  /// It only steers choices: a count may be out of date.
  int64_t uses_of(const Operand& operand) const;
  bool is_written(const Operand& operand) const;

  /// The node that defines `operand`, unless a write could have changed what it read or gave.
  const Node* source(const Operand& operand) const;
  /// The same, if nothing else uses `operand`.
  const Node* sole_source(const Operand& operand) const;

  /// Whether the node gives the elements of its first argument in their order, as a view or not.
  bool only_reshapes(const Node* node) const;
  /// Whether it converts its first argument from one floating-point dtype to another.
  bool only_casts(const Node* node) const;
  /// The argument of `permute` that does what the node does.
  std::optional<DimVector> permutation_of(const Node* node) const;
  /// The number in all elements of a literal, or of a tensor from a factory such as `full`.
  std::optional<double> uniform_value(const Operand& operand) const;

  struct Scaled {
    Operand tensor;
    double factor;
  };
  /// For a node that multiplies or divides a floating-point tensor by a finite number other than 0.
  std::optional<Scaled> as_scaled(const Node* node) const;

  /// Adds a call whose result has this shape and dtype. If it cannot be used, since a user gave its
  /// operator a kernel, the current node is not replaced.
  Operand add(std::string_view name, std::vector<Operand> inputs, const Shape& shape,
              ScalarType dtype);
  /// The result has the shape and dtype of the first argument.
  Operand add_like(std::string_view name, std::vector<Operand> inputs);
  /// The result has the shape that the arguments broadcast to.
  Operand add_pointwise(std::string_view name, std::vector<Operand> inputs, ScalarType dtype);

  /// These add nothing where an earlier value will do.
  Operand permuted(Operand tensor, IntArrayRef order);
  Operand reshaped(Operand tensor, const Shape& shape);
  Operand expanded(const Operand& tensor, const Shape& shape);
  Operand with_rank(Operand tensor, size_t rank);
  Operand cast(const Operand& tensor, ScalarType dtype);
  /// A negative `start` counts from the end.
  Operand sliced(const Operand& tensor, int64_t dim, int64_t start, int64_t length);

  /// Whether something that was added for the current node cannot be used.
  bool has_failed() const { return failed_; }

 private:
  struct SizeSource {
    ValueId value;
    /// Negative if the value is the number itself.
    int64_t dim;
  };

  const SizeSource* find_source(const SymExpr& size);
  Operand sizes_operand(const Shape& shape, bool may_infer_one);

  Graph& graph_;
  std::vector<int64_t> uses_;
  /// Values that are defined by now, from which symbolic sizes can be read.
  std::vector<ValueId> seen_;
  size_t indexed_ = 0;
  std::unordered_map<std::string, SizeSource> size_sources_;
  /// Added views of written storages, which `Aliases` does not know.
  std::unordered_set<ValueId> written_views_;
  bool replaces_output_ = false;
  bool failed_ = false;
};

}  // namespace rush
