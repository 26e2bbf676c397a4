// Writes what Python's torch.load reads with weights_only=True.
#pragma once

#include "io/saved_value.h"
#include "io/zip_writer.h"

namespace rush::io {

void write_torch_save(const ByteSink& sink, const SavedValue& value);

}  // namespace rush::io
