#include "io/pt2/targets.h"

#include <algorithm>

#include "core/check.h"
#include "graph/control_flow.h"
#include "io/pt2.h"
#include "io/pt2/vmap.h"

namespace rush {

std::string python_name(const Operator& op) {
  std::string name(op.full_name());
  const bool has_overloads = !name.starts_with("sym::") && !name.starts_with("higher_order::");
  if (has_overloads && name.find('.') == std::string::npos) name += ".default";
  return name.replace(name.find("::"), 2, ".");
}

namespace io::pt2 {
namespace {

constexpr std::string_view kOperatorPrefix = "torch.ops.";

// Only the first two change what their nodes do.
constexpr std::string_view kRegions[] = {
    kAutocastRegion,
    kGradModeRegion,
    "higher_order.invoke_subgraph",
    "higher_order.tag_activation_checkpoint",
    "higher_order.wrap",
};

bool strip_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

const Operator* find_python_function(std::string_view name) {
  if (const Operator* marker = find_vmap_marker(name)) return marker;
  for (const char* module : {"_operator.", "math.", "builtins.", "torch.sym_", "torch._sym_"}) {
    if (!strip_prefix(name, module)) continue;
    if (name.ends_with('_')) name.remove_suffix(1);  // As in _operator.and_.
    return find_operator(fmt::format("sym::{}", name));
  }
  return nullptr;
}

Target call_of(Target::Kind kind, std::string_view name) {
  if (!strip_prefix(name, kOperatorPrefix)) return {kind, name, find_python_function(name)};
  if (name == "aten._print.default" || name == "higher_order.print")
    return {Target::Kind::Print, name};
  const size_t dot = name.find('.');
  const std::string_view space = name.substr(0, dot);
  // Our internal operators trust their arguments, so an archive cannot name them.
  if (dot == std::string_view::npos || space == "rush" || space == "sym") return {kind, name};
  std::string_view overload = name.substr(dot + 1);
  if (overload.ends_with(".default")) overload = overload.substr(0, overload.rfind('.'));
  return {kind, name, find_operator(fmt::format("{}::{}", space, overload))};
}

Target wrapped_call(Target::Kind kind, const Json& node, size_t position) {
  const std::vector<Json> inputs = node["inputs"].elements();
  check<FileError>(position < inputs.size(), "the archive is inconsistent: a call has no operator");
  return call_of(kind, inputs[position]["arg"]["as_operator"].string());
}

}  // namespace

Target target_of(const Json& node) {
  using Kind = Target::Kind;
  const Target call = call_of(Kind::Call, node["target"].string());
  const std::string_view name = call.name;
  if (!name.starts_with("higher_order.") || call.kind == Kind::Print) return call;
  if (name == "higher_order.with_effects") return wrapped_call(Kind::CallWithToken, node, 1);
  if (name == "higher_order.out_dtype") return wrapped_call(Kind::Widened, node, 0);
  if (name.starts_with("higher_order.auto_functionalized")) {
    return wrapped_call(Kind::Functionalised, node, 0);
  }
  if (std::count(std::begin(kRegions), std::end(kRegions), name) != 0) return {Kind::Region, name};
  for (const Operator* op : {&kCond, &kWhileLoop, &kScan, &kMap, &kAssociativeScan}) {
    if (python_name(*op) == name) return {Kind::ControlFlow, name, op};
  }
  return {Kind::Call, name};
}

}  // namespace io::pt2
}  // namespace rush
