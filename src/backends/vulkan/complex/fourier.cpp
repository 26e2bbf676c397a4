#include "backends/vulkan/complex/fourier.h"

#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>

#include "backends/vulkan/primitives/complex_term.h"
#include "backends/vulkan/primitives/moves.h"

namespace rush::vulkan_backend {
namespace {

// Each point of a pass costs `radix` multiplications.
constexpr int64_t kUsualRadix = 8;
constexpr int64_t kLargestRadix = 128;

// exp(2 pi i step / steps), which is exact at each quarter turn.
std::complex<double> root_of_unity(int64_t step, int64_t steps) {
  constexpr std::complex<double> kQuarters[] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
  const double rest = static_cast<double>(4 * step % steps) / static_cast<double>(steps);
  return kQuarters[4 * step / steps] * std::polar(1.0, rest * std::numbers::pi / 2);
}

// A line of `count` numbers, of the precision of `lines`.
View tabled(int64_t count, const View& lines, bool conjugates,
            detail::FunctionRef<std::complex<double>(int64_t)> number) {
  const auto upload = [&]<class T>(std::vector<std::complex<T>> numbers) {
    for (int64_t i = 0; i < count; ++i) numbers[i] = conjugates ? std::conj(number(i)) : number(i);
    return View::uploaded(numbers.data(), count, toComplexType(lines.real().dtype));
  };
  if (lines.real().dtype == kDouble) return upload(std::vector<std::complex<double>>(count));
  return upload(std::vector<std::complex<float>>(count));
}

// Their product is `points`. Only a prime is larger than the usual one.
std::vector<int64_t> radices_of(int64_t points) {
  std::vector<int64_t> radices;
  for (int64_t radix = kUsualRadix; radix > 1; --radix) {
    for (; points % radix == 0; points /= radix) radices.push_back(radix);
  }
  for (int64_t prime = kUsualRadix + 1; prime * prime <= points; ++prime) {
    for (; points % prime == 0; points /= prime) radices.push_back(prime);
  }
  if (points > 1 || radices.empty()) radices.push_back(points);
  return radices;
}

void transform_in_passes(View lines, const View& result, Transform transform, IntArrayRef radices) {
  const int64_t points = lines.size(-1);
  const View roots = tabled(points, lines, transform.is_forward,
                            [&](int64_t step) { return root_of_unity(step, points); });
  const Arithmetic arithmetic = arithmetic_of(roots.real().dtype);
  int64_t done = 1;
  for (const int64_t radix : radices) {
    const bool is_last = done * radix == points;
    const View joined = is_last ? result : View::temporary(lines.sizes, roots.dtype);
    const struct {
      NumberBits scale;
      int32_t done;
      int32_t radix;
    } parameters{{is_last ? transform.scale : 1, arithmetic}, to_int(done), to_int(radix)};
    Dispatch("fourier_pass", arithmetic)
        .reads(lines.real(), 1)
        .reads(lines.imag(), 1)
        .reads(roots.real().with({points, 2}, {2, 1}), 2)
        .writes(joined.real(), 1)
        .writes(joined.imag(), 1)
        .with(parameters)
        .run(joined.size(-1));
    lines = joined;
    done *= radix;
  }
}

View transformed(const View& lines, Transform transform) {
  const View result = View::temporary(lines.sizes, lines.dtype);
  transform_lines(lines, result, transform);
  return result;
}

// Bluestein's method: 2 j k = j^2 + k^2 - (k - j)^2, so a transform is a convolution with a chirp,
// and that may have any length that is enough.
void transform_by_chirp(const View& lines, const View& result, Transform transform) {
  const int64_t points = lines.size(-1);
  const auto length = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * points - 1));
  const View chirp = tabled(length, lines, transform.is_forward, [&](int64_t i) {
    const int64_t distance = std::min(i, length - i);
    return root_of_unity(distance * distance % (2 * points), 2 * points);
  });
  const auto first = [](int64_t count, const View& view) {
    return ComplexTerm::of(view.narrowed(-1, 0, count));
  };
  const View filter = View::temporary(length, chirp.dtype);
  assign(filter, conjugate(ComplexTerm::of(chirp)));
  const View padded = View::temporary(lines.narrowed(-1, 0, length).sizes, chirp.dtype);
  assign(padded.narrowed(-1, 0, points), ComplexTerm::of(lines) * first(points, chirp));
  fill(padded.narrowed(-1, points, length - points), 0);

  assign(padded, ComplexTerm::of(transformed(padded, {true})) *
                     ComplexTerm::of(transformed(filter, {true})));
  const View sums = transformed(padded, {false, transform.scale / static_cast<double>(length)});
  assign(result, first(result.size(-1), sums) * first(result.size(-1), chirp));
}

// The sign of a stray imaginary part would turn the angle of a negative number from pi to -pi.
void clear_imaginary_ends(const View& spectrum, int64_t points) {
  fill(spectrum.imag().selected(-1, 0), 0);
  if (points % 2 == 0) fill(spectrum.imag().selected(-1, points / 2), 0);
}

}  // namespace

void transform_lines(const View& lines, const View& result, Transform transform) {
  const std::vector<int64_t> radices = radices_of(lines.size(-1));
  if (radices.back() <= kLargestRadix)
    return transform_in_passes(lines, result, transform, radices);
  transform_by_chirp(lines, result, transform);
  if (!lines.is_complex()) clear_imaginary_ends(result, lines.size(-1));
}

}  // namespace rush::vulkan_backend
