#pragma once

// Tensors and operators under libtorch's names. See docs/libtorch.md.

// Programs written for libtorch count on its headers to include these.
#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <unordered_map>

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <c10/core/Types.h>
#include <c10/util/Exception.h>
#include <c10/util/irange.h>
#include <rushlight/context.h>
#include <rushlight/from_data.h>
#include <rushlight/functions.h>
#include <rushlight/indexing.h>
#include <rushlight/tensor_operators.h>
