#include "autograd/engine.h"

#include <queue>
#include <unordered_map>

#include <rushlight/autograd/grad_mode.h>

#include "autograd/accumulate.h"
#include "autograd/autocast_state.h"
#include "autograd/hooks.h"
#include "core/check.h"

namespace rush::autograd {
namespace {

// What one backward pass knows of a step.
struct Task {
  Step* step = nullptr;
  /// The edges to it whose steps have yet to run.
  size_t waiting_for = 0;
  bool runs = false;
  bool is_target = false;
  Gradients gradients;

  bool is_needed() const { return runs || is_target; }
};

struct RunsLater {
  bool operator()(const Task* a, const Task* b) const {
    return a->step->priority() < b->step->priority();
  }
};

void check_no_nan(const Gradients& gradients) {
  const NoGradGuard no_grad;
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined() || gradients[i].is_meta()) continue;
    check(!gradients[i].isnan().any().item<bool>(), "gradient {} has a NaN", i);
  }
}

class BackwardPass {
 public:
  explicit BackwardPass(BackwardRequest request)
      : request_(std::move(request)), results_(request_.accumulates ? 0 : request_.targets.size()) {
    for (size_t i = 0; i < request_.targets.size(); ++i) {
      targets_.emplace(request_.targets[i].function.get(), i);
    }
    for (const Edge& root : request_.roots) explore(step_of(root));
  }

  Gradients run() && {
    for (const Edge& root : request_.roots) ++task_of(root).waiting_for;
    for (size_t i = 0; i < request_.roots.size(); ++i) {
      const Edge& root = request_.roots[i];
      if (task_of(root).is_needed()) deliver(root, std::move(request_.gradients[i]));
    }
    while (!ready_.empty()) {
      Task& task = *ready_.top();
      ready_.pop();
      run_with_context(task);
    }
    return std::move(results_);
  }

 private:
  Task& task_of(const Edge& edge) { return tasks_.find(edge.function.get())->second; }

  // Depth first, with a stack of its own: a graph may be a million steps deep.
  void explore(Step& root) {
    std::vector<std::pair<Task*, size_t>> path;
    const auto enter = [&](Step& step) {
      const auto [place, is_new] = tasks_.try_emplace(&step);
      place->second.step = &step;
      if (is_new) path.emplace_back(&place->second, 0);
    };
    enter(root);
    while (!path.empty()) {
      auto& [task, visited] = path.back();
      const std::vector<Edge>& edges = task->step->next_edges();
      if (visited == edges.size()) {
        decide(*task);
        path.pop_back();
      } else if (const Edge& edge = edges[visited++]; edge.is_valid()) {
        enter(step_of(edge));
      }
    }
  }

  // Once all the steps after it are decided.
  void decide(Task& task) {
    task.is_target = targets_.contains(task.step);
    const bool is_leaf = task.step->next_edges().empty();
    task.runs = targets_.empty() || (task.is_target && is_leaf && request_.accumulates);
    for (const Edge& edge : task.step->next_edges()) {
      if (!edge.is_valid() || !task_of(edge).is_needed()) continue;
      task.runs = true;
      ++task_of(edge).waiting_for;
    }
  }

  void deliver(const Edge& edge, Tensor gradient) {
    Task& task = task_of(edge);
    task.gradients.resize(task.step->result_count());
    if (gradient.defined()) {
      add_gradient(task.gradients[edge.input_nr],
                   fit_gradient(std::move(gradient), task.step->expected(edge.input_nr)));
    }
    if (--task.waiting_for == 0) ready_.push(&task);
  }

  void run_with_context(Task& task) try { run_task(task); } catch (Error& error) {
    const std::string_view site = task.step->call_site();
    error.add_context(site.empty() ? task.step->name()
                                   : format_message("the forward call was made at\n{}and its {}",
                                                    site, task.step->name()));
    throw;
  }

  void run_task(Task& task) {
    Step& step = *task.step;
    Gradients gradients = std::move(task.gradients);
    if (const Hooks* hooks = step.hooks()) {
      hooks->run(gradients);
      if (request_.accumulates) hooks->fill_retained(step, gradients);
    }
    if (task.is_target && !request_.accumulates) capture(step, gradients);
    if (!task.runs) return;

    const std::vector<Edge>& edges = step.next_edges();
    Wanted wanted(edges.size());
    for (size_t i = 0; i < edges.size(); ++i) {
      wanted[i] = edges[i].is_valid() && task_of(edges[i]).is_needed();
    }
    Gradients found = apply(step, std::move(gradients), wanted);
    if (AnomalyMode::is_enabled() && AnomalyMode::should_check_nan()) check_no_nan(found);
    for (size_t i = 0; i < edges.size(); ++i) {
      if (wanted[i]) deliver(edges[i], std::move(found[i]));
    }
  }

  Gradients apply(Step& step, Gradients gradients, const Wanted& wanted) const {
    const std::lock_guard lock(step.mutex());
    Gradients found = step.apply(std::move(gradients), wanted);
    if (!request_.retain_graph) step.release_saved();
    return found;
  }

  void capture(const Step& step, const Gradients& gradients) {
    for (auto [target, end] = targets_.equal_range(&step); target != end; ++target) {
      results_[target->second] = gradients[request_.targets[target->second].input_nr];
    }
  }

  BackwardRequest request_;
  Gradients results_;
  /// Each target's step, and its place in the request.
  std::unordered_multimap<const Node*, size_t> targets_;
  std::unordered_map<const Node*, Task> tasks_;
  std::priority_queue<Task*, std::vector<Task*>, RunsLater> ready_;
};

using Callbacks = std::vector<std::function<void()>>;

constinit thread_local Callbacks* outermost_callbacks = nullptr;

class CallbackScope {
 public:
  CallbackScope() {
    if (outermost_callbacks == nullptr) outermost_callbacks = &callbacks_;
  }
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;
  ~CallbackScope() {
    if (outermost_callbacks == &callbacks_) outermost_callbacks = nullptr;
  }

  void call_all() {
    for (const auto& callback : std::exchange(callbacks_, {})) callback();
  }

 private:
  Callbacks callbacks_;
};

}  // namespace

void call_after_backward(std::function<void()> callback) {
  check(outermost_callbacks != nullptr, "no backward pass is under way");
  outermost_callbacks->push_back(std::move(callback));
}

Gradients run_backward(BackwardRequest request) {
  // Gradients are ordinary tensors, in the dtypes of the forward pass.
  const InferenceMode no_inference(false);
  const AutoGradMode recording(request.create_graph);
  const AutocastScope no_autocast({});
  CallbackScope callbacks;
  Gradients found = BackwardPass(std::move(request)).run();
  callbacks.call_all();
  return found;
}

}  // namespace rush::autograd
