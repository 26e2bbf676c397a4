#pragma once

// Reading single values from an archive.

#include <string>

#include <rushlight/serialize/archive.h>

#include "core/check.h"

namespace rush::optim {

inline Variant read_value(serialize::InputArchive& archive, const std::string& key) {
  Variant value;
  archive.read(key, value);
  return value;
}

inline double read_real(serialize::InputArchive& archive, const std::string& key) {
  return read_value(archive, key).toScalar().toDouble();
}

/// libtorch saves some counts as tensors.
inline int64_t read_count(serialize::InputArchive& archive, const std::string& key) {
  const Variant value = read_value(archive, key);
  const int64_t count = value.isTensor() ? value.toTensor().item<int64_t>() : value.toInt();
  check<FileError>(count >= 0, "the saved {} is negative: {}", key, count);
  return count;
}

}  // namespace rush::optim
