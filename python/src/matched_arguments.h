#pragma once

#include <array>
#include <string>
#include <vector>

#include "overload_set.h"
#include "values.h"

namespace rush::python {

/// A call's objects, in the order of one schema's arguments. Trying a schema that does not fit
/// converts nothing, throws nothing and formats nothing.
class MatchedArguments {
 public:
  MatchedArguments(const Schema& schema, Convention convention);
  MatchedArguments(const MatchedArguments&) = delete;
  MatchedArguments& operator=(const MatchedArguments&) = delete;

  /// Whether each object has a place, and each argument an object or a default.
  bool place(const CallArguments& arguments);
  bool have_types(Leniency leniency);

  /// Null where the default applies.
  ArrayRef<PyObject*> objects() const { return {objects_, schema_.arguments.size()}; }
  /// Whether a factory was given `requires_grad=True`, which no schema has.
  bool requires_grad() const { return requires_grad_; }
  /// Why `place` or `have_types` said no.
  std::string problem() const;

 private:
  enum class Problem { TooMany, Unknown, Twice, Missing, WrongType };

  bool place_positional(const CallArguments& arguments);
  bool place_named(std::string_view name, PyObject* object);
  bool place_outputs(PyObject* outputs);
  bool put(size_t index, PyObject* object);
  bool refuse(Problem problem, size_t index = 0);

  const Schema& schema_;
  Convention convention_;
  std::array<PyObject*, 12> few_{};
  std::vector<PyObject*> many_;
  PyObject** objects_ = few_.data();
  /// The 2 and 3 of `x.view(2, 3)`, as a tuple.
  nb::object gathered_sizes_;
  bool requires_grad_ = false;

  Problem problem_ = Problem::Missing;
  /// Which argument has the problem; for `TooMany`, how many may be given.
  size_t culprit_ = 0;
  std::string_view unknown_name_;
};

}  // namespace rush::python
