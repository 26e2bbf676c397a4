// A group of steps runs in the place of its last one. So it takes more members only while no other
// step has used its results or written to its inputs.

#include <algorithm>
#include <deque>

#include "runtime/plan_passes/accesses.h"
#include "runtime/plan_passes/loop_group.h"
#include "runtime/plan_passes/passes.h"

namespace rush {
namespace {

constexpr size_t kNoStep = SIZE_MAX;

class LoopFusion {
 public:
  LoopFusion(Plan& plan, const LoopFuser& fuser)
      : plan_(plan),
        fuser_(fuser),
        accesses_(plan),
        group_of_(plan.steps.size()),
        is_absorbed_(plan.steps.size()),
        users_(plan.buffers.size()) {}

  void run() {
    for (size_t step = plan_.setup_steps; step < plan_.steps.size(); ++step) add(step);
    for (const Group& group : groups_) {
      if (group.loops.members().size() > 1) replace(group);
    }
    erase_steps(plan_, is_absorbed_);
  }

 private:
  struct Group {
    LoopGroup loops;
    bool is_open = true;
  };

  // The steps in groups that have used a buffer as it is now.
  struct Users {
    size_t writer = kNoStep;
    std::vector<size_t> readers;
  };

  Group* open_group_of(size_t step) const {
    Group* group = step != kNoStep ? group_of_[step] : nullptr;
    return group != nullptr && group->is_open ? group : nullptr;
  }

  void close_group_of(size_t step) {
    if (Group* group = open_group_of(step)) group->is_open = false;
  }

  void add(size_t step) {
    const ArrayRef<Access> own = accesses_.of_step(step);
    for (const Access& access : own) {
      if (!access.is_write) continue;
      Users& users = users_[access.buffer];
      close_group_of(std::exchange(users.writer, step));
      for (const size_t reader : users.readers) close_group_of(reader);
      users.readers.clear();
    }

    std::optional<LoopGroup> loops = LoopGroup::of(step, plan_.steps[step].launch, fuser_);
    Group* group = loops ? &groups_.emplace_back(Group{*std::move(loops)}) : nullptr;
    group_of_[step] = group;
    for (const Access& access : own) {
      if (access.is_write) continue;
      Users& users = users_[access.buffer];
      if (group != nullptr && accesses_.is_written_from(access.buffer, step)) {
        users.readers.push_back(step);
      }
      Group* producer = open_group_of(users.writer);
      if (producer == nullptr || producer == group) continue;
      producer->is_open = false;
      if (group == nullptr || !group->loops.absorb(producer->loops, fuser_)) continue;
      for (const LoopGroup::Member& member : group->loops.members()) group_of_[member.step] = group;
    }
  }

  bool is_seen_outside(const TensorBase& result, const Group& group) const {
    const size_t buffer = Accesses::buffer_of(result);
    const ArrayRef<Access> all = accesses_.of_buffer(buffer);
    const auto is_outside = [&](const Access& access) { return group_of_[access.step] != &group; };
    return plan_.buffers[buffer].home != Buffer::Home::Arena ||
           std::any_of(all.begin(), all.end(), is_outside);
  }

  void replace(const Group& group) {
    static const Operator fused_op{"rush::_fused_loops(Tensor[] inputs) -> Tensor[]"};
    const std::vector<LoopGroup::Member>& members = group.loops.members();
    std::vector<bool> is_stored;
    std::string name;
    for (const LoopGroup::Member& member : members) {
      const bool is_last = &member == &members.back();
      is_stored.push_back(is_last || is_seen_outside(*member.loop->output, group));
      is_absorbed_[member.step] = !is_last;
      name.append(plan_.steps[member.step].name()).append(is_last ? "" : "+");
    }
    LoopRun run = group.loops.describe(is_stored);
    Step& step = plan_.steps[members.back().step];
    step.fused = std::make_shared<const FusedSteps>(FusedSteps{fuser_.fuse(run), std::move(name)});
    step.kernel = nullptr;
    step.launch = {&fused_op, {ArrayRef<TensorBase>(run.inputs)}, std::move(run.outputs)};
  }

  Plan& plan_;
  const LoopFuser& fuser_;
  Accesses accesses_;
  std::deque<Group> groups_;
  std::vector<Group*> group_of_;
  std::vector<bool> is_absorbed_;
  std::vector<Users> users_;
};

}  // namespace

void fuse_loops(Plan& plan, DeviceType device) {
  if (const LoopFuser* fuser = loop_fuser(device)) LoopFusion(plan, *fuser).run();
}

}  // namespace rush
