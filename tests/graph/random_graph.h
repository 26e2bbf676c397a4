#pragma once

#include <cfloat>
#include <cmath>
#include <random>

#include <rushlight/ops/full.h>
#include <rushlight/ops/rand.h>
#include <rushlight/ops/randn.h>
#include <rushlight/tensor_operators.h>

#include "support/program_builder.h"

namespace rush::testing {

/// A chain of blocks, each of which maps tokens of [2, 4, 8] to others. A block is a pattern that
/// some pass looks for, in one of its spellings, or now and then a near miss of it. Any step may be
/// followed by a write to an earlier value, or have its result read again or returned.
class RandomGraph : ProgramBuilder {
 public:
  explicit RandomGraph(unsigned seed) : random_(seed) { manual_seed(seed); }

  ExportedProgram build() {
    disturbs_ = one_in(2);
    tokens_ = {input(randn(kTokens))};
    padding_ = input(rand({2, 1, 1, 4}) < 0.5);
    for (int i = 0; i < 5; ++i) {
      try {
        tokens_.push_back(block(one_in(5) ? earlier() : tokens_.back()));
      } catch (const Error&) {
        // A near miss did not suit an operator.
      }
    }
    outputs_.push_back(one_in(2) ? some_rows(tokens_.back()) : tokens_.back());
    ExportedProgram program = finish(outputs_);
    // The reader leaves unnamed the result of the copy that updates a buffer.
    for (Node& node : program.graph.nodes) {
      if (node.is("aten::copy_")) node.outputs[0] = kNoValue;
    }
    return program;
  }

 private:
  static constexpr int64_t kTokens[] = {2, 4, 8};

  int64_t below(size_t limit) { return static_cast<int64_t>(random_() % limit); }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class T>
  T nearly(T right, T wrong) {
    return one_in(16) ? wrong : right;
  }
  Operand earlier() { return tokens_[below(tokens_.size())]; }

  Operand step(const std::string& name, std::vector<Operand> inputs) {
    const Operand result = call("aten::" + name, std::move(inputs));
    if (example(result).dtype() != kFloat) return result;
    steps_.push_back(result);
    if (disturbs_ && one_in(30)) outputs_.push_back(result);
    const Operand& victim = steps_[steps_.size() - 1 - below(std::min<size_t>(steps_.size(), 6))];
    if (disturbs_ && one_in(20) && example(victim).is_non_overlapping_and_dense()) {
      call("aten::mul_.Tensor", {victim, literal(0.75)});
    }
    return result;
  }
  Operand commuted(const std::string& name, Operand a, Operand b) {
    if (b.is_value() && one_in(2)) std::swap(a, b);
    return step(name, {a, b});
  }
  Operand add(const Operand& a, const Operand& b) { return commuted("add.Tensor", a, b); }
  Operand mul(const Operand& a, const Operand& b) { return commuted("mul.Tensor", a, b); }
  Operand sub(const Operand& a, const Operand& b) { return step("sub.Tensor", {a, b}); }
  Operand reshape(const Operand& x, IntArrayRef sizes) { return step("reshape", {x, ints(sizes)}); }
  Operand swap(const Operand& x, int64_t a, int64_t b) {
    return step("transpose.int", {x, literal(a), literal(b)});
  }
  Operand slice(const Operand& x, int64_t dim, int64_t start, int64_t end, int64_t stride = 1) {
    return step("slice.Tensor", {x, literal(dim), literal(start), literal(end), literal(stride)});
  }
  Operand join(const std::string& name, const Operand& a, const Operand& b, int64_t dim) {
    return step(name, {Operand::of_list({a, b}), literal(dim)});
  }
  Operand mean(const Operand& x, int64_t dim) {
    return step("mean.dim", {x, ints({dim}), literal(true)});
  }
  Operand positive(IntArrayRef sizes) { return weight(rand(sizes) + 0.5); }

