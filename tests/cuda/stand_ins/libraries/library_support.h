#pragma once

// What the stand-ins share. Where a manual says that a call is wrong, they end the program, since a
// real library might give an error, a fault or a wrong number.

#include <library_types.h>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>

#include "cuda/simulator/device_work.h"
#include "cuda/stand_ins/libraries/library_controls.h"

namespace rush::simulator {

/// Holds an element of any type exactly.
using Number = std::complex<double>;

void record(const std::string& event);

void require(bool condition, const char* rule);
void require_memory(const char* name, const void* data, size_t bytes, size_t alignment);

/// A handle belongs to the device that was current when it was made.
class LibraryHandle {
 public:
  LibraryHandle();
  void require_current() const;
  /// In the order of `stream`.
  void run(std::function<void()> work) const;

  cudaStream_t stream = nullptr;

 private:
  int device_ = 0;
};

size_t size_of(cudaDataType type);
Number read_element(const void* data, cudaDataType type, int64_t index);
void write_element(void* data, cudaDataType type, int64_t index, Number value);
Number rounded_to(cudaDataType type, Number value);
double rounded_to_tf32(double value);

/// Fills a workspace with NaNs, so that whatever else lay there is noticed.
void spoil(void* data, size_t bytes);

}  // namespace rush::simulator
