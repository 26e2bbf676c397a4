// Runs several pointwise steps of a plan as one term.

#include <algorithm>

#include "backends/vulkan/kernels/pointwise.h"
#include "backends/vulkan/kernels/support.h"
#include "dispatch/loop_fuser.h"
#include "dispatch/operator.h"

namespace rush::vulkan_backend {
namespace {

struct TermLoop final : Loop {
  /// Its views are those of `inputs`.
  Term term = 0;
};

// Calls a launch's kernel on its meta tensors, and keeps the term that it gives.
class TermFinder final : PointwiseListener {
 public:
  explicit TermFinder(const Launch& launch) : launch_(launch) { pointwise_listener = this; }
  TermFinder(const TermFinder&) = delete;
  TermFinder& operator=(const TermFinder&) = delete;
  ~TermFinder() { pointwise_listener = nullptr; }

  std::optional<Term> find() try {
    const Operator& op = *launch_.op;
    op.run_kernel(op.kernels->require(kVulkan), launch_.arguments.data(), launch_.outputs.data());
    return term_;
  } catch (const Error&) {
    // It refuses its arguments, as it will again in the run.
    return std::nullopt;
  }

 private:
  void hear(const TensorBase& /*out*/, const Term& term) override { term_ = term; }

  const Launch& launch_;
  std::optional<Term> term_;
};

// A division of integers checks its divisor, and the error must name its node.
bool may_refuse(const Launch& launch) {
  const std::string_view name = launch.op->schema().name;
  return !launch.outputs[0].is_floating_point() &&
         (name == "aten::div" || name == "aten::fmod" || name == "aten::remainder");
}

std::unique_ptr<const Loop> loop_for(const Launch& launch, const TensorBase& output,
                                     const Term& term) {
  auto loop = std::make_unique<TermLoop>();
  loop->output = &output;
  // A view's address becomes the number of its input.
  loop->term = term.with_views([&](const View& view) {
    const auto own = std::ranges::find_if(launch.arguments, [&](const IValue& argument) {
      return argument.is_tensor() && argument.to_tensor().is_same(view.owner);
    });
    View numbered = View::positions({}, {}).as(view.dtype);
    numbered.address = loop->inputs.size();
    loop->inputs.push_back(&own->to_tensor());
    return Term(numbered);
  });
  loop->term = loop->term.to(output.dtype());
  return loop;
}

class FusedTerms final : public FusedKernel {
 public:
  explicit FusedTerms(const LoopRun& run) {
    for (const LoopRun::Member& member : run.members) {
      members_.push_back(
          {static_cast<const TermLoop*>(member.loop)->term, member.inputs, member.output});
    }
  }

  void run(ArrayRef<TensorBase> inputs, ArrayRef<TensorBase> outputs) const override {
    std::vector<Term> values(inputs.begin(), inputs.end());
    std::vector<Assignment> assignments;
    for (const auto& [term, sources, output] : members_) {
      const IntArrayRef numbers = sources;
      values.push_back(
          term.with_views([&](const View& view) { return values[numbers[view.address]]; }));
      if (output) assignments.push_back({outputs[*output], values.back()});
    }
    assign(assignments);
  }

  size_t footprint() const override { return members_.size() * 4 * sizeof(Term::Node); }

 private:
  struct Member {
    Term term;
    DimVector sources;
    std::optional<size_t> output;
  };

  std::vector<Member> members_;
};

class Fuser final : public LoopFuser {
 public:
  std::unique_ptr<const Loop> loop_of(const Launch& launch) const override {
    static const Operator& copy = get_operator("aten::copy_");
    const Operator& op = *launch.op;
    if (!has_ordinary_dtypes(launch.arguments, launch.outputs)) return nullptr;
    if (&op == &copy) {
      const TensorBase& target = launch.arguments[0].to_tensor();
      const TensorBase& source = launch.arguments[1].to_tensor();
      // A source may have more dimensions than its target, of size 1.
      if (!source.is_meta() || source.dim() > target.dim()) return nullptr;
      return loop_for(launch, target, source);
    }
    const bool maps = op.traits.pointwise && !op.traits.random && launch.outputs.size() == 1;
    if (!maps || may_refuse(launch)) return nullptr;
    const std::optional<Term> term = TermFinder(launch).find();
    return term ? loop_for(launch, launch.outputs[0], *term) : nullptr;
  }

  // The graph's passes have made norms and softmaxes of the usual ones, which have kernels.
  bool reduces_rows_of(int64_t /*length*/) const override { return false; }
  int64_t smallest_block() const override { return 1; }

  std::shared_ptr<const FusedKernel> fuse(const LoopRun& run) const override {
    return std::make_shared<FusedTerms>(run);
  }
};

}  // namespace

void register_fusion_kernels() {
  static const Fuser& fuser = *new Fuser;
  loop_fuser(kVulkan) = &fuser;
}

}  // namespace rush::vulkan_backend
