#include "backends/cpu/fft/dft.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "backends/cpu/fft/lines.h"
#include "backends/cpu/scratch.h"
#include "backends/cpu/staged.h"

namespace rush::cpu::fft {
namespace {

// The prime factors up to `kLargestRadix`, the smallest first.
DimVector small_factors(int64_t length) {
  DimVector factors;
  for (int factor = 2; factor <= kLargestRadix && length > 1; ++factor) {
    for (; length % factor == 0; length /= factor) factors.push_back(factor);
  }
  return factors;
}

// Larger radices mean fewer passes over the memory.
DimVector radices_of(int64_t length) {
  DimVector radices;
  for (const int radix : {8, 4}) {
    // 16 is better split evenly.
    for (; length % radix == 0 && (radix == 4 || length % 32 != 16); length /= radix) {
      radices.push_back(radix);
    }
  }
  radices.append(small_factors(length));
  return radices;
}

template <class T>
void append(std::vector<T>& factors, UnitRoot root) {
  factors.push_back(static_cast<T>(root.real));
  factors.push_back(static_cast<T>(root.imaginary));
}

// For lengths with small factors, in wide bundles. Each pass also sorts, so none permutes.
template <class T>
class Stockham final : public Dft<T> {
 public:
  explicit Stockham(int64_t length) : length_(length), radices_(radices_of(length)) {
    for (const int64_t radix : radices_) {
      for (int64_t k = 0; k < radix; ++k) append(factors_, {k, radix});
      for (int64_t p = 0; p < length / radix; ++p) {
        for (int64_t k = 1; k < radix; ++k) append(factors_, {p * k, length});
      }
      length /= radix;
    }
  }

  T* run(T* data, T* spare) const override {
    Pass<T> pass{.count = length_, .stride = 1, .factors = factors_.data()};
    for (const int64_t radix : radices_) {
      pass.radix = static_cast<int>(radix);
      pass.count /= radix;
      BundleOps<T>::wide().run_pass(pass, data, spare);
      std::swap(data, spare);
      pass.stride *= radix;
      pass.factors += 2 * (radix + pass.count * (radix - 1));
    }
    return data;
  }

 private:
  int64_t length_;
  DimVector radices_;
  std::vector<T> factors_;
};

// For a single line with small factors. As a nearly square matrix, it needs its columns
// transformed, twiddled and transposed, and the new columns transformed. That fills the vectors,
// fits the caches and occupies the threads.
template <class T>
class FourStep final : public Dft<T> {
 public:
  explicit FourStep(int64_t length)
      : rows_(side_of(length)), columns_(length / rows_), first_(rows_), second_(columns_) {
    const int64_t width = ops_.width;
    twiddles_.resize((columns_ + width - 1) / width * rows_ * ops_.row_size());
    parallel_for(0, columns_, grain_for(16 * rows_), [&](int64_t begin, int64_t end) {
      for (int64_t column = begin; column < end; ++column) {
        T* lane = twiddles_.data() + column / width * rows_ * ops_.row_size() + column % width;
        for (int64_t row = 0; row < rows_; ++row, lane += ops_.row_size()) {
          const UnitRoot root(row * column, length);
          lane[0] = static_cast<T>(root.real);
          lane[width] = static_cast<T>(root.imaginary);
        }
      }
    });
  }

  T* run(T* data, T* spare) const override {
    transform_columns(first_, data, {rows_, columns_}, [&](Lines<T> lines, int64_t at, T* result) {
      ops_.multiply_bundles(result, twiddles_.data() + 2 * at * rows_, rows_);
      lines.data = spare + 2 * at * rows_;
      lines.line_stride = 2 * rows_;
      lines.stride = 2;
      lines.store(ops_, result);
    });
    transform_columns(second_, spare, {columns_, rows_},
                      [&](Lines<T> lines, int64_t, T* result) { lines.store(ops_, result); });
    return spare;
  }

 private:
  static int64_t side_of(int64_t length) {
    const DimVector factors = small_factors(length);
    int64_t sides[] = {1, 1};
    for (size_t i = factors.size(); i-- > 0;) sides[sides[1] < sides[0]] *= factors[i];
    return sides[0];
  }

