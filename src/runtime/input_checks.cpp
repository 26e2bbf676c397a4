#include "runtime/input_checks.h"

#include <algorithm>

#include "core/check.h"
#include "core/make_tensor.h"
#include "core/text.h"
#include "runtime/plain_tensor.h"
#include "runtime/plan_cache.h"

namespace rush {
namespace {

// Export treats sizes 0 and 1 as special and records 2 as the minimum, but the graph takes them.
constexpr int64_t kUnenforcedMinimum = 2;
constexpr size_t kMostRemembered = 1024;

std::string describe_sizes(const std::vector<SymExpr>& sizes) {
  std::string text;
  for (const SymExpr& size : sizes) text += (text.empty() ? "" : ", ") + escaped(size.str());
  return '[' + text + ']';
}

std::string describe_range(const SizeRange& range) {
  if (!range.max) return format_message("{} or more", range.min.value_or(0));
  if (!range.min) return format_message("at most {}", *range.max);
  return format_message("{} to {}", *range.min, *range.max);
}

}  // namespace

// A size of an input, or the value of one that is an integer.
struct InputChecks::Extent {
  const Input* input;
  // -1 for the value of an integer.
  int64_t dim;
  const SymExpr* expected;
  int64_t given;

  std::string place() const {
    const std::string what = dim < 0 ? "the value" : format_message("dimension {}", dim);
    return format_message("input {}: {}", rush::quoted(input->name), what);
  }
};

InputChecks::InputChecks(const ExportedProgram& program)
    : ranges_(program.ranges), guards_(program.guards) {
  for (size_t i = 0; i < program.graph.inputs.size(); ++i) {
    const ValueInfo& info = program.graph.values[program.graph.inputs[i]];
    const auto rank = static_cast<int64_t>(info.sizes.size());
    inputs_.push_back({program.input_names[i], info,
                       info.has_example() ? dim_order_of(info.example_sizes, info.example_strides)
                                          : dim_order_of(MemoryFormat::Contiguous, rank)});
  }
}

Stack InputChecks::prepare(ArrayRef<TensorBase> inputs, Device device) const {
  if (inputs.size() != inputs_.size()) {
    std::vector<std::string> names;
    for (const Input& input : inputs_) names.push_back(input.name);
    fail<ValueError>("the model takes {} input{} ({}), but got {}", names.size(),
                     names.size() == 1 ? "" : "s", list_names(names), inputs.size());
  }
  Stack prepared;
  prepared.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    try {
      prepared.push_back(prepare_one(inputs_[i], inputs[i], device));
    } catch (Error& error) {
      error.add_context("input " + rush::quoted(inputs_[i].name));
      throw;
    }
  }
  return prepared;
}

IValue InputChecks::prepare_one(const Input& input, const TensorBase& given, Device device) const {
  const ValueInfo& info = input.info;
  check<ValueError>(given.defined(), "expected a {} tensor, but got none", info.dtype);
  check<TypeError>(given.impl().kind == nullptr,
                   "expected a plain tensor, but got a nested or quantized one");
  if (info.number) {
    const bool fits = canCast(given.dtype(), info.dtype);
    check<TypeError>(given.dim() == 0 && fits,
                     "expected a number, as a 0-d {} tensor, but got a {} tensor of sizes {}",
                     info.dtype, given.dtype(), given.sizes());
    const Scalar number = read_scalar(given);
    if (info.dtype == kLong) return number.toLong();
    return info.dtype == kDouble ? IValue(number.toDouble()) : IValue(number);
  }

  check<ValueError>(given.device() == device,
                    "the model is on {}, but this is on {}. Move it there.", device,
                    given.device());
  check<TypeError>(given.dtype() == info.dtype, "expected {}, but got {}. Convert it to {}.",
                   info.dtype, given.dtype(), info.dtype);
  if (given.sizes().size() != info.sizes.size()) {
    fail<ValueError>("expected {} dimensions, of sizes {}, but got {}, of sizes {}. Reshape it.",
                     info.sizes.size(), describe_sizes(info.sizes), given.dim(), given.sizes());
  }

  // The strides of dimensions of size 1 are set too, so that the sizes alone decide the plan.
  ViewSpec spec = ViewSpec::of(given);
  spec.strides = dense_strides(spec.sizes, input.dim_order);
  if (!is_lazy(given) && is_dense_in_order(given.sizes(), given.strides(), input.dim_order)) {
    return make_view(given, std::move(spec));
  }
  static const Operator& copy = get_operator("aten::copy_");
  return copy.call({allocate_tensor({spec.sizes, spec.strides, spec.dtype}, device), given})[0];
}

