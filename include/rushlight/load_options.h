#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <rushlight/device.h>

namespace rush {

enum class Precision : int8_t { AsExported, Float32, BFloat16, Float16, Int8, Int4 };

/// An option that this build or the device cannot honour is refused by name.
struct LoadOptions {
  Device device = kCPU;
  /// The most threads that one run may use; 0 follows `get_num_threads()`.
  int threads = 0;
  Precision precision = Precision::AsExported;
  /// Reads the weights that need no packing, such as embeddings, from the file as they are used,
  /// rather than copying them. The file must then stay unchanged while the model lives.
  bool keep_mapping = false;
  /// Which of an archive's models to load. By default it is the only one, or that named "model".
  std::string model_name{};
  /// Optimisations to leave out, by name, as when one is suspected of a fault. The names may change
  /// between releases, so an unknown one only draws a warning, which lists the known ones.
  std::vector<std::string> disabled_passes{};
  /// Lets the steps that a Vulkan device has no kernel for run on the CPU. Otherwise they are
  /// errors.
  bool allow_cpu_fallback = false;
  /// Keeps the weights as they were before folding and packing, which takes up to as much memory
  /// again. Then any of them can be read, and updated without the others.
  bool keep_weights = false;
};

}  // namespace rush