  Operand block(const Operand& x) {
    switch (below(16)) {
      case 0:
      case 1:
        return norm(x);
      case 2:
      case 3:
      case 4:
        return attention(x);
      case 5:
        return reshape(rotary(reshape(x, {2, 4, 1, 8}), {4, 1}), kTokens);
      case 6:
        return gated(x);
      case 7:
        return add(linear(activation(linear(x, 12)), 8), x);
      case 8:
        return scaled_layer(x);
      case 9:
      case 10:
        return convolutions(x);
      case 11:
        return join("cat", step("tanh", {slice(x, 2, 3, 8)}), slice(earlier(), 2, 0, 3), 2);
      case 14:
        return counted(x);
      case 13:
        return contraction(x);
      case 12:
        return update(x);
      default:
        return sub(step("dropout", {x, literal(0.1), literal(false)}), mean(earlier(), below(3)));
    }
  }

  Operand linear(const Operand& x, int64_t outputs) {
    const int64_t inputs = example(x).size(-1);
    const Operand matrix = weight(randn({outputs, inputs}) / std::sqrt(inputs));
    const Operand bias = one_in(3) ? Operand() : weight(randn({outputs}));
    if (!one_in(4)) return step("linear", {x, matrix, bias});
    DimVector sizes = example(x).sizes();
    sizes.back() = outputs;
    const Operand turned = step("permute", {matrix, ints({1, 0})});
    if (bias.is_none())
      return step("bmm", {x, step("expand", {turned, ints({2, inputs, outputs})})});
    return reshape(step("addmm", {bias, reshape(x, {-1, inputs}), turned}), sizes);
  }

  Operand contraction(const Operand& x) {
    const auto with = [&](const char* equation, const Operand& a, IntArrayRef sizes) {
      return step("einsum", {literal(equation), Operand::of_list({a, weight(randn(sizes) / 3)})});
    };
    const Operand split = with(nearly("bld,hdk->bhlk", "bld,ldk->blk"), x, {4, 8, 3});
    return with(nearly("...hlk, kdh -> ...ld", "bhlk,kdl->bhd"), split, {3, 8, 4});
  }

  Operand activation(const Operand& x) {
    if (one_in(3)) return mul(x, step("sigmoid", {mul(x, literal(one_in(2) ? 1.702 : 1))}));
    const char* const names[] = {"relu_", "silu", "gelu", "hardswish"};
    return step(names[below(4)], {x});
  }

  Operand gated(const Operand& x) {
    const Operand gate = activation(linear(x, 12));
    return linear(mul(gate, linear(nearly(x, earlier()), 12)), 8);
  }

  Operand norm(const Operand& x) {
    const int64_t dim = one_in(4) ? 1 : 2;
    const bool is_centred = one_in(2);
    const auto centred = [&] { return is_centred ? sub(x, mean(x, nearly(dim, 3 - dim))) : x; };
    const Operand d = centred();
    Operand moment = one_in(2) ? mul(d, nearly(d, step("tanh", {d})))
                               : step("pow.Tensor_Scalar", {d, literal(nearly(2, 4))});

    moment = is_centred && one_in(3)
                 ? step("var.dim", {x, ints({dim}), literal(one_in(4)), literal(true)})
                 : mean(moment, nearly(dim, 3 - dim));
    const Operand padded = add(moment, literal(0.05));
    const Operand top = nearly(one_in(2) ? d : centred(), earlier());
    const Operand y = one_in(2) ? mul(top, step("rsqrt", {padded}))
                                : step("div.Tensor", {top, nearly(step("sqrt", {padded}), padded)});
    const DimVector sizes = nearly(dim, 3 - dim) == 1 ? DimVector{4, 1} : DimVector{8};
    const Operand weighted = one_in(4) ? y : mul(y, positive(sizes));
    return one_in(2) ? weighted : add(weighted, positive(sizes));
  }

