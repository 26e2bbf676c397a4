#include <rushlight/nn/padding.h>
#include <rushlight/ops/pad.h>

#include "nn/printed_form.h"

namespace rush::nn {

Tensor functional::pad(const Tensor& input, const PadFuncOptions& options) {
  constexpr const char* kModes[] = {"constant", "reflect", "replicate", "circular"};
  const std::optional<double> value =
      options.value() != 0 ? std::optional(options.value()) : std::nullopt;
  return rush::pad(input, options.pad(), kModes[options.mode().index()], value);
}

namespace detail {

template <PadKind kKind, size_t D>
Tensor Pad<kKind, D>::forward(const Tensor& input) {
  constexpr const char* kModes[] = {"reflect", "replicate", "constant"};
  return pad(input, this->options.padding(), kModes[static_cast<int>(kKind)]);
}

template <PadKind kKind, size_t D>
void Pad<kKind, D>::pretty_print(std::ostream& stream) const {
  constexpr const char* kNames[] = {"ReflectionPad", "ReplicationPad", "ZeroPad"};
  stream
      << PrintedForm(kNames[static_cast<int>(kKind)], D).with("padding", this->options.padding());
}

template <size_t D>
Tensor ConstantPad<D>::forward(const Tensor& input) {
  return pad(input, this->options.padding(), "constant", this->options.value());
}

template <size_t D>
void ConstantPad<D>::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("ConstantPad", D)
                .with("padding", this->options.padding())
                .with("value", this->options.value());
}

template class Pad<PadKind::Reflection, 1>;
template class Pad<PadKind::Reflection, 2>;
template class Pad<PadKind::Reflection, 3>;
template class Pad<PadKind::Replication, 1>;
template class Pad<PadKind::Replication, 2>;
template class Pad<PadKind::Replication, 3>;
template class Pad<PadKind::Zero, 1>;
template class Pad<PadKind::Zero, 2>;
template class Pad<PadKind::Zero, 3>;
template class ConstantPad<1>;
template class ConstantPad<2>;
template class ConstantPad<3>;

}  // namespace detail
}  // namespace rush::nn
