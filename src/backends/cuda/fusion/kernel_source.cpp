#include "backends/cuda/fusion/kernel_source.h"

#include <algorithm>

#include "backends/cuda/device/pack.h"
#include "backends/cuda/fusion/formula_loop.h"
#include "core/check.h"
#include "core/shape.h"

namespace rush::cuda_backend {
namespace {

// As prelude.cuh names them.
std::string_view element_name(ScalarType dtype) {
  constexpr std::pair<ScalarType, std::string_view> kNames[] = {
      {kBool, "Bool"},     {kByte, "UInt8"},     {kChar, "Int8"},    {kShort, "Int16"},
      {kInt, "Int32"},     {kLong, "Int64"},     {kHalf, "Float16"}, {kBFloat16, "BFloat16"},
      {kFloat, "Float32"}, {kDouble, "Float64"},
  };
  for (const auto& [known, name] : kNames) {
    if (known == dtype) return name;
  }
  fail<NotImplementedError>("a fused kernel cannot take {}", dtype);
}

// An expression of one element.
struct Value {
  std::string text;
  ScalarType dtype;

  Value as(ScalarType other) const {
    if (other == dtype) return *this;
    return {format_message("cast<{}>({})", element_name(other), text), other};
  }
};

// A tensor of the run, along the dimensions that the kernel has.
struct Operand {
  ScalarType dtype;
  DimVector strides;
};

class KernelWriter {
 public:
  explicit KernelWriter(const LoopRun& run) : run_(run) {
    DimVector dims;
    for (int64_t dim = std::ssize(run.sizes) - 1; dim >= 0; --dim) {
      if (run.sizes[dim] != 1 || (dim == 0 && dims.empty())) dims.push_back(dim);
    }
    for (const int64_t dim : dims) sizes_.push_back(run.sizes[dim]);
    for (const auto* tensors : {&run.inputs, &run.outputs}) {
      for (const TensorBase& tensor : *tensors) {
        Operand& operand = operands_.emplace_back(Operand{tensor.dtype()});
        for (const int64_t dim : dims) {
          operand.strides.push_back(tensor.size(dim) == 1 ? 0 : tensor.stride(dim));
        }
      }
    }
    items_ = choose_items();
    source_.tasks = checked_numel(sizes_) / items_;
    source_.words.resize(operands_.size());
    source_.alignments.resize(operands_.size(), 1);
  }

  KernelSource write() && {
    line("for (Index task = blockIdx.x * blockDim.x + threadIdx.x; task < {};",
         index(source_.tasks));
    line("     task += gridDim.x * blockDim.x) {{");
    write_position();
    write_reads();
    write_members();
    write_writes();
    line("}}");
    source_.text = format_message(
        "#include \"backends/cuda/fusion/prelude.cuh\"\n"
        "using namespace rush::fused;\n"
        "using Index = {};\n"
        "constexpr int kItems = {};\n"
        "struct Words {{ Word at[{}]; }};\n"
        "extern \"C\" __global__ void fused(const Words words) {{\n{}}}\n",
        fits_32_bits() ? "unsigned" : "unsigned long long", items_, source_.words.size(), body_);
    return std::move(source_);
  }

 private:
  // As many as let the widest consecutive tensor move in whole packs, within one row.
  int64_t choose_items() const {
    size_t widest = 0;
    for (const Operand& operand : operands_) {
      if (operand.strides[0] == 1) widest = std::max<size_t>(widest, elementSize(operand.dtype));
    }
    int64_t items = widest == 0 ? 1 : static_cast<int64_t>(kPackBytes / widest);
    while (sizes_[0] % items != 0) items /= 2;
    return items;
  }

  bool fits_32_bits() const {
    const auto fits = [&](const Operand& each) {
      return span_of(sizes_, each.strides) <= INT32_MAX;
    };
    return checked_numel(sizes_) <= INT32_MAX &&
           std::all_of(operands_.begin(), operands_.end(), fits);
  }

  template <class... Arguments>
  void line(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
    body_.append("  ").append(fmt::format(pattern, arguments...)).push_back('\n');
  }

  // Each of these adds an argument, and returns the expression that reads it.
  std::string word(Word value, std::string_view member) {
    source_.words.push_back(value);
    return format_message("words.at[{}].{}", source_.words.size() - 1, member);
  }
  std::string index(int64_t value) { return "Index(" + word({.whole = value}, "whole") + ")"; }
  std::string number(const Scalar& value, ScalarType computed) {
    if (computed == kLong) return word({.whole = value.toLong()}, "whole");
    if (computed == kDouble) return word({.wide = value.toDouble()}, "wide");
    return word({.real = static_cast<float>(value.toDouble())}, "real");
  }

