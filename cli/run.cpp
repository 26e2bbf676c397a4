#include <algorithm>
#include <cmath>

#include <rushlight/io.h>

#include "commands.h"
#include "core/visit_dtype.h"
#include "inputs.h"
#include "layout.h"

namespace rush::cli {
namespace {

constexpr int64_t kValuesShown = 6;

std::string text_of(const Scalar& value) {
  if (value.isComplex()) {
    const Complex<double> number = value.toComplexDouble();
    return format_message("{:.6g}{:+.6g}j", number.real(), number.imag());
  }
  return value.isFloatingPoint() ? format_message("{:.6g}", value.toDouble()) : describe(value);
}

/// The elements of a contiguous tensor, as Python would have them.
Scalar element(const Tensor& tensor, int64_t index) {
  return visit_any_dtype(tensor.dtype(),
                         [&]<class T>() { return Scalar(tensor.data_ptr<T>()[index]); });
}

std::string first_values(const Tensor& tensor) {
  if (tensor.dim() == 0) return text_of(element(tensor, 0));
  std::vector<std::string> values;
  for (int64_t i = 0; i < std::min(tensor.numel(), kValuesShown); ++i) {
    values.push_back(text_of(element(tensor, i)));
  }
  if (tensor.numel() > kValuesShown) values.emplace_back("...");
  return "[" + joined(values, ", ") + "]";
}

/// NaNs are counted apart, so that they do not hide the rest.
std::string statistics(const Tensor& tensor) {
  const auto less = [](const Scalar& a, const Scalar& b) {
    const bool are_signed = a.type() == kLong && b.type() == kLong;
    return are_signed ? a.toLong() < b.toLong() : a.toDouble() < b.toDouble();
  };
  Scalar min;
  Scalar max;
  int64_t argmax = 0;
  int64_t count = 0;
  double sum = 0;
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    const Scalar value = element(tensor, i);
    if (std::isnan(value.toDouble())) continue;
    if (count == 0 || less(value, min)) min = value;
    if (count == 0 || less(max, value)) {
      max = value;
      argmax = i;
    }
    sum += value.toDouble();
    ++count;
  }
  if (count == 0) return "all NaN";
  std::string text = format_message("min {}, mean {}, max {}", text_of(min),
                                    text_of(sum / static_cast<double>(count)), text_of(max));
  // For one row of scores, this is the class.
  if (tensor.size(-1) == tensor.numel()) text += format_message(" at index {}", argmax);
  if (count < tensor.numel()) text += format_message(", {} NaN", tensor.numel() - count);
  return text;
}

std::string summary(const std::string& key, const std::string& name, const Tensor& output) {
  const std::string title = name == key ? key : format_message("{} ({})", key, name);
  if (!output.defined()) return table({{title, "None"}});
  const Tensor values = output.clone(MemoryFormat::Contiguous);
  std::vector<Row> details{{first_values(values)}};
  if (values.numel() > kValuesShown && !values.is_complex()) {
    details.push_back({statistics(values)});
  }
  return table({{title, format_message("{} {}", values.dtype(), values.sizes())}}) +
         table(details, 2);
}

}  // namespace

std::string run(const Request& request) {
  const Inputs inputs(request.inputs);
  const Model model = load_model(request.file, request.load);
  NamedTensors outputs;
  for (const Tensor& output : model.run(inputs.for_model(model, request.load.device))) {
    outputs.emplace_back(format_message("output_{}", outputs.size()),
                         output.defined() ? output.to(kCPU) : output);
  }
  if (!request.output.empty()) {
    save_tensors(request.output, outputs);
    return "";
  }
  std::string text;
  for (size_t i = 0; i < outputs.size(); ++i) {
    text += summary(outputs[i].first, model.outputs()[i].name, outputs[i].second);
  }
  return text;
}

}  // namespace rush::cli
