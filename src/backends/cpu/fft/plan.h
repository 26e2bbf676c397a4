#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/cpu/fft/dft.h"

namespace rush::cpu::fft {

/// All that the transforms of one length can share.
template <class T>
struct Plan {
  struct Key {
    /// Of the complex transform.
    int64_t length;
    /// Its elements are pairs of real numbers.
    bool is_paired;
    const BundleOps<T>* ops;

    bool operator==(const Key&) const = default;
  };

  /// Makes the plan, unless this thread has used it lately.
  static std::shared_ptr<const Plan> of(const Key& key);

  explicit Plan(const Key& key);

  Key key;
  /// How many a bundle must have.
  int64_t rows;
  std::unique_ptr<const Dft<T>> dft;
  std::vector<T> untangling_factors;
};

}  // namespace rush::cpu::fft