  // `at0` is the innermost. The compiler drops those that no tensor needs.
  void write_position() {
    line("  const Index first = task * kItems;");
    line("  Index rest = first;");
    for (size_t dim = 0; dim + 1 < sizes_.size(); ++dim) {
      const std::string size = index(sizes_[dim]);
      line("  const Index at{} = rest % {};", dim, size);
      line("  rest /= {};", size);
    }
    line("  const Index at{} = rest;", sizes_.size() - 1);
  }

  bool is_dense(const Operand& operand) const {
    int64_t expected = 1;
    for (size_t dim = 0; dim < sizes_.size(); expected *= sizes_[dim++]) {
      if (operand.strides[dim] != expected) return false;
    }
    return true;
  }

  // Whether it moves in packs, and the arguments that say where its items are.
  std::pair<std::string_view, std::string> locate(size_t tensor) {
    const Operand& operand = operands_[tensor];
    const int64_t step = operand.strides[0];
    const std::string stride = step <= 1 ? format_message("Index({})", step) : index(step);
    std::string offset = "first";
    if (!is_dense(operand)) {
      offset = "at0 * " + stride;
      for (size_t dim = 1; dim < sizes_.size(); ++dim) {
        if (operand.strides[dim] == 0) continue;
        offset += format_message(" + at{} * {}", dim, index(operand.strides[dim]));
      }
    }
    const bool is_packed =
        step == 1 && std::all_of(operand.strides.begin() + 1, operand.strides.end(),
                                 [&](int64_t each) { return each % items_ == 0; });
    if (is_packed) source_.alignments[tensor] = items_ * elementSize(operand.dtype);
    return {is_packed ? "ALIGNED" : "false",
            format_message("words.at[{}], {}, {}", tensor, offset, stride)};
  }

  // All come before any write, since an output may be an input.
  void write_reads() {
    for (size_t i = 0; i < run_.inputs.size(); ++i) {
      const auto [is_packed, place] = locate(i);
      line("  const auto input{} = read<{}, kItems, {}>({});", i, element_name(operands_[i].dtype),
           is_packed, place);
      values_.push_back({format_message("input{}.at[i]", i), operands_[i].dtype});
    }
  }

  // Each result is rounded to its dtype, as it is when the steps run one after the other.
  void write_members() {
    for (size_t i = 0; i < run_.outputs.size(); ++i) {
      line("  Items<{}, kItems> output{};", element_name(run_.outputs[i].dtype()), i);
    }
    body_ += "#pragma unroll\n";
    line("  for (int i = 0; i < kItems; ++i) {{");
    for (const LoopRun::Member& member : run_.members) {
      const Value result{format_message("value{}", values_.size()), member.loop->output->dtype()};
      line("    const auto {} = {};", result.text, expression_of(member));
      if (member.output) line("    output{}.at[i] = {};", *member.output, result.text);
      values_.push_back(result);
    }
    line("  }}");
  }

  std::string expression_of(const LoopRun::Member& member) {
    const auto& loop = static_cast<const FormulaLoop&>(*member.loop);
    const ScalarType dtype = loop.output->dtype();
    if (loop.formula.empty()) return values_[member.inputs[0]].as(dtype).text;
    std::string arguments;
    for (const FormulaLoop::Argument& argument : loop.arguments) {
      if (!arguments.empty()) arguments += ", ";
      if (argument.input) {
        const Value& input = values_[member.inputs[*argument.input]];
        arguments += input.as(argument.promoted).as(loop.computed).text + ".number()";
      } else {
        arguments += number(argument.number, loop.computed);
      }
    }
    return format_message("{}::of({}::scalar({}))", element_name(dtype), loop.formula, arguments);
  }

  void write_writes() {
    for (size_t i = 0; i < run_.outputs.size(); ++i) {
      const auto [is_packed, place] = locate(run_.inputs.size() + i);
      line("  write<{}>({}, output{});", is_packed, place, i);
    }
  }

  const LoopRun& run_;
  // The innermost first, without those of size 1. There is at least one.
  DimVector sizes_;
  // The inputs, and then the outputs.
  std::vector<Operand> operands_;
  // How many neighbouring elements a thread takes.
  int64_t items_ = 1;
  // By the run's numbers.
  std::vector<Value> values_;
  std::string body_;
  KernelSource source_;
};

}  // namespace

KernelSource write_kernel(const LoopRun& run) { return KernelWriter(run).write(); }

}  // namespace rush::cuda_backend
