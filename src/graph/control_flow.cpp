#include "graph/control_flow.h"

#include <rushlight/ops/empty.h>
#include <rushlight/ops/zeros.h>

#include <algorithm>

#include "core/check.h"

namespace rush {

constinit const Operator kCond{.declaration = "higher_order::cond() -> Tensor[]"};
constinit const Operator kWhileLoop{.declaration = "higher_order::while_loop() -> Tensor[]"};
constinit const Operator kScan{.declaration = "higher_order::scan() -> Tensor[]"};
constinit const Operator kMap{.declaration = "higher_order::map_impl() -> Tensor[]"};
constinit const Operator kAssociativeScan{.declaration =
                                              "higher_order::associative_scan() -> Tensor[]"};

namespace {

bool is_true(const IValue& predicate) {
  return predicate.is_tensor() ? Tensor(predicate.to_tensor()).is_nonzero()
                               : predicate.to_scalar().toBool();
}

// The results of a loop whose body never ran are copies of what it was given.
Stack carried_results(Stack arguments, size_t count, bool body_ran) {
  arguments.resize(count);
  for (IValue& value : arguments) {
    if (!body_ran && value.is_tensor()) value = Tensor(value.to_tensor()).clone();
  }
  return arguments;
}

Stack run_while_loop(const ControlFlow& loop, Stack arguments, BodyRunner run_body) {
  bool body_ran = false;
  while (is_true(run_body(loop.bodies[0], arguments)[0])) {
    Stack next = run_body(loop.bodies[1], arguments);
    std::move(next.begin(), next.end(), arguments.begin());
    body_ran = true;
  }
  return carried_results(std::move(arguments), loop.carried, body_ran);
}

// The tensors that a scan takes apart along their first dimension.
class SlicedInputs {
 public:
  SlicedInputs(const ControlFlow& scan, const Stack& arguments) : first_(scan.carried) {
    for (size_t i = 0; i < scan.sliced; ++i) {
      const Tensor& tensor = tensors_.emplace_back(arguments[first_ + i].to_tensor());
      check(tensor.defined() && tensor.dim() > 0, "expected a tensor with rows to loop over");
      check(tensor.size(0) == length(), "expected tensors of one length, but got {} and {}",
            length(), tensor.size(0));
    }
  }

  int64_t length() const { return tensors_[0].size(0); }

  // With no rows at all, zeros stand in, so that the body can show the sizes of its results.
  void put_row(int64_t row, Stack& arguments) const {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      const Tensor& tensor = tensors_[i];
      arguments[first_ + i] =
          length() > 0 ? tensor.select(0, row) : zeros(tensor.sizes().slice(1), tensor.options());
    }
  }

 private:
  size_t first_;
  std::vector<Tensor> tensors_;
};

// The results that a scan gathers row by row.
class StackedResults {
 public:
  explicit StackedResults(int64_t length) : length_(length) {}

  void set_row(int64_t row, ArrayRef<IValue> values) {
    tensors_.resize(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i].is_none()) continue;
      const Tensor value(values[i].to_tensor());
      if (!tensors_[i].defined()) {
        std::vector<int64_t> sizes = value.sizes().vec();
        sizes.insert(sizes.begin(), length_);
        tensors_[i] = empty(sizes, value.options());
      }
      const IntArrayRef expected = tensors_[i].sizes().slice(1);
      check(value.sizes() == expected,
            "every step must give the same sizes, but the first gave {} and step {} gave {}",
            expected, row, value.sizes());
      if (length_ > 0) tensors_[i].select(0, row).copy_(value);
    }
  }

  void append_to(Stack& results) const {
    results.insert(results.end(), tensors_.begin(), tensors_.end());
  }

 private:
  int64_t length_;
  std::vector<Tensor> tensors_;
};

Stack run_scan(const ControlFlow& scan, Stack arguments, BodyRunner run_body) {
  const SlicedInputs sliced(scan, arguments);
  const bool has_rows = sliced.length() > 0;
  StackedResults stacked(sliced.length());
  for (int64_t row = 0; row < std::max<int64_t>(sliced.length(), 1); ++row) {
    sliced.put_row(row, arguments);
    Stack step = run_body(scan.bodies[0], arguments);
    stacked.set_row(row, ArrayRef<IValue>(step).slice(scan.carried));
    if (has_rows) std::copy_n(step.begin(), scan.carried, arguments.begin());
  }
  Stack results = carried_results(std::move(arguments), scan.carried, has_rows);
  stacked.append_to(results);
  return results;
}

// The body was traced on single rows, so the rows are combined in order and not as a tree.
Stack run_associative_scan(const ControlFlow& scan, Stack arguments, BodyRunner run_body) {
  const SlicedInputs sliced(scan, arguments);
  StackedResults stacked(sliced.length());
  for (int64_t row = 0; row < std::max<int64_t>(sliced.length(), 1); ++row) {
    sliced.put_row(row, arguments);
    const Stack step = row == 0 ? ArrayRef<IValue>(arguments).slice(scan.carried, scan.sliced).vec()
                                : run_body(scan.bodies[0], arguments);
    stacked.set_row(row, step);
    std::copy(step.begin(), step.end(), arguments.begin());
  }
  Stack results;
  stacked.append_to(results);
  return results;
}

}  // namespace

Stack run_control_flow(const Node& node, Stack arguments, BodyRunner run_body) {
  const ControlFlow& control = node.control;
  if (node.op == &kCond) return run_body(control.bodies[is_true(arguments[0]) ? 0 : 1], arguments);
  if (node.op == &kWhileLoop) return run_while_loop(control, std::move(arguments), run_body);
  if (node.op == &kAssociativeScan) {
    return run_associative_scan(control, std::move(arguments), run_body);
  }
  return run_scan(control, std::move(arguments), run_body);
}

void check_bodies_fit(const Node& node) {
  const auto& [bodies, carried, sliced, uses, has_effects] = node.control;
  const size_t results = node.outputs.size();
  const bool has_two_bodies = node.op == &kCond || node.op == &kWhileLoop;
  const bool only_carries = node.op == &kWhileLoop || node.op == &kAssociativeScan;
  check(bodies.size() == (has_two_bodies ? 2 : 1) && has_two_bodies == (sliced == 0) &&
            !node.inputs.empty() && (only_carries ? results == carried : results >= carried),
        "its graphs, inputs and results do not suit {}", node.op->short_name());
  for (const Graph& body : bodies) {
    const size_t expected = node.op == &kWhileLoop && &body == bodies.data() ? 1 : results;
    check(body.inputs.size() == node.inputs.size() && body.outputs.size() == expected,
          "a nested graph should take {} values and give {}, but takes {} and gives {}",
          node.inputs.size(), expected, body.inputs.size(), body.outputs.size());
  }
}

}  // namespace rush