  void transform_columns(const Stockham<T>& dft, T* matrix, TileSize size,
                         FunctionRef<void(Lines<T>, int64_t column, T* result)> finish) const {
    const int64_t width = ops_.width;
    const int64_t bundles = (size.columns + width - 1) / width;
    parallel_for(0, bundles, grain_for(2 * size.rows * width), [&](int64_t begin, int64_t end) {
      const int64_t bundle_size = size.rows * ops_.row_size();
      const Scratch<T> room(2 * bundle_size);
      for (int64_t column = begin * width; column < end * width; column += width) {
        const Lines<T> lines{.data = matrix + 2 * column,
                             .packing = Packing::Complex,
                             .count = std::min(width, size.columns - column),
                             .line_stride = 2,
                             .length = size.rows,
                             .stride = 2 * size.columns};
        if (lines.count < width) std::fill_n(room.data(), bundle_size, T(0));
        lines.load(ops_, room.data());
        finish(lines, column, dft.run(room.data(), room.data() + bundle_size));
      }
    });
  }

  const BundleOps<T>& ops_ = BundleOps<T>::wide();
  int64_t rows_;
  int64_t columns_;
  Stockham<T> first_;
  Stockham<T> second_;
  // A bundle for each group of columns.
  std::vector<T> twiddles_;
};

// For any length. As 2 j k = j^2 + k^2 - (k - j)^2, the transform is a convolution between two
// products with a chirp, and that may be padded to a convenient length.
template <class T>
class Bluestein final : public Dft<T> {
 public:
  Bluestein(int64_t length, const BundleOps<T>& ops)
      : ops_(ops),
        length_(length),
        padded_(working_rows(length)),
        dft_(Dft<T>::make(padded_, ops)) {
    std::vector<double> kernel(4 * padded_);
    const auto padded = static_cast<double>(padded_);
    for (int64_t j = 0, square = 0; j < length; ++j) {
      const UnitRoot root(square, 2 * length);
      append(chirp_, root);
      for (const int64_t place : {j, (padded_ - j) % padded_}) {
        kernel[2 * place] = root.real / padded;
        kernel[2 * place + 1] = -root.imaginary / padded;
      }
      square = (square + 2 * j + 1) % (2 * length);
    }
    const double* spectrum = FourStep<double>(padded_).run(&kernel[0], &kernel[2 * padded_]);
    filter_.assign(spectrum, spectrum + 2 * padded_);
  }

  T* run(T* data, T* spare) const override {
    ops_.multiply_rows(data, chirp_.data(), length_, /*conjugates=*/false);
    std::fill(data + length_ * ops_.row_size(), data + padded_ * ops_.row_size(), T(0));
    T* spectrum = dft_->run(data, spare);
    // Between two conjugations, the forward transform is the inverse one.
    ops_.multiply_rows(spectrum, filter_.data(), padded_, /*conjugates=*/true);
    T* result = dft_->run(spectrum, spectrum == data ? spare : data);
    ops_.scale(result, length_, 1, -1);
    ops_.multiply_rows(result, chirp_.data(), length_, /*conjugates=*/false);
    return result;
  }

 private:
  const BundleOps<T>& ops_;
  int64_t length_;
  int64_t padded_;
  std::unique_ptr<const Dft<T>> dft_;
  std::vector<T> chirp_;
  std::vector<T> filter_;
};

}  // namespace

UnitRoot::UnitRoot(int64_t power, int64_t order) {
  // Whole quarter turns are taken out in integers, which leaves at most an eighth.
  const int64_t quarters = (8 * power + order) / (2 * order);
  const double angle = std::numbers::pi / 2 * static_cast<double>(4 * power - quarters * order) /
                       static_cast<double>(order);
  real = std::cos(angle);
  imaginary = -std::sin(angle);
  for (int64_t i = 0; i < quarters; ++i) real = std::exchange(imaginary, -real);
}

int64_t working_rows(int64_t length) {
  if (checked_numel(small_factors(length)) == length) return length;
  int64_t best = INT64_MAX;
  for (int64_t rows : {1, 3, 5, 9, 15, 25}) {
    while (rows < 2 * length - 1) rows *= 2;
    best = std::min(best, rows);
  }
  return best;
}

template <class T>
std::unique_ptr<const Dft<T>> Dft<T>::make(int64_t length, const BundleOps<T>& ops) {
  if (working_rows(length) > length) return std::make_unique<Bluestein<T>>(length, ops);
  if (ops.width == 1) return std::make_unique<FourStep<T>>(length);
  return std::make_unique<Stockham<T>>(length);
}

template class Dft<float>;
template class Dft<double>;

}  // namespace rush::cpu::fft
