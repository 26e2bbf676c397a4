#pragma once

// What tests may see of the stand-ins for cuBLASLt, cuBLAS, cuDNN, cuFFT and cuSOLVER, and change.

#include <string>

namespace rush::simulator {

/// How often `event` has happened: a function's name, or that of an algorithm that ran.
int times_of(const std::string& event);

struct LibraryControls {
  /// cuBLASLt and cuDNN find no algorithm for anything.
  bool declines = false;
  /// How long cuDNN's first choice for float64 takes.
  int first_choice_milliseconds = 0;
};

LibraryControls& library_controls();

}  // namespace rush::simulator
