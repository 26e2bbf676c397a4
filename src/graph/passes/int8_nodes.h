#pragma once

// How both int8 passes turn a packed float32 layer into one of "ops/matmul/int8_products.ops".

#include <optional>

#include "graph/rewriter.h"

namespace rush {

inline constexpr std::string_view kInt8Linear = "rush::_int8_linear";
inline constexpr std::string_view kInt8Convolution = "rush::_int8_convolution";

/// An operand of an int8 product: float32, or levels with their float32 vectors of parameters.
struct Int8Operand {
  Operand values;
  Operand scales;
  Operand zero_points;
};

/// What a packed operator's weight was made from.
struct PlainWeight {
  /// Output channels first.
  Operand values;
  DimVector sizes;
  /// For each output channel, or None.
  Operand factors;

  int64_t depth() const;
};

/// For a packed product, embedding or convolution that the int8 operators can stand in for.
std::optional<PlainWeight> plain_weight(const Rewriter& rewriter, const Node& node);

/// The sizes of a constant matrix of int8 that is not empty.
std::optional<DimVector> constant_matrix_sizes(const Rewriter& rewriter, const Operand& matrix);

/// `weight` has `sizes`, output channels first.
Operand emit_int8_packing(Rewriter& rewriter, const Int8Operand& weight, IntArrayRef sizes,
                          bool rotate = false);

/// A product with no bias, residual or activation.
Node plain_int8_linear(const Int8Operand& input, const Operand& packed, IntArrayRef weight_sizes,
                       ScalarType dtype);

/// The twin of a packed product or convolution, with the same epilogue.
Node int8_layer(Rewriter& rewriter, const Node& layer, const Int8Operand& input,
                const Operand& packed, IntArrayRef weight_sizes);

}  // namespace rush