  // `rows` are the leading sizes of the tables.
  Operand rotary(const Operand& x, DimVector rows) {
    const int64_t features = example(x).size(-1);
    const int64_t width = one_in(3) ? features / 2 : features;
    const Operand part = width < features ? slice(x, -1, 0, width) : x;
    const bool neighbours = one_in(2);
    Operand a = neighbours ? slice(part, -1, 0, width, 2) : slice(part, -1, 0, width / 2);
    Operand b = neighbours ? slice(part, -1, 1, width, 2) : slice(part, -1, width / 2, width);
    if (one_in(16)) std::swap(a, b);
    const auto paired = [&](const Operand& first, const Operand& second) {
      if (!nearly(neighbours, !neighbours)) return join("cat", first, second, -1);
      return step("flatten.using_ints", {join("stack", first, second, -1), literal(-2)});
    };
    const bool turns_whole = one_in(2);
    rows.push_back(turns_whole ? width : width / 2);
    const Operand cos = weight(rand(rows));
    const Operand sin = weight(rand(rows));
    const Operand turned =
        turns_whole
            ? add(mul(part, cos), mul(paired(step(nearly("neg", "abs"), {b}), a), sin))
            : paired(sub(mul(a, cos), mul(b, sin)), add(mul(b, nearly(cos, sin)), mul(a, sin)));
    if (width == features) return turned;
    return join("cat", turned, nearly(slice(x, -1, width, features), part), -1);
  }

  Operand heads(const Operand& x, int64_t count) {
    if (!one_in(5)) return swap(reshape(x, {2, 4, count, 4}), 1, 2);
    const Operand batches = reshape(step("contiguous", {swap(x, 0, 1)}), {4, 2 * count, 4});
    return reshape(swap(batches, 0, 1), {2, count, 4, 4});
  }

  // From two heads to four.
  Operand repeated(const Operand& x) {
    if (one_in(3)) return step("repeat_interleave.self_int", {x, literal(2), literal(1)});
    const Operand spaced = step("unsqueeze", {x, literal(nearly(2, 1))});
    return reshape(step("expand", {spaced, ints({2, 2, 2, 4, 4})}), {2, 4, 4, 4});
  }

  Operand hidden_keys() {
    if (one_in(2)) return padding_;
    const Operand all = one_in(2) ? step("ones", {ints({4, 4}), literal(kBool)})
                                  : weight(full({4, 4}, true, kBool));
    return step("triu", {all, literal(one_in(4) ? 0 : 1)});
  }

  Operand masked(const Operand& scores) {
    const double fills[] = {-HUGE_VAL, -FLT_MAX, -1e9, -3};
    const Operand fill = literal(fills[below(4)]);
    switch (below(5)) {
      case 0:
        return step("masked_fill.Scalar", {scores, hidden_keys(), fill});
      case 1:
        return step("where.ScalarOther", {step("logical_not", {hidden_keys()}), scores, fill});
      case 2:
        // A mild penalty that is added to a whole row rounds its scores, which is chaotic.
        return add(scores,
                   step("where.Scalar", {hidden_keys(), literal(fills[below(2)]), literal(0.0)}));
      case 3:
        return add(scores, weight(randn({4, 4, 4})));
      default:
        return one_in(2) ? scores : mul(scores, positive({nearly(1, 4)}));
    }
  }

  Operand product(const Operand& a, const Operand& b) {
    if (one_in(4)) return step("einsum", {literal("bhij,bhjk->bhik"), Operand::of_list({a, b})});
    if (!one_in(3)) return step("matmul", {a, b});
    return reshape(step("bmm", {reshape(a, {8, 4, 4}), reshape(b, {8, 4, 4})}), {2, 4, 4, 4});
  }

  Operand attention(const Operand& x) {
    const int64_t shared = one_in(2) ? 2 : 4;
    Operand query = heads(linear(x, 16), 4);
    Operand key = heads(linear(x, 4 * shared), shared);
    Operand value = heads(linear(x, 4 * shared), shared);
    if (one_in(3)) query = rotary(query, {4});
    if (one_in(3)) query = mul(query, literal(0.5));
    if (one_in(3)) key = step("contiguous", {key});
    if (shared == 2) {
      key = repeated(key);
      value = repeated(value);
    }
    Operand attended;
    if (one_in(3)) {
      const Operand mask = one_in(2) ? step("logical_not", {hidden_keys()}) : Operand();
      attended = step("scaled_dot_product_attention", {query, key, value, mask, literal(0.0),
                                                       literal(mask.is_none() && one_in(2))});
    } else {
      Operand scores = masked(step("div.Tensor", {product(query, swap(key, 2, 3)), literal(2)}));
      if (one_in(4)) scores = masked(scores);
      attended = product(step("softmax.int", {scores, literal(nearly(3, 2))}), value);
      // NaN goes no further, as attention would not read it in a value that a later mask hides.
      if (example(attended).isnan().any().item<bool>()) {
        outputs_.push_back(attended);
        return x;
      }
    }
    return add(linear(reshape(swap(attended, 1, 2), {2, 4, 16}), 8), x);
  }

