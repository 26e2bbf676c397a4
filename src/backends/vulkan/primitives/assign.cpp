// Cuts terms into dispatches.

#include <set>

#include "backends/vulkan/primitives/step_program.h"

namespace rush::vulkan_backend {
namespace {

using Node = Term::Node;

class Evaluation {
 public:
  explicit Evaluation(ArrayRef<Assignment> assignments) {
    for (const auto& [target, term] : assignments) {
      if (target.is_absent()) continue;
      Term root = term.to(target.dtype);
      const Node& node = root.node();
      if (!node.is_step() || targets_.contains(&node))
        root = Term(kIdentity, {root}).to(target.dtype);
      targets_[&root.node()] = target;
      roots_.push_back(root);
    }
  }

  void run() {
    for (const Term& root : roots_) make_fit(root.node());
    for (size_t i = 0; i < roots_.size(); ++i) {
      const Node& root = roots_[i].node();
      if (stored_.contains(&root)) continue;
      if (i + 1 == roots_.size() || !store_together(root, roots_[i + 1].node())) store(root);
    }
  }

  View run_into_new_memory(const Node& root) {
    make_fit(root);
    store(root);
    return stored_[&root];
  }

 private:
  StepProgram program_of(const Node& step) const {
    StepProgram program(step.arithmetic, stored_);
    program.add_result(step);
    return program;
  }

  bool is_pending(const Node& node) const { return node.is_step() && !stored_.contains(&node); }

  // Stores what `step` needs, the longest first, until the rest is one dispatch.
  void make_fit(const Node& step) {
    if (!is_pending(step) || !fitting_.insert(&step).second) return;
    for (const Term& argument : step.arguments) {
      make_fit(argument.node());
      if (is_pending(argument.node()) && argument.node().arithmetic != step.arithmetic) {
        store(argument.node());
      }
    }
    while (!program_of(step).fits()) store(longest_argument_of(step));
  }

  const Node& longest_argument_of(const Node& step) const {
    const auto length = [&](const Term& term) {
      return is_pending(term.node()) ? program_of(term.node()).step_count() : 0;
    };
    return std::ranges::max_element(step.arguments, {}, length)->node();
  }

  void store(const Node& step) {
    // What was stored since it was made to fit may have added inputs.
    while (!program_of(step).fits()) store(longest_argument_of(step));
    const StepProgram program = program_of(step);
    const auto found = targets_.find(&step);
    const View target =
        found != targets_.end() ? found->second : View::temporary(program.sizes(), step.dtype);
    program.run(target);
    stored_[&step] = target;
  }

  bool store_together(const Node& first, const Node& second) {
    const View targets[] = {targets_[&first], targets_[&second]};
    if (!is_pending(second) || targets[0].sizes != targets[1].sizes) return false;
    StepProgram program = program_of(first);
    program.add_result(second);
    if (!program.fits()) return false;
    program.run(targets);
    stored_.insert({{&first, targets[0]}, {&second, targets[1]}});
    return true;
  }

  std::vector<Term> roots_;
  StoredSteps targets_;
  StoredSteps stored_;
  std::set<const Node*> fitting_;
};

}  // namespace

void assign(ArrayRef<Assignment> assignments) { Evaluation(assignments).run(); }

View stored(const Term& term) {
  const Term root = term.node().is_step() ? term : Term(kIdentity, {term}).to(term.node().dtype);
  return Evaluation({}).run_into_new_memory(root.node());
}

}  // namespace rush::vulkan_backend
