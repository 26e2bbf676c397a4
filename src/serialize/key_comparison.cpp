#include "serialize/key_comparison.h"

#include <algorithm>
#include <map>

#include "core/check.h"
#include "core/overlap.h"
#include "core/text.h"

#include "runtime/input_checks.h"

namespace rush::serialize {
namespace {

// From DistributedDataParallel, from torch.compile, and the usual keys of a checkpoint.
constexpr std::string_view kCustomaryParts[] = {
    "module", "_orig_mod", "model", "state_dict", "model_state", "model_state_dict", "net"};

bool is_customary(std::string_view prefix) {
  while (!prefix.empty()) {
    const std::string_view part = prefix.substr(0, prefix.find('.'));
    if (std::count(std::begin(kCustomaryParts), std::end(kCustomaryParts), part) == 0) return false;
    prefix.remove_prefix(part.size() + 1);
  }
  return true;
}

// Batch norm gained it after many published weights were saved, and PyTorch does without it too.
bool is_optional(std::string_view name) {
  return name.substr(name.rfind('.') + 1) == "num_batches_tracked";
}

}  // namespace

bool KeyComparison::add(const std::string& name, const Tensor& own, const Tensor& saved) {
  if (!saved.defined()) {
    if (!is_optional(name)) absent_.emplace_back(name, own);
    return false;
  }
  used_.insert(name);
  found_.insert(&own.impl());
  std::string reason;
  if (saved.sizes() != own.sizes()) {
    reason = format_message("has sizes {}, but the module's are {}", saved.sizes(), own.sizes());
  } else if (saved.is_quantized() != own.is_quantized() ||
             (saved.is_complex() && !own.is_complex())) {
    reason = format_message("is {}, but the module's is {}", saved.dtype(), own.dtype());
  } else if (saved.is_meta() != own.is_meta()) {
    reason = format_message("is on {}, but the module's is on {}", saved.device(), own.device());
  } else if (overlaps_itself(own)) {
    reason = "is an expanded view in the module, which cannot be written";
  }
  if (!reason.empty()) misfits_.push_back(rush::quoted(name) + ' ' + reason);
  return reason.empty();
}

std::vector<std::string> KeyComparison::missing() const {
  std::vector<std::string> names;
  for (const auto& [name, own] : absent_) {
    if (!found_.contains(&own.impl())) names.push_back(name);
  }
  return names;
}

std::vector<std::string> KeyComparison::unexpected(const NamedTensors& saved) const {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : saved) {
    if (tensor.defined() && !used_.contains(name)) names.push_back(name);
  }
  return names;
}

std::string KeyComparison::describe_all(const NamedTensors& saved) const {
  std::string text = "the tensors do not fit the module, which is left as it was.";
  if (const auto names = missing(); !names.empty()) text += "\n  Missing: " + list_names(names);
  if (const auto names = unexpected(saved); !names.empty())
    text += "\n  Unexpected: " + list_names(names);
  for (const std::string& misfit : misfits_) text += "\n  " + misfit;
  return text + "\nTo load only some, pass those to load_state_dict with strict set to false.";
}

std::string Location::advice() const {
  if (is_customary) return "";
  return format_message(" The module's names occur under {}, which strip_prefix takes off.",
                        rush::quoted(prefix));
}

Location locate(const NamedTensors& own, const NamedTensors& saved) {
  std::unordered_set<std::string_view> names;
  size_t longest = 0;
  for (const auto& entry : own) {
    names.insert(entry.first);
    longest = std::max(longest, entry.first.size());
  }
  std::map<std::string_view, int64_t> matches;
  for (const auto& entry : saved) {
    const std::string_view name = entry.first;
    for (size_t at = name.size() - std::min(name.size(), longest); at < name.size(); ++at) {
      const bool starts_part = at == 0 || name[at - 1] == '.';
      if (starts_part && names.contains(name.substr(at))) ++matches[name.substr(0, at)];
    }
  }
  // Names that fit as they are always win, so that a partial load takes nothing from elsewhere.
  if (matches.empty() || matches.contains("")) return {};
  const auto rank = [](const auto& match) {
    return std::pair(match.second, is_customary(match.first));
  };
  const auto best = std::max_element(matches.begin(), matches.end(),
                                     [&](auto& a, auto& b) { return rank(a) < rank(b); });
  const auto is_as_good = [&](const auto& match) { return rank(match) == rank(*best); };
  const bool is_only = std::count_if(matches.begin(), matches.end(), is_as_good) == 1;
  return {std::string(best->first), is_only && is_customary(best->first)};
}

}  // namespace rush::serialize
