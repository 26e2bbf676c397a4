// Traces some modules into the folder that it is given, for test_traces.py. For each it writes
// NAME.pt2, and NAME.pt with what the module itself then does on other inputs.

#include <cmath>

#include <rushlight/autograd.h>
#include <rushlight/exported.h>
#include <rushlight/nn.h>
#include <rushlight/rushlight.h>
#include <rushlight/serialize.h>

namespace rush {
namespace {

struct Square : autograd::Function<Square> {
  static Tensor forward(autograd::AutogradContext* context, const Tensor& x) {
    context->save_for_backward({x});
    return x * x;
  }
  static autograd::tensor_list backward(autograd::AutogradContext* context,
                                        autograd::tensor_list gradients) {
    return {2 * context->get_saved_variables()[0] * gradients[0]};
  }
};

/// A little of every kind of argument, result and side effect.
struct Assorted : nn::Module {
  Assorted() { register_parameter("tied", weight); }

  std::tuple<Tensor, std::vector<Tensor>> forward(Tensor x, const Tensor& order) {
    using indexing::Slice;
    x = Square::apply(linear(x, weight)) + table.t()[1];
    x = x / 2;
    {
      const NoGradGuard no_grad;
      average.mul_(0.5).add_(x.mean(0), 0.5);
    }
    const Tensor fresh = tensor({1.0, 2.0, 3.0, 4.0}).add_(average);
    x = (x + fresh).masked_fill(order.eq(1), -INFINITY).softmax(-1);
    x = x.index({Slice(), order}).to(kDouble).contiguous(MemoryFormat::Contiguous);
    x.index_put_({0, Slice(1, 3)}, 7);
    const auto [largest, place] = x.max(1);
    const Tensor joined =
        cat({gelu(largest, "tanh"), ones({2}, kDouble), place}) * weight.data()[0][0];
    return {joined, dropout(x, 0.5, true).split(2, 1)};
  }

  Tensor weight = register_parameter("weight", randn({4, 4}) / 2);
  Tensor unused = register_parameter("unused", randn({1}), false);
  Tensor average = register_buffer("average", zeros({4}));
  Tensor table = randn({4, 3});
};

struct Recurrent : nn::Module {
  auto forward(const Tensor& tokens) { return lstm(embedding(tokens)); }

  nn::Embedding embedding = register_module("embedding", nn::Embedding(9, 5));
  nn::LSTM lstm = register_module("lstm", nn::LSTM(nn::LSTMOptions(5, 6).bidirectional(true)));
};

template <class Handle, class... Tensors>
void write_case(const std::string& stem, Handle module, const Tensors&... inputs) {
  trace_module(module, zeros_like(inputs)...)->save(stem + ".pt2");

  manual_seed(1);
  std::vector<Tensor> outputs;
  detail::append_tensors(module->forward(Tensor(inputs)...), outputs);
  Tensor loss = zeros({});
  for (const Tensor& output : outputs) loss = loss + output.sin().sum();
  loss.backward();

  serialize::OutputArchive archive;
  serialize::OutputArchive state;
  serialize::OutputArchive gradients;
  module->save(state);
  for (const auto& item : module->named_parameters()) gradients.write(item.key(), item->grad());
  archive.write("inputs", std::vector<Tensor>{inputs...});
  archive.write("outputs", outputs);
  archive.write("state", state);
  archive.write("gradients", gradients);
  archive.save_to(stem + ".pt");
}

void write_cases(const std::string& folder) {
  manual_seed(0);
  write_case(folder + "/assorted", std::make_shared<Assorted>(), randn({3, 4}),
             tensor({2, 0, 1, 3}));
  write_case(folder + "/recurrent", std::make_shared<Recurrent>(), randint(9, {4, 2}, kLong));
  write_case(folder + "/convolutional",
             nn::Sequential(nn::Conv2d(nn::Conv2dOptions(3, 4, 3).padding(1).bias(false)),
                            nn::BatchNorm2d(4), nn::ReLU(nn::ReLUOptions(true)), nn::MaxPool2d(2),
                            nn::Flatten(), nn::Linear(36, 5)),
             randn({2, 3, 6, 7}));
  write_case(folder + "/transformer",
             nn::TransformerEncoderLayer(
                 nn::TransformerEncoderLayerOptions(8, 2).dim_feedforward(11).dropout(0)),
             randn({5, 2, 8}));
}

}  // namespace
}  // namespace rush

int main(int count, char** arguments) {
  if (count != 2) return 2;
  rush::write_cases(arguments[1]);
}
