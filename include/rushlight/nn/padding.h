#pragma once

// Amounts come in pairs, before and after, starting with the last dimension.

#include <rushlight/detail/module_forms.h>
#include <rushlight/enum.h>
#include <rushlight/expanding_array.h>

namespace rush::nn {

template <size_t D>
struct PadOptions {
  PadOptions(ExpandingArray<2 * D> padding) : padding_(padding) {}
  RUSH_ARG(ExpandingArray<2 * D>, padding);
};
using ReflectionPad1dOptions = PadOptions<1>;
using ReflectionPad2dOptions = PadOptions<2>;
using ReflectionPad3dOptions = PadOptions<3>;
using ReplicationPad1dOptions = PadOptions<1>;
using ReplicationPad2dOptions = PadOptions<2>;
using ReplicationPad3dOptions = PadOptions<3>;
using ZeroPad1dOptions = PadOptions<1>;
using ZeroPad2dOptions = PadOptions<2>;
using ZeroPad3dOptions = PadOptions<3>;

template <size_t D>
struct ConstantPadOptions {
  ConstantPadOptions(ExpandingArray<2 * D> padding, double value)
      : padding_(padding), value_(value) {}
  RUSH_ARG(ExpandingArray<2 * D>, padding);
  RUSH_ARG(double, value);
};
using ConstantPad1dOptions = ConstantPadOptions<1>;
using ConstantPad2dOptions = ConstantPadOptions<2>;
using ConstantPad3dOptions = ConstantPadOptions<3>;

namespace detail {

enum class PadKind { Reflection, Replication, Zero };

template <PadKind kKind, size_t D>
class Pad : public Configured<PadOptions<D>> {
 public:
  using Configured<PadOptions<D>>::Configured;
  Tensor forward(const Tensor& input);
  void pretty_print(std::ostream& stream) const override;
};

template <size_t D>
class ConstantPad : public Configured<ConstantPadOptions<D>> {
 public:
  using Configured<ConstantPadOptions<D>>::Configured;
  Tensor forward(const Tensor& input);
  void pretty_print(std::ostream& stream) const override;
};

}  // namespace detail

RUSH_MODULE_FROM(ReflectionPad1d, detail::Pad<detail::PadKind::Reflection, 1>);
RUSH_MODULE_FROM(ReflectionPad2d, detail::Pad<detail::PadKind::Reflection, 2>);
RUSH_MODULE_FROM(ReflectionPad3d, detail::Pad<detail::PadKind::Reflection, 3>);
RUSH_MODULE_FROM(ReplicationPad1d, detail::Pad<detail::PadKind::Replication, 1>);
RUSH_MODULE_FROM(ReplicationPad2d, detail::Pad<detail::PadKind::Replication, 2>);
RUSH_MODULE_FROM(ReplicationPad3d, detail::Pad<detail::PadKind::Replication, 3>);
RUSH_MODULE_FROM(ZeroPad1d, detail::Pad<detail::PadKind::Zero, 1>);
RUSH_MODULE_FROM(ZeroPad2d, detail::Pad<detail::PadKind::Zero, 2>);
RUSH_MODULE_FROM(ZeroPad3d, detail::Pad<detail::PadKind::Zero, 3>);
RUSH_MODULE_FROM(ConstantPad1d, detail::ConstantPad<1>);
RUSH_MODULE_FROM(ConstantPad2d, detail::ConstantPad<2>);
RUSH_MODULE_FROM(ConstantPad3d, detail::ConstantPad<3>);

namespace functional {

struct PadFuncOptions {
  using mode_t = enumtype::OneOf<enumtype::kConstant, enumtype::kReflect, enumtype::kReplicate,
                                 enumtype::kCircular>;
  PadFuncOptions(std::vector<int64_t> pad) : pad_(std::move(pad)) {}
  RUSH_ARG(std::vector<int64_t>, pad);
  RUSH_ARG(mode_t, mode) = kConstant;
  RUSH_ARG(double, value) = 0;
};

Tensor pad(const Tensor& input, const PadFuncOptions& options);

}  // namespace functional
}  // namespace rush::nn
