#include <rushlight/nn/recurrent.h>
#include <rushlight/ops/gru.h>
#include <rushlight/ops/gru_cell.h>
#include <rushlight/ops/lstm.h>
#include <rushlight/ops/lstm_cell.h>
#include <rushlight/ops/rnn_relu.h>
#include <rushlight/ops/rnn_relu_cell.h>
#include <rushlight/ops/rnn_tanh.h>
#include <rushlight/ops/rnn_tanh_cell.h>

#include "core/check.h"
#include "nn/new_parameter.h"
#include "nn/printed_form.h"

namespace rush::nn::detail {
namespace {

struct Kind {
  const char* name;
  int64_t gates;
};

Kind kind_of(const RNNOptions&) { return {"RNN", 1}; }
Kind kind_of(const GRUOptions&) { return {"GRU", 3}; }
Kind kind_of(const LSTMOptions&) { return {"LSTM", 4}; }
Kind kind_of(const RNNCellOptions&) { return {"RNNCell", 1}; }
Kind kind_of(const GRUCellOptions&) { return {"GRUCell", 3}; }
Kind kind_of(const LSTMCellOptions&) { return {"LSTMCell", 4}; }

template <class Options>
int64_t projection_of(const Options&) {
  return 0;
}
int64_t projection_of(const LSTMOptions& options) { return options.proj_size(); }

template <class Options>
int64_t output_size_of(const Options& options) {
  return projection_of(options) > 0 ? projection_of(options) : options.hidden_size();
}

template <class Options>
int64_t directions_of(const Options& options) {
  return options.bidirectional() ? 2 : 1;
}

// These overloads let one body serve both a state of one tensor and the LSTM's of two.

template <class Change>
Tensor changed(const Tensor& state, const Change& change) {
  return state.defined() ? change(state) : state;
}
template <class Change>
LSTMState changed(const LSTMState& state, const Change& change) {
  return {change(std::get<0>(state)), change(std::get<1>(state))};
}
template <class Change>
std::optional<LSTMState> changed(const std::optional<LSTMState>& state, const Change& change) {
  return state ? std::optional(changed(*state, change)) : state;
}

template <class Options>
Tensor or_zeros(const Tensor& given, const Tensor& input, DimVector sizes, const Options& options) {
  sizes.push_back(output_size_of(options));
  return given.defined() ? given : input.new_zeros(sizes);
}
template <class Options>
LSTMState or_zeros(const std::optional<LSTMState>& given, const Tensor& input, DimVector sizes,
                   const Options& options) {
  if (given) return *given;
  const Tensor hidden = or_zeros(Tensor(), input, sizes, options);
  sizes.push_back(options.hidden_size());
  return {hidden, input.new_zeros(sizes)};
}

template <class State>
State with_batch(const State& state, int64_t dim) {
  return changed(state, [&](const Tensor& part) { return part.unsqueeze(dim); });
}

template <class State>
State without_batch(const State& state, int64_t dim) {
  return changed(state, [&](const Tensor& part) { return part.squeeze(dim); });
}

template <class State>
State reordered(const State& state, const Tensor& order) {
  if (!order.defined()) return state;
  return changed(state, [&](const Tensor& part) {
    check<ValueError>(part.size(1) == order.numel(), "the state {} must hold {} sequences",
                      part.sizes(), order.numel());
    return part.index_select(1, order);
  });
}

Tensor as_argument(const Tensor& state) { return state; }
std::array<Tensor, 2> as_argument(const LSTMState& state) {
  return {std::get<0>(state), std::get<1>(state)};
}

template <class... Args>
std::tuple<Tensor, Tensor> run_layers(const RNNOptions& options, const Args&... arguments) {
  return options.nonlinearity() == kTanh ? rnn_tanh(arguments...) : rnn_relu(arguments...);
}
template <class... Args>
std::tuple<Tensor, Tensor> run_layers(const GRUOptions&, const Args&... arguments) {
  return gru(arguments...);
}
template <class... Args>
std::tuple<Tensor, LSTMState> run_layers(const LSTMOptions&, const Args&... arguments) {
  const auto [output, hidden, memory] = lstm(arguments...);
  return {output, {hidden, memory}};
}

auto cell_operator(const RNNCellOptions& options) {
  return options.nonlinearity() == kTanh ? rnn_tanh_cell : rnn_relu_cell;
}
auto cell_operator(const GRUCellOptions&) { return gru_cell; }
auto cell_operator(const LSTMCellOptions&) { return lstm_cell; }

}  // namespace

template <class Options, class State, class Given>
Recurrent<Options, State, Given>::Recurrent(int64_t input_size, int64_t hidden_size)
    : Recurrent(Options(input_size, hidden_size)) {}

template <class Options, class State, class Given>
Recurrent<Options, State, Given>::Recurrent(const Options& options) : options(options) {
  Recurrent::reset();
}

template <class Options, class State, class Given>
void Recurrent<Options, State, Given>::reset() {
  const int64_t hidden = options.hidden_size();
  const int64_t projection = projection_of(options);
  check<ValueError>(hidden > 0 && options.num_layers() > 0,
                    "hidden_size and num_layers must be positive, but are {} and {}", hidden,
                    options.num_layers());
  check<ValueError>(projection >= 0 && projection < hidden,
                    "proj_size must be 0 for none, or less than hidden_size {}, but is {}", hidden,
                    projection);
  check<ValueError>(options.dropout() >= 0 && options.dropout() <= 1,
                    "dropout must be from 0 to 1, but is {}", options.dropout());

  const int64_t rows = kind_of(options).gates * hidden;
  const int64_t outputs = output_size_of(options);
  weights_.clear();
  for (int64_t layer = 0; layer < options.num_layers(); ++layer) {
    for (int64_t direction = 0; direction < directions_of(options); ++direction) {
      const std::string suffix = format_message("_l{}{}", layer, direction == 0 ? "" : "_reverse");
      const auto add = [&](const char* name, IntArrayRef sizes) {
        weights_.push_back(new_parameter(*this, name + suffix, sizes));
      };
      add("weight_ih",
          {rows, layer == 0 ? options.input_size() : outputs * directions_of(options)});
      add("weight_hh", {rows, outputs});
      if (options.bias()) add("bias_ih", {rows});
      if (options.bias()) add("bias_hh", {rows});
      if (projection > 0) add("weight_hr", {projection, hidden});
    }
  }
  reset_parameters();
}

template <class Options, class State, class Given>
void Recurrent<Options, State, Given>::reset_parameters() {
  for (const Tensor& weight : weights_) fill_within_fan(weight, options.hidden_size());
}

template <class Options, class State, class Given>
std::vector<Tensor> Recurrent<Options, State, Given>::all_weights() const {
  return weights_;
}

template <class Options, class State, class Given>
std::tuple<Tensor, State> Recurrent<Options, State, Given>::forward(const Tensor& input,
                                                                    const Given& hx) {
  const int64_t batch_dim = options.batch_first() ? 0 : 1;
  if (input.dim() == 2) {
    const auto [output, state] = forward(input.unsqueeze(batch_dim), with_batch(hx, 1));
    return {output.squeeze(batch_dim), without_batch(state, 1)};
  }
  check<ValueError>(input.dim() == 3, "{} needs an input of 2 or 3 dimensions, but got sizes {}",
                    kind_of(options).name, input.sizes());
  const State state = or_zeros(
      hx, input, {options.num_layers() * directions_of(options), input.size(batch_dim)}, options);
  return run_layers(options, input, as_argument(state), weights_, options.bias(),
                    options.num_layers(), options.dropout(), is_training(), options.bidirectional(),
                    options.batch_first());
}

template <class Options, class State, class Given>
std::tuple<utils::rnn::PackedSequence, State>
Recurrent<Options, State, Given>::forward_with_packed_input(
    const utils::rnn::PackedSequence& packed_input, const Given& hx) {
  const Tensor& batch_sizes = packed_input.batch_sizes();
  const State state = or_zeros(
      reordered(hx, packed_input.sorted_indices()), packed_input.data(),
      {options.num_layers() * directions_of(options), batch_sizes[0].item().toLong()}, options);
  const auto [output, last] = run_layers(
      options, packed_input.data(), batch_sizes, as_argument(state), weights_, options.bias(),
      options.num_layers(), options.dropout(), is_training(), options.bidirectional());
  return {utils::rnn::PackedSequence(output, batch_sizes, packed_input.sorted_indices(),
                                     packed_input.unsorted_indices()),
          reordered(last, packed_input.unsorted_indices())};
}

template <class Options, class State, class Given>
void Recurrent<Options, State, Given>::pretty_print(std::ostream& stream) const {
  stream << PrintedForm(kind_of(options).name)
                .with("input_size", options.input_size())
                .with("hidden_size", options.hidden_size())
                .with("num_layers", options.num_layers())
                .with("bias", options.bias())
                .with("batch_first", options.batch_first())
                .with("dropout", options.dropout())
                .with("bidirectional", options.bidirectional())
                .with_if(projection_of(options) > 0, "proj_size", projection_of(options));
}

template <class Options, class State, class Given>
Cell<Options, State, Given>::Cell(int64_t input_size, int64_t hidden_size)
    : Cell(Options(input_size, hidden_size)) {}

template <class Options, class State, class Given>
Cell<Options, State, Given>::Cell(const Options& options) : options(options) {
  Cell::reset();
}

template <class Options, class State, class Given>
void Cell<Options, State, Given>::reset() {
  const int64_t rows = kind_of(options).gates * options.hidden_size();
  weight_ih = new_parameter(*this, "weight_ih", {rows, options.input_size()});
  weight_hh = new_parameter(*this, "weight_hh", {rows, options.hidden_size()});
  bias_ih = new_parameter(*this, "bias_ih", {rows}, options.bias());
  bias_hh = new_parameter(*this, "bias_hh", {rows}, options.bias());
  reset_parameters();
}

template <class Options, class State, class Given>
void Cell<Options, State, Given>::reset_parameters() {
  for (const Tensor& weight : {weight_ih, weight_hh, bias_ih, bias_hh})
    fill_within_fan(weight, options.hidden_size());
}

template <class Options, class State, class Given>
State Cell<Options, State, Given>::forward(const Tensor& input, const Given& hx) {
  if (input.dim() == 1) return without_batch(forward(input.unsqueeze(0), with_batch(hx, 0)), 0);
  const State state = or_zeros(hx, input, {input.size(0)}, options);
  return cell_operator(options)(input, as_argument(state), weight_ih, weight_hh, bias_ih, bias_hh);
}

template <class Options, class State, class Given>
void Cell<Options, State, Given>::pretty_print(std::ostream& stream) const {
  PrintedForm form(kind_of(options).name);
  form.with(nullptr, options.input_size())
      .with(nullptr, options.hidden_size())
      .with_if(!options.bias(), "bias", false);
  if constexpr (requires { options.nonlinearity(); }) {
    if (options.nonlinearity() != kTanh) form.text("nonlinearity", options.nonlinearity().name());
  }
  stream << form;
}

template class Recurrent<RNNOptions, Tensor, Tensor>;
template class Recurrent<GRUOptions, Tensor, Tensor>;
template class Recurrent<LSTMOptions, LSTMState, std::optional<LSTMState>>;
template class Cell<RNNCellOptions, Tensor, Tensor>;
template class Cell<GRUCellOptions, Tensor, Tensor>;
template class Cell<LSTMCellOptions, LSTMState, std::optional<LSTMState>>;

}  // namespace rush::nn::detail
