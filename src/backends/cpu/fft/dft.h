#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "backends/cpu/fft/bundle.h"

namespace rush::cpu::fft {

/// The forward, unscaled, complex transform of one length, for bundles of one width.
template <class T>
class Dft {
 public:
  /// Chooses the algorithm, and computes its factors.
  static std::unique_ptr<const Dft> make(int64_t length, const BundleOps<T>& ops);
  virtual ~Dft() = default;

  /// Both bundles have `working_rows(length)` rows. Returns the one that holds the result.
  virtual T* run(T* data, T* spare) const = 0;
};

/// The length itself if its prime factors are small, and otherwise a little over twice as many.
int64_t working_rows(int64_t length);

/// e^(-2 pi i power / order), to float64's last bit or so, and exact on the axes.
struct UnitRoot {
  UnitRoot(int64_t power, int64_t order);

  double real;
  double imaginary;
};

}  // namespace rush::cpu::fft
