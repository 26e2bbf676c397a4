// `torch.fft`: each function crops or pads its input, and calls one of the three primitives.

#include <rushlight/ops/_fft_c2c.h>
#include <rushlight/ops/_fft_c2r.h>
#include <rushlight/ops/_fft_r2c.h>
#include <rushlight/ops/conj.h>
#include <rushlight/ops/conj_physical.h>
#include <rushlight/ops/constant_pad_nd.h>

#include "core/check.h"
#include "core/shape.h"
#include "core/text.h"
#include "core/type_promotion.h"
#include "ops/spectral/normalization.h"

namespace rush::composite {
namespace {

using Length = std::optional<int64_t>;
using Norm = std::optional<std::string_view>;

enum Direction : bool { kInverse, kForward };

// `norm` names the direction that is divided by the number of points.
FftNormalization normalization_of(Norm norm, Direction direction) {
  if (norm == "ortho") return kByRootOfPoints;
  if (norm && norm != "forward" && norm != "backward") {
    fail(R"(norm must be None, "backward", "forward" or "ortho", but got {})", rush::quoted(*norm));
  }
  return (norm == "forward") == (direction == kForward) ? kByPoints : kUnscaled;
}

// What is transformed, and to how many points.
struct Signal {
  Signal(const Tensor& self, Length n, int64_t dim) : dims{dim}, lengths{self.size(dim)} {
    dims = wrap_dims(dims, self.dim());
    if (n) lengths[0] = *n;
    is_last_length_given = n.has_value();
  }

  // Without `dim` these are the last dimensions. A length of -1 is the tensor's own.
  Signal(const Tensor& self, OptionalIntArrayRef s, OptionalIntArrayRef dim) {
    const int64_t count = s ? static_cast<int64_t>(s->size()) : self.dim();
    if (dim) {
      for (const int64_t each : *dim) self.size(each);
      dims = wrap_dims(*dim, self.dim());
      check(!s || s->size() == dims.size(), "got {} lengths for {} dimensions", count, dims.size());
    } else {
      check(count <= self.dim(), "got {} lengths for a tensor of sizes {}", count, self.sizes());
      for (int64_t each = self.dim() - count; each < self.dim(); ++each) dims.push_back(each);
    }
    for (size_t i = 0; i < dims.size(); ++i) {
      is_last_length_given = s && (*s)[i] != -1;
      lengths.push_back(is_last_length_given ? (*s)[i] : self.size(dims[i]));
    }
  }

  // Crops `input` to the lengths, or pads it with zeros.
  Tensor fit(Tensor input) const {
    DimVector padding(2 * input.dim());
    bool is_short = false;
    for (size_t i = 0; i < dims.size(); ++i) {
      check_points(lengths[i]);
      const int64_t lack = lengths[i] - input.size(dims[i]);
      if (lack < 0) input = input.narrow(dims[i], 0, lengths[i]);
      if (lack > 0) padding[padding.size() - 2 * dims[i] - 1] = lack;
      is_short |= lack > 0;
    }
    return is_short ? constant_pad_nd(input, padding) : input;
  }

  // For a real result: returns its last length, and leaves the number of frequencies in its place.
  int64_t halve_last_length() {
    check_some_dims();
    const int64_t points = is_last_length_given ? lengths.back() : 2 * (lengths.back() - 1);
    check_points(points);
    lengths.back() = points / 2 + 1;
    return points;
  }

  void check_some_dims() const {
    check(!dims.empty(), "a real transform needs at least one dimension");
  }
  static void check_points(int64_t count) {
    check(count > 0, "a transform needs at least one point, but got {}", count);
  }

  IntArrayRef other_dims() const { return {dims.data(), dims.size() - 1}; }

