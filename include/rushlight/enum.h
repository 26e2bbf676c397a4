#pragma once

// The constants that options take, such as `kMean` and `kReLU`. Each has a type of its own, so an
// option refuses a constant that does not suit it when the program is compiled.

#include <string>
#include <type_traits>

namespace rush {

/// The `reduction` argument of the loss operators.
namespace Reduction {
enum Reduction { None, Mean, Sum, END };
}

#define RUSH_CONSTANT(name)                     \
  namespace enumtype {                          \
  struct name {                                 \
    static constexpr const char* kName = #name; \
    constexpr name() {}                         \
  };                                            \
  }                                             \
  inline constexpr enumtype::name name

RUSH_CONSTANT(kLinear);
RUSH_CONSTANT(kConv1D);
RUSH_CONSTANT(kConv2D);
RUSH_CONSTANT(kConv3D);
RUSH_CONSTANT(kConvTranspose1D);
RUSH_CONSTANT(kConvTranspose2D);
RUSH_CONSTANT(kConvTranspose3D);
RUSH_CONSTANT(kSigmoid);
RUSH_CONSTANT(kTanh);
RUSH_CONSTANT(kReLU);
RUSH_CONSTANT(kGELU);
RUSH_CONSTANT(kSiLU);
RUSH_CONSTANT(kMish);
RUSH_CONSTANT(kLeakyReLU);
RUSH_CONSTANT(kFanIn);
RUSH_CONSTANT(kFanOut);
RUSH_CONSTANT(kConstant);
RUSH_CONSTANT(kReflect);
RUSH_CONSTANT(kReplicate);
RUSH_CONSTANT(kCircular);
RUSH_CONSTANT(kNearest);
RUSH_CONSTANT(kBilinear);
RUSH_CONSTANT(kBicubic);
RUSH_CONSTANT(kTrilinear);
RUSH_CONSTANT(kArea);
RUSH_CONSTANT(kNearestExact);
RUSH_CONSTANT(kSum);
RUSH_CONSTANT(kMean);
RUSH_CONSTANT(kMax);
RUSH_CONSTANT(kNone);
RUSH_CONSTANT(kBatchMean);
RUSH_CONSTANT(kZeros);
RUSH_CONSTANT(kBorder);
RUSH_CONSTANT(kReflection);
RUSH_CONSTANT(kRNN_TANH);
RUSH_CONSTANT(kRNN_RELU);
RUSH_CONSTANT(kLSTM);
RUSH_CONSTANT(kGRU);
RUSH_CONSTANT(kValid);
RUSH_CONSTANT(kSame);

#undef RUSH_CONSTANT

namespace enumtype {

template <class T, class... Constants>
concept Among = (std::is_same_v<T, Constants> || ...);

/// Holds one of `Constants`, and compares with them: `options.reduction() == kMean`.
template <class... Constants>
class OneOf {
 public:
  template <Among<Constants...> Constant>
  constexpr OneOf(Constant) {
    while (!kIs<Constant>[index_]) ++index_;
  }

  /// The constant's position among `Constants`.
  constexpr size_t index() const { return index_; }
  constexpr const char* name() const { return kNames[index_]; }

  template <Among<Constants...> Constant>
  constexpr bool operator==(Constant) const {
    return kIs<Constant>[index_];
  }
  constexpr bool operator==(const OneOf&) const = default;

 private:
  template <class Constant>
  static constexpr bool kIs[] = {std::is_same_v<Constant, Constants>...};
  static constexpr const char* kNames[] = {Constants::kName...};

  unsigned char index_ = 0;
};

template <class... Constants>
std::string get_enum_name(OneOf<Constants...> choice) {
  return choice.name();
}

/// In the order of `Reduction`.
using ReductionType = OneOf<kNone, kMean, kSum>;

constexpr Reduction::Reduction reduction_get_enum(ReductionType reduction) {
  return static_cast<Reduction::Reduction>(reduction.index());
}

}  // namespace enumtype
}  // namespace rush
