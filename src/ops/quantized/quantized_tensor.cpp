#include "ops/quantized/quantized_tensor.h"

#include <algorithm>
#include <utility>

#include "core/check.h"
#include "core/is_among.h"
#include "core/make_tensor.h"
#include "ops/kinds/tensor_kind.h"

namespace rush {
namespace {

// Each quantized dtype, and that of its levels.
constexpr std::pair<ScalarType, ScalarType> kLevelDtypes[] = {
    {kQUInt8, kByte}, {kQInt8, kChar}, {kQInt32, kInt}};

// Composites that take a quantized tensor themselves.
constexpr std::string_view kOwnOperators[] = {"dequantize",
                                              "int_repr",
                                              "q_scale",
                                              "q_zero_point",
                                              "q_per_channel_scales",
                                              "q_per_channel_axis",
                                              "contiguous",
                                              "q_per_channel_zero_points",
                                              "sym_size",
                                              "sym_stride",
                                              "sym_numel",
                                              "sym_storage_offset"};

// Operators that only copy or view levels. These keep each dimension as it is, and the next do not.
constexpr std::string_view kCopies[] = {"clone", "alias", "detach"};
constexpr std::string_view kViews[] = {
    "view",    "reshape",    "flatten",   "unflatten", "squeeze", "unsqueeze",
    "permute", "t",          "transpose", "expand",    "select",  "slice",
    "narrow",  "as_strided", "unbind",    "split",     "chunk",   "split_with_sizes"};

[[noreturn]] void fail_unsupported(const char* kind) {
  fail<NotImplementedError>("{} tensors do not support this operator. Dequantize first", kind);
}

// The parameters of a view of a tensor that is quantized per channel.
Quantization viewed_channels(Quantization channels, const Operator& op, Stack arguments) {
  const std::string_view name = op.short_name();
  if (!is_among(name, {"unsqueeze", "select", "slice", "narrow"})) {
    fail_unsupported("per-channel quantized");
  }
  const int64_t rank = arguments[0].to_tensor().dim() + (name == "unsqueeze" ? 1 : 0);
  const int64_t dim = wrap_dim(arguments[1].to_int(), rank);
  int64_t& axis = *channels.axis;
  if (name == "unsqueeze") {
    if (dim <= axis) ++axis;
  } else if (dim == axis) {
    arguments[1] = 0;
    for (Tensor* parameter : {&channels.scales, &channels.zero_points}) {
      arguments[0] = *parameter;
      *parameter = Tensor(op.call(arguments)[0].to_tensor());
    }
    if (name != "select") return channels;
    if (channels.zero_points.is_floating_point()) fail_unsupported("per-channel quantized");
    return {channels.scales.item<double>(), channels.zero_points.item<int64_t>()};
  } else if (name == "select" && dim < axis) {
    --axis;
  }
  return channels;
}

struct QuantizedData : KindData {
  explicit QuantizedData(Quantization given) : quantization(std::move(given)) {}

  Stack call(const Operator& op, Stack& arguments) const override {
    const std::string_view name = op.short_name();
    if (is_among(name, kOwnOperators)) return op.call_below(Layer::TensorKind, arguments);
    const bool is_copy = is_among(name, kCopies);
    const bool is_view = is_among(name, kViews) && op.full_name() != "aten::view.dtype";
    if ((!is_copy && !is_view) || op.schema().writes_arguments()) fail_unsupported("quantized");

    arguments[0] = level_view(arguments[0].to_tensor());
    const IValue levels = op.call(arguments)[0];
    const Quantization kept =
        is_view && quantization.axis ? viewed_channels(quantization, op, arguments) : quantization;
    std::vector<TensorBase> results;
    for (const TensorBase& each : levels.tensors()) results.push_back(make_quantized(each, kept));
    return {levels.is_tensor() ? IValue(results[0]) : IValue(ArrayRef<TensorBase>(results))};
  }

  Quantization quantization;
};

Tensor view_as_dtype(const TensorBase& tensor, ScalarType dtype) {
  ViewSpec spec = ViewSpec::of(tensor);
  spec.dtype = dtype;
  return Tensor(make_view(tensor, std::move(spec)));
}

}  // namespace

ScalarType level_dtype(ScalarType quantized) {
  for (const auto& [dtype, levels] : kLevelDtypes) {
    if (dtype == quantized) return levels;
  }
  fail("expected quint8, qint8 or qint32, but got {}", quantized);
}

Tensor make_quantized(const TensorBase& levels, Quantization quantization) {
  for (const auto& [dtype, stored] : kLevelDtypes) {
    if (stored != levels.dtype()) continue;
    Tensor quantized = view_as_dtype(levels, dtype);
    attach_kind(quantized, std::make_shared<QuantizedData>(std::move(quantization)));
    return quantized;
  }
  fail("quantized levels must be uint8, int8 or int32, but are {}", levels.dtype());
}

const Quantization& quantization_of(const TensorBase& tensor) {
  const auto* data = kind_data<QuantizedData>(tensor);
  check<NotImplementedError>(data != nullptr,
                             "expected a tensor with a scale and a zero point, but got a plain {}",
                             tensor.dtype());
  return data->quantization;
}

Tensor level_view(const TensorBase& tensor) {
  quantization_of(tensor);
  return view_as_dtype(tensor, level_dtype(tensor.dtype()));
}

}  // namespace rush
