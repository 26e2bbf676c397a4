#pragma once

// The narrow operators refuse gradients as the other packed ones do.

#include "ops/matmul/product_gradients.h"
