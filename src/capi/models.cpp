// Loading models, and describing them.

#include "capi/boundary.h"
#include "capi/dlpack.h"
#include "capi/handles.h"
#include "core/check.h"
#include "core/current_device.h"
#include "runtime/load_checks.h"

namespace rush::capi {
namespace {

RushStatus load(const RushLoadOptions* given, RushModel** model,
                detail::FunctionRef<Model(const LoadOptions&)> load_with) {
  return status_of([&] {
    RushModel*& place = required(model, "model");
    const RushLoadOptions chosen = read_options(given);
    LoadOptions options{.threads = chosen.threads,
                        .keep_mapping = chosen.keep_mapping != 0,
                        .allow_cpu_fallback = chosen.allow_cpu_fallback != 0,
                        .keep_weights = chosen.keep_weights != 0};
    if (chosen.device != nullptr) options.device = resolve_device(chosen.device);
    if (chosen.precision != nullptr) options.precision = parse_precision(chosen.precision);
    if (chosen.model_name != nullptr) options.model_name = chosen.model_name;
    place = new RushModel(load_with(options), options.device);
  });
}

template <class List>
const auto& item_at(const List& list, size_t index, const char* items) {
  check<IndexError>(index < list.size(), "the index is {}, but the model has {} {}", index,
                    list.size(), items);
  return list[index];
}

}  // namespace

ValueDescription::ValueDescription(const TensorInfo& value) {
  for (const DimensionInfo& dimension : value.dimensions) {
    shape.push_back(dimension.max == dimension.min ? dimension.min : -1);
    min_shape.push_back(dimension.min);
    max_shape.push_back(dimension.max.value_or(-1));
    expressions.push_back(dimension.expression.c_str());
  }
  info = {value.name.c_str(),
          value.dtype == ScalarType::Undefined ? RushDataType{} : dlpack::encode(value.dtype),
          static_cast<int32_t>(shape.size()),
          shape.data(),
          min_shape.data(),
          max_shape.data(),
          expressions.data()};
}

}  // namespace rush::capi

using namespace rush;
using namespace rush::capi;

RushModel::RushModel(Model loaded, Device model_device)
    : model(std::move(loaded)), device(model_device) {
  static_assert(static_cast<int>(WeightInfo::Role::Buffer) == RUSH_BUFFER &&
                static_cast<int>(WeightInfo::Role::Constant) == RUSH_CONSTANT);
  for (const TensorInfo& input : model.inputs()) inputs.emplace_back(input);
  for (const TensorInfo& output : model.outputs()) outputs.emplace_back(output);
  for (const WeightInfo& weight : model.weights()) {
    weights.push_back({weight.name.c_str(), dlpack::encode(weight.dtype),
                       static_cast<int32_t>(weight.sizes.size()), weight.sizes.data(),
                       static_cast<int32_t>(weight.role), weight.in_state_dict ? 1 : 0});
  }
}

RushStatus rush_model_load(const char* path, const RushLoadOptions* options, RushModel** model) {
  return load(options, model, [&](const LoadOptions& chosen) {
    return load_model(required_text(path, "path"), chosen);
  });
}

RushStatus rush_model_load_from_memory(const void* archive, size_t size,
                                       const RushLoadOptions* options, RushModel** model) {
  return load(options, model, [&](const LoadOptions& chosen) {
    const ArrayRef<char> bytes = required_array(static_cast<const char*>(archive), size, "archive");
    return load_model_from_memory({bytes.data(), bytes.size()}, chosen);
  });
}

void rush_model_free(RushModel* model) { delete model; }

size_t rush_model_input_count(const RushModel* model) {
  return model == nullptr ? 0 : model->inputs.size();
}

size_t rush_model_output_count(const RushModel* model) {
  return model == nullptr ? 0 : model->outputs.size();
}

size_t rush_model_weight_count(const RushModel* model) {
  return model == nullptr ? 0 : model->weights.size();
}

RushStatus rush_model_input_info(const RushModel* model, size_t index, const RushValueInfo** info) {
  return status_of([&] {
    required(info, "info") = &item_at(required(model, "model").inputs, index, "inputs").info;
  });
}

RushStatus rush_model_output_info(const RushModel* model, size_t index,
                                  const RushValueInfo** info) {
  return status_of([&] {
    required(info, "info") = &item_at(required(model, "model").outputs, index, "outputs").info;
  });
}

RushStatus rush_model_weight_info(const RushModel* model, size_t index,
                                  const RushWeightInfo** info) {
  return status_of([&] {
    required(info, "info") = &item_at(required(model, "model").weights, index, "weights");
  });
}

RushStatus rush_model_input_index(const RushModel* model, const char* name, size_t* index) {
  return status_of([&] {
    required(index, "index") =
        required(model, "model").model.input_index(required_text(name, "name"));
  });
}

RushStatus rush_model_output_index(const RushModel* model, const char* name, size_t* index) {
  return status_of([&] {
    required(index, "index") =
        required(model, "model").model.output_index(required_text(name, "name"));
  });
}

RushStatus rush_model_example_inputs(const RushModel* model, RushManagedTensor** inputs,
                                     size_t input_count) {
  return status_of([&] {
    std::vector<Tensor> examples = required(model, "model").model.example_inputs();
    check<ValueError>(input_count == examples.size(),
                      "the model takes {} inputs, but there is room for {}", examples.size(),
                      input_count);
    required_array(inputs, input_count, "inputs");
    for (Tensor& example : examples) example = example.cpu();
    lend_all(examples, inputs);
  });
}
