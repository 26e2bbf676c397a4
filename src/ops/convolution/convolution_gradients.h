#pragma once

// A packed convolution refuses gradients as a packed product does.

#include "ops/matmul/product_gradients.h"
