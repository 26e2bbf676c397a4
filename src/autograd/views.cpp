#include "autograd/views.h"

#include <rushlight/ops/empty_strided.h>
#include <rushlight/ops/view_as_complex.h>
#include <rushlight/ops/view_as_real.h>

#include "autograd/accumulate.h"
#include "autograd/history.h"
#include "core/check.h"
#include "dispatch/view_base.h"

namespace rush::autograd {
namespace {

Tensor with_signs_flipped(Tensor tensor, const Geometry& geometry) {
  if (geometry.conjugated) tensor = tensor._conj();
  return geometry.negated ? tensor._neg_view() : tensor;
}

// The history of a base after a write to one of its views: the gradient passes through, except in
// the view's elements, where it goes through the step of the call that wrote.
class WriteToView final : public Step {
 public:
  WriteToView(std::vector<Edge> edges, const Tensor& view, Edge write, size_t old_value)
      : Step(std::move(edges)),
        base_(Geometry::of(base_of(view))),
        view_(Geometry::of(view)),
        write_(std::move(write)),
        old_value_(old_value) {}
  ~WriteToView() override { release(write_.function); }

  std::string name() const override { return "CopySlices"; }
  // The graph of a higher order may lead to the write as well, by way of its saved result. It runs
  // after this step, and frees its tensors then.
  void release_saved() override {
    if (write_.function.use_count() == 1) step_of(write_).release_saved();
  }

  Gradients apply(Gradients gradients, const Wanted& wanted) override {
    if (!gradients[0].defined()) return Gradients(wanted.size());
    Tensor whole = writable(std::move(gradients[0]));
    const Tensor part = view_again(whole, base_, view_);

    Step& write = step_of(write_);
    Gradients of_results(write.result_count());
    of_results[write_.input_nr] = part.clone(MemoryFormat::Contiguous);
    const std::lock_guard lock(write.mutex());
    Gradients found = write.apply(std::move(of_results), wanted);

    if (!wanted[old_value_]) return found;
    if (found[old_value_].defined()) {
      part.copy_(fit_gradient(found[old_value_], GradientSpec::of(part)));
    } else {
      part.zero_();
    }
    found[old_value_] = std::move(whole);
    return found;
  }

 private:
  // Reusing the gradient keeps a loop that fills a tensor row by row linear.
  Tensor writable(Tensor gradient) const {
    const ViewSpec& spec = base_.spec;
    if (is_expendable(gradient) && gradient.strides() == spec.strides) return gradient;
    return empty_strided(spec.sizes, spec.strides, gradient.options()).copy_(gradient);
  }

  Geometry base_;
  Geometry view_;
  Edge write_;
  size_t old_value_;
};

}  // namespace

Tensor view_again(const Tensor& tensor, const Geometry& base, const Geometry& view) {
  const Tensor stored = with_signs_flipped(tensor, base);
  const int64_t shift = tensor.storage_offset() - base.spec.offset;
  ViewSpec spec = view.spec;
  Tensor result;
  if (isComplexType(base.spec.dtype) == isComplexType(spec.dtype)) {
    result = stored.as_strided(spec.sizes, spec.strides, spec.offset + shift);
  } else if (stored.is_complex()) {
    // `view_as_real` refuses a lazily conjugated tensor, which a gradient's view may be here.
    const Tensor parts = view_as_real(stored.is_conj() ? stored._conj() : stored);
    result = parts.as_strided(spec.sizes, spec.strides, spec.offset + 2 * shift);
  } else {
    for (int64_t& stride : spec.strides) stride *= 2;
    spec.sizes.push_back(2);
    spec.strides.push_back(1);
    result = view_as_complex(stored.as_strided(spec.sizes, spec.strides, 2 * spec.offset + shift));
  }
  return with_signs_flipped(result, view);
}

void check_recordable_write(const Tensor& tensor) {
  const bool is_view = tensor.is_view();
  const Tensor owner = is_view ? Tensor(base_of(tensor)) : tensor;
  check(!owner.requires_grad() || history_of(owner).is_valid(),
        "{} that requires gradients cannot be written while they are recorded. Turn them off with "
        "NoGradGuard or no_grad(), or write to a clone.",
        is_view ? "a view of a leaf" : "a leaf");
  if (!is_view) return;
  check(!tensor.impl().no_grad_view,
        "a view that was taken with gradients off cannot be written with them on. Take the view "
        "and write to it in the same mode.");
  check(!state_of(tensor).is_custom_view,
        "a view that a custom function returned cannot be written. Clone it first.");
}

void record_write(const Tensor& tensor, Edge edge, size_t old_value) {
  const Tensor base(base_of(tensor));
  if (!base.defined() || !base.is_alias_of(tensor)) return set_history(tensor, std::move(edge));
  std::vector<Edge> edges = edge.function->next_edges();
  edges[old_value] = gradient_edge(base);
  const auto step = std::make_shared<WriteToView>(std::move(edges), tensor, edge, old_value);
  set_history(base, step->add_result(base));
  // So that the view's history is made anew even if the write did not change the version.
  state_of(tensor).history_version = -1;
}

}  // namespace rush::autograd
