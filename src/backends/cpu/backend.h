#pragma once

#include "core/backend.h"

namespace rush::cpu {

/// The first call registers the kernels.
Backend& backend();

}  // namespace rush::cpu
