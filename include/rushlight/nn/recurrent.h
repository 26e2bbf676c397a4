#pragma once

#include <rushlight/detail/module_forms.h>
#include <rushlight/enum.h>
#include <rushlight/nn/packed_sequence.h>

namespace rush::nn {
namespace detail {

/// The setters return `Self`, so that they chain with its own.
template <class Self>
struct CellOptions {
  CellOptions(int64_t input_size, int64_t hidden_size)
      : input_size_(input_size), hidden_size_(hidden_size) {}
  RUSH_INHERITED_ARG(int64_t, input_size);
  RUSH_INHERITED_ARG(int64_t, hidden_size);
  RUSH_INHERITED_ARG(bool, bias) = true;
};

template <class Self>
struct RecurrentOptions : CellOptions<Self> {
  using CellOptions<Self>::CellOptions;
  RUSH_INHERITED_ARG(int64_t, num_layers) = 1;
  RUSH_INHERITED_ARG(bool, batch_first) = false;
  RUSH_INHERITED_ARG(double, dropout) = 0;
  RUSH_INHERITED_ARG(bool, bidirectional) = false;
};

}  // namespace detail

struct RNNOptions : detail::RecurrentOptions<RNNOptions> {
  using nonlinearity_t = enumtype::OneOf<enumtype::kTanh, enumtype::kReLU>;
  using RecurrentOptions::RecurrentOptions;
  RUSH_ARG(nonlinearity_t, nonlinearity) = kTanh;
};

struct LSTMOptions : detail::RecurrentOptions<LSTMOptions> {
  using RecurrentOptions::RecurrentOptions;
  RUSH_ARG(int64_t, proj_size) = 0;
};

struct GRUOptions : detail::RecurrentOptions<GRUOptions> {
  using RecurrentOptions::RecurrentOptions;
};

struct RNNCellOptions : detail::CellOptions<RNNCellOptions> {
  using nonlinearity_t = RNNOptions::nonlinearity_t;
  using CellOptions::CellOptions;
  RUSH_ARG(nonlinearity_t, nonlinearity) = kTanh;
};

struct LSTMCellOptions : detail::CellOptions<LSTMCellOptions> {
  using CellOptions::CellOptions;
};

struct GRUCellOptions : detail::CellOptions<GRUCellOptions> {
  using CellOptions::CellOptions;
};

namespace detail {

/// A stack of recurrent layers. `State` is what it carries from step to step, and `Given` the same
/// where it may be left out, for zeros.
template <class Options, class State, class Given>
class Recurrent : public CloneableModule {
 public:
  Recurrent(int64_t input_size, int64_t hidden_size);
  explicit Recurrent(const Options& options);

  /// Returns the last layer's outputs, and every layer's final state.
  std::tuple<Tensor, State> forward(const Tensor& input, const Given& hx = {});
  std::tuple<utils::rnn::PackedSequence, State> forward_with_packed_input(
      const utils::rnn::PackedSequence& packed_input, const Given& hx = {});

  std::vector<Tensor> all_weights() const;
  /// Does nothing: no kernel needs the weights in one block.
  void flatten_parameters() {}
  void reset() override;
  void reset_parameters();
  void pretty_print(std::ostream& stream) const override;

  Options options;

 private:
  std::vector<Tensor> weights_;
};

/// One step of one layer.
template <class Options, class State, class Given>
class Cell : public CloneableModule {
 public:
  Cell(int64_t input_size, int64_t hidden_size);
  explicit Cell(const Options& options);

  State forward(const Tensor& input, const Given& hx = {});
  void reset() override;
  void reset_parameters();
  void pretty_print(std::ostream& stream) const override;

  Options options;
  Tensor weight_ih;
  Tensor weight_hh;
  Tensor bias_ih;
  Tensor bias_hh;
};

/// The hidden state, and the cell's.
using LSTMState = std::tuple<Tensor, Tensor>;

}  // namespace detail

RUSH_MODULE_FROM(RNN, detail::Recurrent<RNNOptions, Tensor, Tensor>);
RUSH_MODULE_FROM(GRU, detail::Recurrent<GRUOptions, Tensor, Tensor>);
RUSH_MODULE_FROM(
    LSTM, detail::Recurrent<LSTMOptions, detail::LSTMState, std::optional<detail::LSTMState>>);
RUSH_MODULE_FROM(RNNCell, detail::Cell<RNNCellOptions, Tensor, Tensor>);
RUSH_MODULE_FROM(GRUCell, detail::Cell<GRUCellOptions, Tensor, Tensor>);
RUSH_MODULE_FROM(
    LSTMCell, detail::Cell<LSTMCellOptions, detail::LSTMState, std::optional<detail::LSTMState>>);

}  // namespace rush::nn
