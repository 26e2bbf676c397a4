#pragma once

// A convolution as an int8 product, whose rows are the windows of its output pixels.

#include "backends/cpu/convolution/problem.h"
#include "backends/cpu/int8/product.h"

namespace rush::cpu::int8 {

/// `pixels` has a row of channels for each pixel of the batch. If they are floats, each image gets
/// levels that span it; else they have the first of `parameters`, whose zero point is a level. The
/// weight's depth runs over planes, rows, columns and channels. There is one group.
void convolve(const ConvolutionShape& shape, const StridedRows& pixels,
              const RowParameters& parameters, const PackedWeight& weight,
              const Epilogue& epilogue);

}  // namespace rush::cpu::int8
