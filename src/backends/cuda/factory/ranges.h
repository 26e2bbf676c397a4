#pragma once

// The kernels that fill a contiguous tensor from each element's index.

#include <cstdint>
#include <optional>

#include "ops/factory/spacing.h"

namespace rush::cuda_backend {

struct Table {
  void* data;
  ScalarType dtype;
  int64_t count;
};

/// `Number` is double, or uint64 for integers, whose product may wrap on its way to a sum that
/// fits.
template <class Number>
void write_steps(const Table& table, Number first, Number step);

template <class Precision>
void write_spaced(const Table& table, const Spacing<Precision>& spacing);
void write_powers(const Table& table, double base, const Spacing<double>& exponents);
/// With a base, its powers.
void write_complex(const Table& table, const Spacing<double>& real, const Spacing<double>& imag,
                   std::optional<double> base);

/// The elements of a matrix whose column less their row is from `lowest` to `highest`.
struct Band {
  int64_t rows;
  int64_t columns;
  int64_t lowest;
  int64_t highest;
};

/// The first half of the table gets their rows, and the second their columns.
void write_indices(const Table& table, const Band& band);

}  // namespace rush::cuda_backend