  DimVector dims;
  DimVector lengths;
  bool is_last_length_given = false;
};

Tensor as_complex(const Tensor& self) {
  return self.is_complex() ? self : self.to(toComplexType(floating_dtype(self.dtype())));
}

Tensor as_floating(const Tensor& self) {
  check<TypeError>(!self.is_complex(), "expected a real tensor, but got {}", self.dtype());
  return self.to(floating_dtype(self.dtype()));
}

Tensor complex_transform(const Tensor& self, const Signal& signal, Norm norm, Direction direction) {
  return _fft_c2c(signal.fit(as_complex(self)), signal.dims, normalization_of(norm, direction),
                  direction == kForward);
}

// For real numbers, the inverse transform is the conjugate of the forward one.
Tensor real_transform(const Tensor& self, const Signal& signal, Norm norm, Direction direction,
                      bool onesided) {
  const Tensor spectrum = _fft_r2c(signal.fit(as_floating(self)), signal.dims,
                                   normalization_of(norm, direction), onesided);
  return direction == kForward ? spectrum : conj(spectrum);
}

Tensor any_transform(const Tensor& self, const Signal& signal, Norm norm, Direction direction) {
  if (self.is_complex()) return complex_transform(self, signal, norm, direction);
  return real_transform(self, signal, norm, direction, /*onesided=*/false);
}

// For a real result, the forward transform is the inverse one of the conjugate.
Tensor transform_to_real(const Tensor& self, Signal signal, Norm norm, Direction direction) {
  const int64_t points = signal.halve_last_length();
  const Tensor input = signal.fit(as_complex(self));
  return _fft_c2r(direction == kForward ? conj(input) : input, signal.dims,
                  normalization_of(norm, direction), points);
}

}  // namespace

Tensor fft_fft(const Tensor& self, Length n, int64_t dim, Norm norm) {
  return any_transform(self, {self, n, dim}, norm, kForward);
}
Tensor fft_ifft(const Tensor& self, Length n, int64_t dim, Norm norm) {
  return any_transform(self, {self, n, dim}, norm, kInverse);
}
Tensor fft_rfft(const Tensor& self, Length n, int64_t dim, Norm norm) {
  return real_transform(self, {self, n, dim}, norm, kForward, /*onesided=*/true);
}
Tensor fft_ihfft(const Tensor& self, Length n, int64_t dim, Norm norm) {
  return real_transform(self, {self, n, dim}, norm, kInverse, /*onesided=*/true);
}
Tensor fft_hfft(const Tensor& self, Length n, int64_t dim, Norm norm) {
  return transform_to_real(self, {self, n, dim}, norm, kForward);
}
Tensor fft_irfft(const Tensor& self, Length n, int64_t dim, Norm norm) {
  return transform_to_real(self, {self, n, dim}, norm, kInverse);
}

Tensor fft_fftn(const Tensor& self, OptionalIntArrayRef s, OptionalIntArrayRef dim, Norm norm) {
  return complex_transform(self, {self, s, dim}, norm, kForward);
}
Tensor fft_ifftn(const Tensor& self, OptionalIntArrayRef s, OptionalIntArrayRef dim, Norm norm) {
  return complex_transform(self, {self, s, dim}, norm, kInverse);
}
Tensor fft_hfftn(const Tensor& self, OptionalIntArrayRef s, OptionalIntArrayRef dim, Norm norm) {
  return transform_to_real(self, {self, s, dim}, norm, kForward);
}
Tensor fft_irfftn(const Tensor& self, OptionalIntArrayRef s, OptionalIntArrayRef dim, Norm norm) {
  return transform_to_real(self, {self, s, dim}, norm, kInverse);
}
Tensor fft_rfftn(const Tensor& self, OptionalIntArrayRef s, OptionalIntArrayRef dim, Norm norm) {
  check<TypeError>(!self.is_complex(), "expected a real tensor, but got {}", self.dtype());
  return real_transform(self, {self, s, dim}, norm, kForward, /*onesided=*/true);
}
// In two steps, which lay the result out as PyTorch does.
Tensor fft_ihfftn(const Tensor& self, OptionalIntArrayRef s, OptionalIntArrayRef dim, Norm norm) {
  const Signal signal(self, s, dim);
  signal.check_some_dims();
  const FftNormalization normalization = normalization_of(norm, kInverse);
  const Tensor half = conj_physical(
      _fft_r2c(signal.fit(as_floating(self)), {signal.dims.back()}, normalization, true));
  return _fft_c2c(half, signal.other_dims(), normalization, /*forward=*/false);
}

Tensor fft_fft2(const Tensor& self, OptionalIntArrayRef s, IntArrayRef dim, Norm norm) {
  return fft_fftn(self, s, dim, norm);
}
Tensor fft_ifft2(const Tensor& self, OptionalIntArrayRef s, IntArrayRef dim, Norm norm) {
  return fft_ifftn(self, s, dim, norm);
}
Tensor fft_rfft2(const Tensor& self, OptionalIntArrayRef s, IntArrayRef dim, Norm norm) {
  return fft_rfftn(self, s, dim, norm);
}
Tensor fft_irfft2(const Tensor& self, OptionalIntArrayRef s, IntArrayRef dim, Norm norm) {
  return fft_irfftn(self, s, dim, norm);
}
Tensor fft_hfft2(const Tensor& self, OptionalIntArrayRef s, IntArrayRef dim, Norm norm) {
  return fft_hfftn(self, s, dim, norm);
}
Tensor fft_ihfft2(const Tensor& self, OptionalIntArrayRef s, IntArrayRef dim, Norm norm) {
  return fft_ihfftn(self, s, dim, norm);
}

}  // namespace rush::composite
