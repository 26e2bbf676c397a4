// Operators on nested tensors. Each runs either once on the tokens of all parts, or once for each
// part; none sees padding.

#include <algorithm>
#include <unordered_map>

#include "core/check.h"
#include "core/make_tensor.h"
#include "ops/nested/nested_tensor.h"

namespace rush {
namespace {

// A call that has nested tensors, which agree in their rank and their number of parts.
struct NestedCall {
  const Operator& op;
  Stack& arguments;
  std::vector<Tensor> nested;

  int64_t rank() const { return nested[0].dim(); }
  int64_t count() const { return nested[0].size(0); }
  IValue& operator[](std::string_view name) const {
    return arguments[op.schema().find_argument(name).value()];
  }
};

[[noreturn]] void fail_unsupported(std::string_view what) {
  fail<NotImplementedError>(
      "nested tensors do not support {}. Use to_padded_tensor or unbind first", what);
}

// `arguments` with `function` of each tensor.
template <class Function>
Stack map_tensors(Stack arguments, Function function) {
  for (IValue& argument : arguments) {
    if (argument.tensors().empty()) continue;
    std::vector<TensorBase> mapped;
    for (const TensorBase& tensor : argument.tensors()) {
      mapped.push_back(tensor.defined() ? function(Tensor(tensor)) : Tensor());
    }
    argument = argument.is_tensor() ? IValue(mapped[0]) : IValue(ArrayRef<TensorBase>(mapped));
  }
  return arguments;
}

// A plain tensor broadcasts: it is split too if it has the batch dimension.
Tensor part_of_argument(const NestedCall& call, const Tensor& tensor, int64_t index) {
  if (tensor.is_nested()) return parts_of(tensor)[index];
  if (tensor.dim() < call.rank()) return tensor;
  check(tensor.dim() == call.rank() && (tensor.size(0) == 1 || tensor.size(0) == call.count()),
        "sizes {} do not broadcast to the nested {}", tensor.sizes(), call.nested[0].sizes());
  return tensor[tensor.size(0) == 1 ? 0 : index];
}

// `result_for(index)` gives a tensor or a list of them; the result is the same, but nested.
template <class Function>
Stack nest_results(const NestedCall& call, Function result_for) {
  std::vector<IValue> results;
  for (int64_t i = 0; i < call.count(); ++i) results.push_back(result_for(i));
  if (call.op.schema().writes_arguments()) return {call.arguments[0]};

  const size_t length = results[0].tensors().size();
  std::vector<TensorBase> nested;
  for (size_t item = 0; item < length || item == 0; ++item) {
    std::vector<Tensor> parts;
    for (const IValue& result : results) {
      if (result.tensors().size() != length || length == 0) {
        fail_unsupported("parts that give different numbers of results");
      }
      parts.emplace_back(result.tensors()[item]);
    }
    nested.push_back(nest(std::move(parts)));
  }
  return {results[0].is_tensor() ? IValue(nested[0]) : IValue(ArrayRef<TensorBase>(nested))};
}

Stack by_part_with(const Operator& op, const NestedCall& call) {
  return nest_results(call, [&](int64_t index) {
    const auto part = [&](const Tensor& tensor) { return part_of_argument(call, tensor, index); };
    return op.call(map_tensors(call.arguments, part))[0];
  });
}

Stack by_part(const NestedCall& call) { return by_part_with(call.op, call); }

bool has_regular_tail(const Tensor& nested, int64_t dims) {
  const IntArrayRef sizes = nested.sizes();
  return dims < nested.dim() && std::find(sizes.end() - dims, sizes.end(), -1) == sizes.end();
}

int64_t token_count(const Tensor& part, int64_t token_rank) {
  return checked_numel(part.sizes().slice(0, part.dim() - token_rank));
}

// A token is the last `token_rank` dimensions. The operator must treat each on its own.
Stack by_token(const NestedCall& call, int64_t token_rank) {
  const Tensor& model = call.nested[0];
  check(has_regular_tail(model, token_rank),
        "the last {} dimensions must be the same in all parts, but the sizes are {}", token_rank,
        model.sizes());
  DimVector counts;
  DimVector sizes{0};
  for (const Tensor& part : parts_of(model)) {
    counts.push_back(token_count(part, token_rank));
    sizes[0] += counts.back();
  }
  sizes.append(model.sizes().slice(model.dim() - token_rank));
  const auto tokens = [&](const Tensor& tensor) {
    if (!tensor.is_nested()) return tensor;
    return parts_of(tensor.contiguous())[0].as_strided(sizes, contiguous_strides(sizes));
  };
  const Tensor result(call.op.call(map_tensors(call.arguments, tokens))[0].to_tensor());
  const std::vector<Tensor> pieces = result.split_with_sizes(counts);
  return nest_results(call, [&](int64_t index) {
    DimVector part_sizes = parts_of(model)[index].sizes().slice(0, model.dim() - 1 - token_rank);
    part_sizes.append(result.sizes().slice(1));
    return IValue(pieces[index].view(part_sizes));
  });
}

bool have_same_parts(const Tensor& a, const Tensor& b) {
  return std::equal(parts_of(a).begin(), parts_of(a).end(), parts_of(b).begin(),
                    [](const Tensor& x, const Tensor& y) { return x.sizes() == y.sizes(); });
}

Stack by_element(const NestedCall& call) {
  int64_t token_rank = 0;
  bool is_one_run = true;
  for (const IValue& argument : call.arguments) {
    for (const TensorBase& tensor : argument.tensors()) {
      if (!tensor.is_nested()) {
        token_rank = std::max(token_rank, tensor.dim());
      } else if (!tensor.is_contiguous() || !have_same_parts(Tensor(tensor), call.nested[0])) {
        is_one_run = false;
      }
    }
  }
  if (is_one_run && has_regular_tail(call.nested[0], token_rank)) return by_token(call, token_rank);
  return by_part(call);
}

void check_only_nested(const NestedCall& call, std::string_view name) {
  if (call.nested.size() > 1 || !call[name].to_tensor().is_nested()) {
    fail_unsupported(format_message("this operator, except as its argument '{}'", name));
  }
}

Stack linear(const NestedCall& call) {
  check_only_nested(call, "input");
  return by_token(call, 1);
}

Stack norm(const NestedCall& call) {
  check_only_nested(call, "input");
  return by_token(call, std::ssize(call["normalized_shape"].to_int_list()));
}

Stack embedding(const NestedCall& call) {
  check_only_nested(call, "indices");
  return by_token(call, 0);
}

// For the operators whose parts must be matrices, or batches of them.
Stack by_matrix(const NestedCall& call) {
  if (call.rank() < 3) fail_unsupported("this operator on parts of fewer than 2 dimensions");
  return by_part_with(call.op.short_name() == "bmm" ? get_operator("aten::mm") : call.op, call);
}

int64_t dim_in_part(int64_t dim, int64_t rank) {
  if (wrap_dim(dim, rank) == 0) fail_unsupported("this operator along dimension 0");
  return wrap_dim(dim, rank) - 1;
}

// For the operators whose arguments name dimensions, none of which may be the first.
Stack along_dims(const NestedCall& call) {
  const Schema& schema = call.op.schema();
  const int64_t rank = call.rank() + (call.op.short_name() == "unsqueeze" ? 1 : 0);
  bool names_dims = false;
  for (const char* name : {"dim", "dim0", "dim1", "start_dim", "end_dim"}) {
    if (!schema.find_argument(name) || call[name].is_none()) continue;
    IValue& value = call[name];
    if (value.is_number()) {
      value = dim_in_part(value.to_int(), rank);
      names_dims = true;
    } else {
      DimVector dims = value.to_int_list();
      for (int64_t& dim : dims) dim = dim_in_part(dim, rank);
      value = IntArrayRef(dims);
      names_dims = !dims.empty();
    }
  }
  if (!names_dims) fail_unsupported("this operator along all dimensions");
  return by_part(call);
}

Stack permute(const NestedCall& call) {
  DimVector dims = call["dims"].to_int_list();
  if (dims.empty() || wrap_dim(dims[0], call.rank()) != 0) fail_unsupported("moving dimension 0");
  dims.erase(dims.begin());
  for (int64_t& dim : dims) dim = dim_in_part(dim, call.rank());
  call["dims"] = IntArrayRef(dims);
  return by_part(call);
}

Stack select(const NestedCall& call) {
  if (wrap_dim(call["dim"].to_int(), call.rank()) > 0) return along_dims(call);
  const int64_t index = call["index"].to_int();
  check<IndexError>(index >= -call.count() && index < call.count(),
                    "index {} is out of range for {} parts", index, call.count());
  return {parts_of(call.nested[0])[index < 0 ? index + call.count() : index].alias()};
}

Stack unbind(const NestedCall& call) {
  if (wrap_dim(call["dim"].to_int(), call.rank()) > 0) return along_dims(call);
  // Other handles, since an operator such as `t_` could change these.
  std::vector<TensorBase> parts;
  for (const Tensor& part : parts_of(call.nested[0])) parts.push_back(part.alias());
  return {ArrayRef<TensorBase>(parts)};
}

// As in PyTorch, -1 keeps the size of a dimension that exists already, so several may have it.
Stack reshape(const NestedCall& call) {
  if (call.arguments[1].kind() != IValue::Kind::IntList) fail_unsupported("views as other dtypes");
  const IntArrayRef wanted = call.arguments[1].to_int_list();
  check(!wanted.empty() && (wanted[0] == -1 || wanted[0] == call.count()),
        "the sizes must begin with the number of parts, {}, but are {}", call.count(), wanted);
  return nest_results(call, [&](int64_t index) {
    const Tensor& part = parts_of(call.nested[0])[index];
    DimVector sizes = wanted.slice(1);
    for (int64_t dim = 0; dim < std::min<int64_t>(part.dim(), std::ssize(sizes)); ++dim) {
      if (sizes[dim] == -1) sizes[dim] = part.size(dim);
    }
    return call.op.call({part, IntArrayRef(sizes)})[0];
  });
}

using Handler = Stack (*)(const NestedCall&);

// By the operators' short names. Null stands for a composite that can take nested tensors itself.
std::unordered_map<std::string_view, Handler> make_handlers() {
  std::unordered_map<std::string_view, Handler> handlers;
  const auto add = [&](Handler handler, std::initializer_list<const char*> names) {
    for (const char* name : names) handlers[name] = handler;
  };
  add(nullptr, {"to", "type_as", "contiguous", "sym_numel", "to_padded_tensor",
                "nested_to_padded_tensor", "_nested_from_padded_and_nested_example",
                "_nested_tensor_size", "_nested_tensor_strides", "_nested_tensor_storage_offsets",
                "_native_multi_head_attention", "_transformer_encoder_layer_fwd"});
  add(by_element, {"clone", "_to_copy", "alias", "detach", "copy_", "fill_", "zero_", "empty_like",
                   "zeros_like", "ones_like", "full_like", "rand_like", "randn_like", "normal_",
                   "uniform_", "dropout", "dropout_"});
  add(along_dims, {"transpose",     "unsqueeze", "squeeze",     "flatten",  "unflatten",
                   "narrow",        "slice",     "chunk",       "split",    "split_with_sizes",
                   "cat",           "softmax",   "log_softmax", "_softmax", "_log_softmax",
                   "_safe_softmax", "sum",       "mean",        "amax",     "amin"});
  add(by_matrix, {"matmul", "bmm", "mT", "scaled_dot_product_attention"});
  add(by_part, {"view_as", "reshape_as"});
  add(reshape, {"view", "reshape"});
  add(norm, {"layer_norm", "rms_norm"});
  add(linear, {"linear"});
  add(embedding, {"embedding"});
  add(permute, {"permute"});
  add(select, {"select"});
  add(unbind, {"unbind"});
  return handlers;
}

std::vector<Tensor> nested_arguments(const Operator& op, const Stack& arguments) {
  std::vector<Tensor> nested;
  for (size_t i = 0; i < arguments.size(); ++i) {
    for (const TensorBase& tensor : arguments[i].tensors()) {
      if (op.schema().arguments[i].is_written && (i > 0 || !tensor.is_nested())) {
        fail_unsupported("out=, or writing to a plain tensor");
      }
      if (!tensor.is_nested()) continue;
      nested.emplace_back(tensor);
      check(tensor.dim() == nested[0].dim() && tensor.size(0) == nested[0].size(0),
            "nested tensors must agree in rank and number of parts, but have sizes {} and {}",
            nested[0].sizes(), tensor.sizes());
    }
  }
  return nested;
}

}  // namespace

Stack call_on_nested(const Operator& op, Stack& arguments) {
  static const auto handlers = make_handlers();
  const auto found = handlers.find(op.short_name());
  if (found == handlers.end() && !op.traits.pointwise) fail_unsupported("this operator");
  const Handler handler = found == handlers.end() ? by_element : found->second;
  if (handler == nullptr) return op.call_below(Layer::TensorKind, arguments);
  const NestedCall call{op, arguments, nested_arguments(op, arguments)};
  if (op.schema().returns.size() != 1) fail_unsupported("operators with several results");
  return handler(call);
}

}  // namespace rush
