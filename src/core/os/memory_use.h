#pragma once

#include <cstddef>

namespace rush::os {

/// The most memory that has been resident for this program, in bytes.
size_t peak_resident_bytes();

}  // namespace rush::os
