#pragma once

// Runs a shader of `shaders/`:
//
//   Dispatch("softmax", arithmetic_of(dtype)).reads(x, 1).writes(y, 1).run(team);
//
// An operand's last few dimensions are the shader's own business. The others broadcast together
// into sites, and each site gets the same number of invocations.

#include <array>
#include <cstring>

#include "backends/vulkan/runtime/pipelines.h"
#include "backends/vulkan/runtime/view.h"

namespace rush::vulkan_backend {

/// Invocations in a workgroup. Every device allows 128.
inline constexpr int64_t kGroupSize = 64;

/// Half types compute in float32, and integers and bools in int64.
Arithmetic arithmetic_of(ScalarType dtype);
ScalarType dtype_of(Arithmetic arithmetic);
/// float64 if the current device has it, and otherwise float32.
ScalarType widest_real_dtype();

/// An `ivec4` among a shader's parameters.
struct alignas(16) Int4 {
  std::array<int32_t, 4> values;
};

/// Throws if it does not fit.
int32_t to_int(int64_t value);

/// A number among a shader's parameters, which `number` decodes.
struct NumberBits {
  NumberBits() = default;
  NumberBits(const Scalar& value, Arithmetic arithmetic);

  uint64_t bits = 0;
};

class Dispatch {
 public:
  Dispatch(std::string_view shader, Arithmetic arithmetic)
      : shader_(shader), arithmetic_(arithmetic) {}

  /// In the shader's order, inputs first. `own` is how many dimensions are the shader's: up to 4.
  /// `quad_dim` says which of those it takes four elements at a time along, if any.
  Dispatch& reads(const View& view, int own = 0, std::optional<int> quad_dim = {});
  Dispatch& writes(const View& view, int own = 0, std::optional<int> quad_dim = {});

  /// The shader's `CHOICE`s, in order. Each set of them is a pipeline.
  Dispatch& chooses(std::initializer_list<int32_t> choices);

  /// Its members are laid out as those of the shader's `PARAMETERS`.
  template <class Parameters>
  Dispatch& with(const Parameters& parameters) {
    static_assert(sizeof parameters <= kMostParameterBytes);
    std::memcpy(parameters_.data(), &parameters, sizeof parameters);
    parameter_bytes_ = sizeof parameters;
    return *this;
  }

  /// How many rounds one invocation's loops may take. It throws if the device would cut them short.
  Dispatch& loops(int64_t rounds);

  /// With this many invocations for each site.
  void run(int64_t parts = 1);

  struct Operand {
    View view;
    int own;
    std::optional<int> quad_dim;
    bool is_written;
  };

 private:
  static constexpr size_t kMostParameterBytes = 256;

  /// If an operand is too large for a binding, and fewer sites would help.
  bool runs_in_halves(int64_t parts) const;

  std::string_view shader_;
  Arithmetic arithmetic_;
  std::vector<Operand> operands_;
  std::vector<int32_t> choices_;
  std::array<std::byte, kMostParameterBytes> parameters_{};
  size_t parameter_bytes_ = 0;
};

/// How many invocations should share each of `lines`: a power of two, up to a workgroup.
int32_t team_size(int64_t lines, int64_t length);

}  // namespace rush::vulkan_backend