  Operand batch_norm(const Operand& x) {
    const auto vector = [&] { return positive({example(x).size(1)}); };
    return step("batch_norm", {x, vector(), vector(), vector(), vector(), literal(false),
                               literal(0.1), literal(1e-5), literal(false)});
  }

  Operand scaled_layer(const Operand& x) {
    const auto factor = [&] { return one_in(3) ? literal(0.7) : positive({nearly(1, 4), 1}); };
    const Operand y = linear(one_in(2) ? mul(x, one_in(2) ? factor() : positive({8})) : x, 8);
    switch (below(4)) {
      case 0:
        return step("reshape_as", {batch_norm(one_in(4) ? y : reshape(y, {8, 8})), y});
      case 1:
        return swap(add(mul(swap(y, 1, 2), positive({8, 1})), swap(x, 1, 2)), 1, 2);
      case 2:
        return sub(step("div.Tensor", {y, positive({8})}), factor());
      default:
        return add(mul(y, factor()), positive({8}));
    }
  }

  Operand convolution(const Operand& x, int64_t side, int64_t groups) {
    const Tensor taps = randn({4, 4 / groups, side, side}) / static_cast<double>(2 * side);
    const bool pads_first = side > 1 && one_in(4);
    const Operand image = pads_first ? step("constant_pad_nd", {x, ints({1, 1, 1, 1})}) : x;
    Operand y =
        step("conv2d", {image, weight(taps), one_in(2) ? Operand() : positive({4}), ints({1}),
                        ints({pads_first ? 0 : side / 2}), ints({1}), literal(groups)});
    if (one_in(2)) y = batch_norm(y);
    if (one_in(4)) y = mul(y, nearly(positive({4, 1, 1}), positive({4})));
    return one_in(2) ? activation(y) : y;
  }

  Operand convolutions(const Operand& x) {
    const Operand image = reshape(x, {2, 4, 2, 4});
    Operand y = one_in(4) ? step("relu", {batch_norm(image)}) : image;
    y = convolution(y, one_in(3) ? 3 : 1, 1);
    if (one_in(2)) y = convolution(y, 3, 4);
    if (one_in(3))
      y = mul(y, step("sigmoid", {step("mean.dim", {y, ints({2, 3}), literal(true)})}));
    if (one_in(2)) y = convolution(y, 1, 1);
    return reshape(one_in(2) ? add(y, image) : y, kTokens);
  }

  // A buffer that the graph updates, in place or as a functional graph does.
  Operand update(const Operand& x) {
    const Operand buffer = weight(randn(kTokens));
    if (one_in(2)) return mul(step("add_.Tensor", {buffer, x}), literal(0.5));
    const Operand next = call("aten::slice_scatter",
                              {buffer, slice(x, 1, 0, 2), literal(1), literal(1), literal(3)});
    const Operand y = add(next, x);
    call("aten::copy_", {buffer, next});
    return y;
  }

  // As a decoder keeps its position.
  Operand counted(const Operand& x) {
    const Operand counter = weight(full({}, 3, kLong));
    if (!one_in(4)) call("aten::copy_", {counter, step("sum", {padding_})});
    const Operand before = step("cos", {counter});
    call("aten::add_.Tensor", {counter, literal(2)});
    return add(mul(x, before), step("sin", {counter}));
  }

  Operand some_rows(const Operand& x) {
    if (one_in(2)) return step("select.int", {x, literal(below(3)), literal(below(3) - 1)});
    const int64_t start = below(4);
    return slice(x, 1, one_in(2) ? start : start - 4, one_in(2) ? start + 1 : INT64_MAX);
  }

  std::mt19937 random_;
  bool disturbs_ = false;
  Operand padding_;
  std::vector<Operand> tokens_;
  std::vector<Operand> steps_;
  std::vector<Operand> outputs_;
};

}  // namespace rush::testing
