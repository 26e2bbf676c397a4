// An optimizer in an archive. The keys are libtorch's, so one reader serves both: each group lists
// a name for each of its parameters, and "state" has an entry under that name. libtorch's names are
// addresses, and ours are positions.

#include <unordered_set>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/detail/optimizer_fields.h>

#include "optim/saved_numbers.h"

namespace rush::detail {
namespace {

using optim::OptimizerParamGroup;
using optim::read_count;
using serialize::InputArchive;
using serialize::OutputArchive;

constexpr const char* kVersionKey = "rushlight_version";
constexpr int64_t kVersion = 1;

std::string entry(const char* list, size_t index) { return format_message("{}/{}", list, index); }

InputArchive part_of(InputArchive& archive, const std::string& key) {
  InputArchive part;
  check<FileError>(archive.try_read(key, part),
                   "this is not an optimizer's checkpoint: it has no \"{}\"", key);
  return part;
}

// libtorch keeps a parameter that was listed twice, which we drop.
std::vector<std::string> distinct_names(InputArchive& group) {
  std::vector<std::string> names;
  std::unordered_set<std::string> seen;
  for (int64_t i = 0, count = read_count(group, "params/size"); i < count; ++i) {
    const std::string name = optim::read_value(group, entry("params", i)).toStringRef();
    if (seen.insert(name).second) names.push_back(name);
  }
  return names;
}

// Users keep references to a group's options, so they are overwritten and not replaced.
void load_options(InputArchive& saved, OptimizerParamGroup& group) {
  InputArchive options = part_of(saved, "options");
  group.options().serialize(options);
  Variant initial;
  group.initial_lr() =
      saved.try_read("initial_lr", initial) ? std::optional(initial.toDouble()) : std::nullopt;
}

// Gathers the states and tries the options, without changing the optimizer.
struct Loader {
  void read_group(InputArchive& saved, const OptimizerParamGroup& current) {
    const std::vector<std::string> names = distinct_names(saved);
    const TensorList parameters = current.params();
    check<FileError>(names.size() == parameters.size(),
                     "the checkpoint has {} parameters, but the optimizer has {}", names.size(),
                     parameters.size());
    OptimizerParamGroup trial({}, (current.has_options() ? current.options() : defaults).clone());
    load_options(saved, trial);
    for (size_t i = 0; i < names.size(); ++i) {
      try {
        load_state(names[i], parameters.slice(i));
      } catch (Error& error) {
        error.add_context(format_message("parameter {}", i));
        throw;
      }
    }
  }

  void load_state(const std::string& name, TensorList parameters) {
    InputArchive saved;
    if (!saved_states.try_read(name, saved)) return;  // It has had no gradient yet.
    auto& state = states[&parameters.front().impl()] = make_state();
    state->serialize(saved);
    if (auto* built_in = dynamic_cast<BuiltInState*>(state.get())) built_in->fit_to(parameters);
  }

  const optim::OptimizerOptions& defaults;
  std::unique_ptr<optim::OptimizerParamState> (*make_state)();
  InputArchive saved_states;
  optim::Optimizer::State states;
};

}  // namespace

void save_optimizer(OutputArchive& archive, const optim::Optimizer& optimizer) {
  OutputArchive states;
  OutputArchive groups;
  size_t position = 0;
  groups.write("param_groups/size", Variant(static_cast<int64_t>(optimizer.param_groups().size())));
  for (size_t index = 0; const OptimizerParamGroup& group : optimizer.param_groups()) {
    OutputArchive saved;
    saved.write("params/size", Variant(static_cast<int64_t>(group.params().size())));
    for (size_t i = 0; i < group.params().size(); ++i) {
      const std::string name = std::to_string(position++);
      saved.write(entry("params", i), Variant(name));
      const auto found = optimizer.state().find(&group.params()[i].impl());
      if (found == optimizer.state().end() || found->second == nullptr) continue;
      OutputArchive state;
      found->second->serialize(state);
      states.write(name, state);
    }
    OutputArchive options;
    (group.has_options() ? group.options() : optimizer.defaults()).serialize(options);
    saved.write("options", options);
    if (group.initial_lr()) saved.write("initial_lr", Variant(*group.initial_lr()));
    groups.write(entry("param_groups", index++), saved);
  }
  archive.write(kVersionKey, Variant(kVersion));
  archive.write("state", states);
  archive.write("param_groups", groups);
}

void load_optimizer(InputArchive& archive, optim::Optimizer& optimizer,
                    std::unique_ptr<optim::OptimizerParamState> (*make_state)()) {
  if (Variant version; archive.try_read(kVersionKey, version)) {
    check<FileError>(version.toInt() <= kVersion,
                     "the optimizer was saved in format {}, but this Rushlight reads up to {}",
                     version.toInt(), kVersion);
  }
  std::vector<OptimizerParamGroup>& groups = optimizer.param_groups();
  InputArchive saved_groups = part_of(archive, "param_groups");
  const auto count = static_cast<size_t>(read_count(saved_groups, "param_groups/size"));
  check<FileError>(count == groups.size(),
                   "the checkpoint has {} parameter groups, but the optimizer has {}", count,
                   groups.size());

  const NoGradGuard no_grad;
  Loader loader{optimizer.defaults(), make_state, part_of(archive, "state")};
  for (size_t i = 0; i < count; ++i) {
    try {
      InputArchive saved = part_of(saved_groups, entry("param_groups", i));
      loader.read_group(saved, groups[i]);
    } catch (Error& error) {
      error.add_context(format_message("parameter group {}", i));
      throw;
    }
  }
  // All is read and checked, so nothing fails from here on.
  for (size_t i = 0; i < count; ++i) {
    InputArchive saved = part_of(saved_groups, entry("param_groups", i));
    if (!groups[i].has_options()) groups[i].set_options(optimizer.defaults().clone());
    load_options(saved, groups[i]);
  }
  optimizer.state() = std::move(loader.states);
}

}  // namespace rush::detail
