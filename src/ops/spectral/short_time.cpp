// The short-time Fourier transform and its inverse.

#include <algorithm>

#include <rushlight/ops/_assert_async.h>
#include <rushlight/ops/_fft_c2c.h>
#include <rushlight/ops/_fft_c2r.h>
#include <rushlight/ops/_fft_r2c.h>
#include <rushlight/ops/constant_pad_nd.h>
#include <rushlight/ops/pad.h>
#include <rushlight/ops/view_as_real.h>

#include "core/check.h"
#include "ops/spectral/normalization.h"

namespace rush::composite {
namespace {

using Length = std::optional<int64_t>;
using Choice = std::optional<bool>;

// How a signal is cut into frames.
struct Framing {
  Framing(int64_t n_fft, Length hop_length, Length win_length, const Tensor& given_window)
      : size(n_fft),
        hop(hop_length.value_or(n_fft / 4)),
        window_length(win_length.value_or(n_fft)) {
    check(size > 0 && hop > 0, "n_fft and hop_length must be positive, but got {} and {}", size,
          hop);
    check(window_length > 0 && window_length <= size,
          "win_length must be from 1 to n_fft, which is {}, but got {}", size, window_length);
    if (!given_window.defined()) return;
    check(given_window.dim() == 1 && given_window.size(0) == window_length,
          "expected a window of sizes [{}], but got {}", window_length, given_window.sizes());
    window = given_window;
  }

  // Zeros on both sides make up for what the window lacks of a frame's size.
  Tensor widen(const Tensor& tensor) const {
    const int64_t lack = size - window_length;
    return lack == 0 ? tensor : constant_pad_nd(tensor, {lack / 2, lack - lack / 2});
  }

  Tensor whole_window(const Tensor& signal) const {
    if (window.defined()) return widen(window);
    return widen(signal.new_ones({window_length}, toRealValueType(signal.dtype())));
  }

  int64_t size;
  int64_t hop;
  int64_t window_length;
  Tensor window;
};

// Adds up (batch, frames, size) into (batch, length), with each frame `hop` after the one before.
// Pieces of one hop at the same place in their frames do not overlap, so they are added at once.
Tensor overlap_add(const Tensor& frames, int64_t hop) {
  const int64_t count = frames.size(1), size = frames.size(2);
  const int64_t pieces = (size + hop - 1) / hop;
  const Tensor sum = frames.new_zeros({frames.size(0), count + pieces - 1, hop});
  for (int64_t piece = 0; piece < pieces; ++piece) {
    const int64_t width = std::min(hop, size - piece * hop);
    sum.narrow(1, piece, count).narrow(2, 0, width).add_(frames.narrow(2, piece * hop, width));
  }
  return sum.flatten(1).narrow(1, 0, size + (count - 1) * hop);
}

}  // namespace

Tensor stft(const Tensor& self, int64_t n_fft, Length hop_length, Length win_length,
            const Tensor& window, bool center, std::string_view pad_mode, bool normalized,
            Choice onesided, Choice return_complex, Choice align_to_window) {
  const bool is_complex = self.is_complex() || (window.defined() && window.is_complex());
  check(is_complex || return_complex, "return_complex must be given for a real signal");
  check<NotImplementedError>(self.is_floating_point() || self.is_complex(),
                             "expected a floating or complex signal, but got {}", self.dtype());
  check(self.dim() == 1 || self.dim() == 2,
        "expected a signal or a batch of them, but got sizes {}", self.sizes());
  check(!center || !align_to_window, "align_to_window can be given only if center is false");
  check(!is_complex || onesided != true, "the spectrum of complex frames cannot be onesided");
  const Framing framing(n_fft, hop_length, win_length, window);

  Tensor signal = self.dim() == 1 ? self.unsqueeze(0) : self;
  if (center) signal = pad(signal, {n_fft / 2, n_fft / 2}, pad_mode);
  check(n_fft <= signal.size(1), "n_fft is {}, but the signal has only {} points", n_fft,
        signal.size(1));
  if (align_to_window == true) signal = framing.widen(signal);
  Tensor frames = signal.unfold(1, n_fft, framing.hop);
  if (window.defined() || framing.window_length < n_fft) {
    frames = frames.mul(framing.whole_window(self));
  }

  const FftNormalization normalization = normalized ? kByRootOfPoints : kUnscaled;
  Tensor spectra = is_complex ? _fft_c2c(frames, {2}, normalization, /*forward=*/true)
                              : _fft_r2c(frames, {2}, normalization, onesided.value_or(true));
  spectra = spectra.transpose(1, 2);
  if (self.dim() == 1) spectra = spectra.squeeze(0);
  return return_complex.value_or(true) ? spectra : view_as_real(spectra);
}

Tensor stft(const Tensor& self, int64_t n_fft, Length hop_length, Length win_length,
            const Tensor& window, bool normalized, Choice onesided, Choice return_complex,
            Choice align_to_window) {
  return stft(self, n_fft, hop_length, win_length, window, /*center=*/false, "constant", normalized,
              onesided, return_complex, align_to_window);
}

Tensor istft(const Tensor& self, int64_t n_fft, Length hop_length, Length win_length,
             const Tensor& window, bool center, bool normalized, Choice onesided, Length length,
             bool return_complex) {
  check<TypeError>(self.is_complex(),
                   "expected complex spectra, as stft gives with return_complex, but got {}",
                   self.dtype());
  check((self.dim() == 2 || self.dim() == 3) && self.numel() > 0,
        "expected frequencies by frames, or a batch of those, but got sizes {}", self.sizes());
  const Framing framing(n_fft, hop_length, win_length, window);
  check(framing.hop <= framing.window_length, "a hop of {} leaves gaps between windows of {}",
        framing.hop, framing.window_length);
  const bool is_half = onesided.value_or(self.size(-2) != n_fft);
  const int64_t frequencies = is_half ? n_fft / 2 + 1 : n_fft;
  check(self.size(-2) == frequencies, "expected {} frequencies for an n_fft of {}, but got {}",
        frequencies, n_fft, self.size(-2));
  check(!return_complex || !is_half, "a onesided spectrum cannot give a complex signal");
  check(return_complex || !window.defined() || !window.is_complex(),
        "a complex window needs return_complex");
  check(length.value_or(1) > 0, "the length must be positive, but got {}", length.value_or(1));

  const Tensor spectra = (self.dim() == 2 ? self.unsqueeze(0) : self).transpose(1, 2);
  const FftNormalization normalization = normalized ? kByRootOfPoints : kByPoints;
  const Tensor frames = return_complex ? _fft_c2c(spectra, {2}, normalization, /*forward=*/false)
                                       : _fft_c2r(spectra, {2}, normalization, n_fft);
  const Tensor weights = framing.whole_window(self);
  const Tensor sum = overlap_add(frames.mul(weights), framing.hop);
  const Tensor squares = weights.mul(weights).expand({1, frames.size(1), n_fft});

  const int64_t start = center ? n_fft / 2 : 0;
  const int64_t wanted = length.value_or(sum.size(1) - 2 * start);
  const int64_t covered = std::min(wanted, sum.size(1) - start);
  const Tensor envelope = overlap_add(squares, framing.hop).narrow(1, start, covered);
  _assert_async(envelope.abs().min().lt(1e-11).logical_not(),
                "the windows leave a point uncovered. Use a shorter hop, or center the frames.");
  Tensor signal = sum.narrow(1, start, covered).div(envelope);
  if (covered < wanted) signal = constant_pad_nd(signal, {0, wanted - covered});
  return self.dim() == 2 ? signal.squeeze(0) : signal;
}

}  // namespace rush::composite
