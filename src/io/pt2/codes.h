// The numbers by which an archive names dtypes, layouts and memory formats. They are not c10's.
#pragma once

#include <rushlight/tensor_options.h>

#include "io/json.h"

namespace rush::io::pt2 {

inline constexpr int64_t kStridedLayout = 7;

// Each throws NotImplementedError for what PyTorch has and we lack.
ScalarType read_dtype(const Json& code);
Layout read_layout(const Json& code);
MemoryFormat read_memory_format(const Json& code);

int64_t code_of(ScalarType dtype);
int64_t code_of(MemoryFormat format);

}  // namespace rush::io::pt2
