#include "runtime/step_work.h"

#include <algorithm>

#include "core/make_tensor.h"
#include "ops/convolution/chain_layer.h"

namespace rush {
namespace {

double product_of(IntArrayRef sizes) {
  double product = 1;
  for (const int64_t size : sizes) product *= static_cast<double>(size);
  return product;
}

// A dimension that is broadcast adds nothing.
double bytes_of(ArrayRef<TensorBase> tensors) {
  double total = 0;
  for (const TensorBase& tensor : tensors) {
    // What is not plain may have no strides.
    if (!tensor.defined() || tensor.impl().layers != 0) continue;
    auto bytes = static_cast<double>(tensor.element_size());
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
      if (tensor.stride(dim) != 0) bytes *= static_cast<double>(tensor.size(dim));
    }
    total += bytes;
  }
  return total;
}

// The formulas of the families. They take the schema's names for arguments.
struct Call {
  const Operator& op;
  const Stack& arguments;
  ArrayRef<TensorBase> outputs;

  const IValue& operator[](std::string_view name) const {
    return arguments[op.schema().find_argument(name).value()];
  }
  IntArrayRef sizes(std::string_view name) const { return (*this)[name].to_tensor().sizes(); }
  double results() const { return product_of(outputs[0].sizes()); }

  Work arithmetic(double flops) const {
    double bytes = bytes_of(outputs);
    for (const IValue& argument : arguments) bytes += bytes_of(argument.tensors());
    return {flops, bytes};
  }

  // Each result sums over the last dimension of `left`.
  Work product(std::string_view left) const {
    return arithmetic(2 * results() * static_cast<double>(sizes(left).back()));
  }

  // Each result, or if transposed each element of "input", meets one filter.
  Work convolution(IntArrayRef weight_size, bool transposed = false) const {
    const double elements = transposed ? product_of(sizes("input")) : results();
    return arithmetic(2 * elements * product_of(weight_size.slice(1)));
  }

  // Pooling, which has no weight, has no multiply-adds.
  Work chain() const {
    const ChainLayers layers((*this)["layers"].to_int_list(),
                             (*this)["parameters"].to_double_list());
    DimVector images = sizes("input");
    double flops = 0;
    for (size_t i = 0; i < layers.size(); ++i) {
      images = layers[i].result_sizes(images);
      if ((*this)["packed"].tensors()[i].defined())
        flops += 2 * product_of(images) * product_of(layers[i].window().weight_sizes.slice(1));
    }
    return arithmetic(flops);
  }

  // Of "query", "key" and "value". A causal query sees the keys up to its own place.
  Work attention(bool is_causal) const {
    const IntArrayRef query = sizes("query");
    const auto queries = static_cast<double>(query[query.size() - 2]);
    const auto keys = static_cast<double>(sizes("key")[sizes("key").size() - 2]);
    const double short_rows = is_causal ? std::min(queries, keys) : 0;
    const double pairs = short_rows * (short_rows + 1) / 2 + (queries - short_rows) * keys;
    const double heads = product_of(query.slice(0, query.size() - 2));
    return arithmetic(2 * heads * pairs *
                      static_cast<double>(query.back() + sizes("value").back()));
  }

  // Attention from "first" to "last", as if all queries saw as many keys as the first one does.
  Work bounded_attention() const {
    const auto keys = static_cast<double>(sizes("key").end()[-2]);
    const auto bound = [&](std::string_view name, double otherwise) {
      const IValue& value = (*this)[name];
      const bool is_given = value.is_tensor() && value.to_tensor().numel() > 0;
      return is_given ? read_scalar(value.to_tensor()).toDouble() : otherwise;
    };
    const double seen = std::min(bound("last", keys) + 1, keys) - std::max(bound("first", 0), 0.0);
    const double share = seen > 0 ? seen / keys : 0;
    const double cache = bytes_of((*this)["key"].tensors()) + bytes_of((*this)["value"].tensors());
    const Work whole = attention(false);
    return {whole.flops * share, whole.bytes - cache * (1 - share)};
  }

  // It reads only as much of `table` as it gives.
  Work lookup(std::string_view table) const {
    return {0, arithmetic(0).bytes - bytes_of((*this)[table].tensors()) + bytes_of(outputs)};
  }
};

struct Formula {
  std::string_view op;
  Work (*work)(const Call&);
};

// An operator that is not listed has no arithmetic, and touches all of its tensors.
// clang-format off
constexpr Formula kFormulas[] = {
    {"aten::mm", [](const Call& c) { return c.product("self"); }},
    {"aten::bmm", [](const Call& c) { return c.product("self"); }},
    {"aten::addmm", [](const Call& c) { return c.product("mat1"); }},
    {"aten::baddbmm", [](const Call& c) { return c.product("batch1"); }},
    {"aten::matmul", [](const Call& c) { return c.product("self"); }},
    {"aten::linear", [](const Call& c) { return c.product("input"); }},
    {"rush::_int8_linear", [](const Call& c) { return c.product("input"); }},
    {"rush::_narrow_linear", [](const Call& c) { return c.product("input"); }},
    {"rush::_packed_linear", [](const Call& c) { return c.product("input"); }},

    {"rush::_int8_convolution", [](const Call& c) { return c.convolution(c["weight_size"].to_int_list()); }},
    {"rush::_narrow_convolution", [](const Call& c) { return c.convolution(c["weight_size"].to_int_list()); }},
    {"rush::_packed_convolution", [](const Call& c) { return c.convolution(c["weight_size"].to_int_list(), c["transposed"].to_bool()); }},
    {"rush::_rescaled_convolution", [](const Call& c) { return c.convolution({0, c.sizes("input")[1]}); }},
    {"rush::_convolution_chain", [](const Call& c) { return c.chain(); }},

    {"aten::scaled_dot_product_attention", [](const Call& c) { return c.attention(c["is_causal"].to_bool()); }},
    {"aten::_scaled_dot_product_flash_attention_for_cpu", [](const Call& c) { return c.attention(c["is_causal"].to_bool()); }},
    {"rush::_attend_in_bfloat16", [](const Call& c) { return c.attention(c["is_causal"].to_bool()); }},
    {"rush::_attend_between", [](const Call& c) { return c.bounded_attention(); }},

    {"aten::gather", [](const Call& c) { return c.lookup("self"); }},
    {"rush::_index", [](const Call& c) { return c.lookup("self"); }},
    {"rush::_int8_embedding", [](const Call& c) { return c.lookup("packed"); }},
    {"rush::_narrow_embedding", [](const Call& c) { return c.lookup("packed"); }},
    {"rush::_packed_embedding", [](const Call& c) { return c.lookup("packed"); }},
};
// clang-format on

}  // namespace

Work work_of(const Operator& op, const Stack& arguments, ArrayRef<TensorBase> outputs) {
  const Call call{op, arguments, outputs};
  const bool is_plain = !outputs.empty() && outputs[0].defined() && outputs[0].impl().layers == 0;
  for (const Formula& formula : kFormulas) {
    if (is_plain && formula.op == op.full_name()) return formula.work(call);
  }
  return call.arithmetic(0);
}

}  // namespace rush
