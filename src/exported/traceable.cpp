#include "exported/traceable.h"

#include <algorithm>

#include "core/check.h"
#include "core/is_among.h"

namespace rush::exported {
namespace {

constexpr std::string_view kMetadataQueries[] = {"result_type",       "is_same_size", "is_set_to",
                                                 "sym_size",          "sym_stride",   "sym_numel",
                                                 "sym_storage_offset"};

// By short name, or by full name where only some overloads are meant.
constexpr std::string_view kSizedByValues[] = {"nonzero",
                                               "nonzero_numpy",
                                               "argwhere",
                                               "aten::where",
                                               "masked_select",
                                               "bincount",
                                               "nms",
                                               "_unique",
                                               "_unique2",
                                               "unique_dim",
                                               "unique_consecutive",
                                               "unique_dim_consecutive",
                                               "_pack_padded_sequence",
                                               "_pad_packed_sequence",
                                               "aten::tensor_split.tensor_indices_or_sections"};

bool returns_only_tensors(const Operator& op) {
  const std::vector<Argument>& returns = op.schema().returns;
  return std::all_of(returns.begin(), returns.end(), [](const Argument& result) {
    return result.type.base == ArgumentType::Base::Tensor;
  });
}

bool is_sized_by_values(const Operator& op, const Stack& arguments) {
  const auto argument = [&](std::string_view name) -> const IValue& {
    return arguments[op.schema().find_argument(name).value()];
  };
  const std::string_view name = op.full_name();
  if (name == "aten::one_hot") return argument("num_classes").to_int() < 0;
  if (name == "aten::repeat_interleave.Tensor" || name == "aten::repeat_interleave.self_Tensor") {
    return argument("output_size").is_none();
  }
  if (name == "aten::index.Tensor") {
    const ArrayRef<TensorBase> indices = argument("indices").tensors();
    return std::any_of(indices.begin(), indices.end(), [](const TensorBase& index) {
      return index.defined() && (index.dtype() == kBool || index.dtype() == kByte);
    });
  }
  return is_among(name, kSizedByValues) || is_among(op.short_name(), kSizedByValues);
}

void check_argument(const IValue& argument) {
  check<NotImplementedError>(
      argument.kind() != IValue::Kind::Generator || !argument.to_generator().defined(),
      "a trace cannot hold a generator. Use the default one");
  for (const TensorBase& tensor : argument.tensors()) {
    check<NotImplementedError>(
        !tensor.defined() || (tensor.is_cpu() && tensor.impl().kind == nullptr),
        "only plain tensors on the CPU can be traced");
  }
}

}  // namespace

bool tells_only_metadata(const Operator& op, const Stack& arguments) {
  const auto has_tensors = [](const IValue& argument) { return !argument.tensors().empty(); };
  return !returns_only_tensors(op) &&
         (is_among(op.short_name(), kMetadataQueries) ||
          std::none_of(arguments.begin(), arguments.end(), has_tensors));
}

void check_traceable(const Operator& op, const Stack& arguments) {
  check<NotImplementedError>(
      returns_only_tensors(op),
      "a trace cannot read a tensor's values, as the example's would be fixed for all inputs. Keep "
      "them in tensors, and choose with where() in place of an if");
  check<NotImplementedError>(
      !is_sized_by_values(op, arguments),
      "the result's sizes depend on a tensor's values, but a trace has fixed sizes. Use where() or "
      "masked_fill(), or give the size");
  check<NotImplementedError>((active_layers(0) & bit_of(Layer::Autocast)) == 0,
                             "autocast cannot be traced. Convert the tensors with to()");
  check<NotImplementedError>(!op.full_name().starts_with("rush::"),
                             "it has no counterpart in PyTorch, so a trace cannot hold it");
  std::for_each(arguments.begin(), arguments.end(), check_argument);
}

}  // namespace rush::exported
