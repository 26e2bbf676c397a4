#pragma once

// The checks that all norms make of their input and their parameters.

#include <initializer_list>

#include <rushlight/tensor_base.h>

namespace rush {

struct NormParameter {
  const char* name;
  const TensorBase& tensor;  ///< May be undefined.
};

void check_norm_input(const TensorBase& input, int64_t least_rank);

/// Parameters share the input's dtype, or are all float32 beside a half-precision input. Returns
/// theirs, which is also that of the statistics.
ScalarType check_parameter_dtypes(const TensorBase& input,
                                  std::initializer_list<NormParameter> parameters);

/// As above, for parameters that hold a number for each channel.
ScalarType check_channel_parameters(const TensorBase& input,
                                    std::initializer_list<NormParameter> parameters);

/// For the sizes that ATen's group norm takes beside its input.
void check_group_sizes(const TensorBase& input, int64_t batch, int64_t channels, int64_t positions);
void check_groups(const TensorBase& input, int64_t groups);

/// For a norm over the last dimensions, whose sizes the parameters share.
void check_normalized_shape(const TensorBase& input, IntArrayRef shape,
                            std::initializer_list<NormParameter> parameters);

}  // namespace rush