std::vector<InputChecks::Extent> InputChecks::extents_of(const Stack& inputs) const {
  std::vector<Extent> extents;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = inputs_[i];
    if (input.info.number && input.info.dtype == kLong) {
      extents.push_back({&input, -1, &*input.info.number, inputs[i].to_int()});
    }
    for (size_t dim = 0; dim < input.info.sizes.size(); ++dim) {
      const int64_t given = inputs[i].to_tensor().sizes()[dim];
      extents.push_back({&input, static_cast<int64_t>(dim), &input.info.sizes[dim], given});
    }
  }
  // Formulas come last, when most of their symbols are known.
  std::stable_partition(extents.begin(), extents.end(), [](const Extent& extent) {
    return extent.expected->constant() || extent.expected->symbol_name();
  });
  return extents;
}

void InputChecks::check_sizes(const Stack& inputs) const {
  PlanKey key = plan_key(inputs);
  if (const std::lock_guard lock(mutex_); passed_.contains(key)) return;
  SymbolValues symbols;
  const std::vector<Extent> extents = extents_of(inputs);
  for (const Extent& extent : extents) check_extent(extent, extents, symbols);
  check_guards(inputs, symbols);
  const std::lock_guard lock(mutex_);
  if (passed_.size() == kMostRemembered) passed_.clear();
  passed_.insert(std::move(key));
}

void InputChecks::check_extent(const Extent& extent, const std::vector<Extent>& all,
                               SymbolValues& symbols) const {
  const SymExpr& expected = *extent.expected;
  const auto refuse = [&](const std::string& reason) {
    fail<ValueError>("{} is {}, but {}", extent.place(), extent.given, reason);
  };

  if (const SizeRange* range = find_range(ranges_, expected)) {
    if (range->max && extent.given > *range->max) {
      refuse("the model was exported for " + describe_range(*range) +
             ". Shorten the input, or export again with a larger maximum.");
    }
    if (range->min > kUnenforcedMinimum && extent.given < *range->min) {
      refuse("the model was exported for " + describe_range(*range) +
             ". Pad the input, or export again with a smaller minimum.");
    }
  }

  if (expected.solve(extent.given, symbols)) return;
  if (const std::optional<int64_t> fixed = expected.constant()) {
    refuse(format_message(
        "the model was exported for exactly {}. Resize the input, or export again with "
        "dynamic_shapes.",
        *fixed));
  }
  const Extent& first = *std::find_if(
      all.begin(), all.end(), [&](const Extent& other) { return *other.expected == expected; });
  if (&first != &extent) {
    refuse(format_message("it must equal {}, which is {}", first.place(), first.given));
  }
  const std::optional<Scalar> value = expected.evaluate(symbols);
  refuse(format_message("the model was exported for sizes of the form {}{}",
                        escaped(expected.str()),
                        value ? ", which is " + describe(*value) + " for the other inputs" : ""));
}

void InputChecks::check_guards(const Stack& inputs, SymbolValues& symbols) const {
  if (guards_.empty()) return;
  std::string given;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto index = static_cast<int64_t>(i);
    const TensorBase tensor = inputs[i].is_tensor() ? inputs[i].to_tensor() : TensorBase();
    for (int64_t dim = 0; tensor.defined() && dim < tensor.dim(); ++dim) {
      symbols.set(size_symbol(index, dim), tensor.size(dim));
      symbols.set(stride_symbol(index, dim), tensor.stride(dim));
    }
    if (!tensor.defined() && inputs[i].kind() != IValue::Kind::Double) {
      symbols.set(value_symbol(index), inputs[i].to_scalar().toLong());
    }
    given +=
        format_message("{}{} is {}", i == 0 ? "" : ", ", rush::quoted(inputs_[i].name), inputs[i]);
  }
  for (const Guard& guard : guards_) {
    const std::optional<Scalar> holds = guard.condition.evaluate(symbols);
    if (holds && holds->toBool()) continue;
    fail<ValueError>(
        "the model was exported only for inputs where {}, but {}. Change the inputs, or export "
        "again with an example like them.",
        escaped(guard.text), given);
  }
}

const SizeRange* find_range(const std::vector<SizeRange>& ranges, const SymExpr& size) {
  // Sizes and ranges are written in different grammars, so a formula is known by its values.
  const auto same = [&](const SizeRange& range) {
    if (range.expression == size) return true;
    const std::vector<std::string> names = size.symbols();
    if (names.size() != 1 || range.expression.symbols() != names) return false;
    return std::ranges::all_of(std::initializer_list<int64_t>{2, 3, 97}, [&](int64_t probe) {
      SymbolValues values;
      values.set(names[0], probe);
      return range.expression.evaluate(values)->toDouble() == size.evaluate(values)->toDouble();
    });
  };
  const auto found = std::find_if(ranges.begin(), ranges.end(), same);
  return found == ranges.end() ? nullptr : &*found;
}

std::string list_names(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + rush::quoted(name);
  return text.empty() ? "none" : text;
}

}  // namespace rush
