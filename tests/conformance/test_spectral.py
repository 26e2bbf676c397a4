"""Transforms of lengths and layouts that reach each algorithm, windows, and short-time forms."""

import numpy
import pytest
import rushlight
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.compare import Comparison, assert_same_call

aten = torch.ops.aten
ours = rushlight.ops.aten
seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)
# Every radix; primes on both sides of Bluestein's threshold; lines too long for a wide bundle.
LENGTHS = [*range(1, 34), 64, 127, 128, 131, 262, 400, 1001, 1024, 2053, 4097, 8192, 30030, 65537]


def assert_accurate(name, signal, *args):
    """An FFT's error is a few roundings of the result's norm, whatever the length.

    NumPy's long double transform is the oracle: at some lengths PyTorch's errs by 100 roundings.
    """
    wide = signal.numpy().astype(numpy.clongdouble if signal.is_complex() else numpy.longdouble)
    exact = getattr(numpy.fft, name.removeprefix("fft_"))(wide, *args)
    result = numpy.from_dlpack(getattr(ours, name).default(signal, *args))
    assert result.shape == exact.shape
    norm = numpy.linalg.norm
    assert norm(result - exact) <= 5 * torch.finfo(signal.dtype).eps * norm(exact)


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
@pytest.mark.parametrize("length", LENGTHS)
def test_every_algorithm_is_accurate(length, dtype):
    torch.manual_seed(length)
    for lines in [1, 11] if length < 5000 else [2]:
        for signal in (
            torch.randn(lines, length, dtype=dtype),
            torch.randn(length, lines, dtype=dtype).t(),
        ):
            assert_accurate("fft_fft", signal)
            assert_accurate("fft_ifft", signal)
            assert_accurate("fft_irfft", signal, length)
            assert_accurate("fft_rfft", signal.real)
            assert_accurate("fft_fft", signal.imag.contiguous())


@seeded
@given(st.data(), st.sampled_from(["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]))
def test_several_dimensions_in_any_layout(data, kind):
    shape = data.draw(st.lists(st.sampled_from([2, 3, 8, 9, 20]), min_size=1, max_size=4))
    order = data.draw(st.permutations(range(len(shape))))
    dims = data.draw(st.lists(st.sampled_from(order), min_size=1, unique=True))
    lengths = [data.draw(st.sampled_from([-1, 2, 5, 12])) for _ in dims]
    dtype = torch.float64 if kind in ("rfft", "ihfft") else torch.complex128
    signal = torch.randn(shape, dtype=dtype).permute(order)
    norm = data.draw(st.sampled_from([None, "forward", "ortho"]))
    assert_same_call(getattr(aten, f"fft_{kind}n").default, signal, lengths, dims, norm)


def test_primitives():
    real = torch.randn(4, 6, 5, dtype=torch.float64)
    spectrum = assert_same_call(aten._fft_r2c.default, real, [2, 0], 1, False)
    assert_same_call(aten._fft_c2c.default, spectrum, [1], 2, False)
    assert_same_call(aten._fft_c2r.default, spectrum[:3], [2, 0], 0, 5)
    assert_same_call(aten._fft_r2c.out, real, [1], 0, True, out=spectrum.new_empty(0))
    assert_same_call(aten._fft_c2c.out, spectrum, [0, 1], 0, True, out=spectrum.new_empty(0))
    assert_same_call(aten._fft_c2r.out, spectrum, [1], 0, 10, out=real.new_empty(0))


def test_a_line_is_not_spoilt_by_its_neighbours():
    signal = torch.randn(9, 15)
    signal[4, 3] = torch.nan
    spectra = torch.from_dlpack(ours.fft_rfft.default(signal))
    assert spectra.isnan().any(1).tolist() == [line == 4 for line in range(9)]


def test_an_empty_batch_has_an_empty_spectrum():
    assert ours.fft_rfft.default(torch.empty(0, 8)).shape == (0, 5)


def test_a_spectrum_too_short_for_the_signal_is_refused():
    with pytest.raises(RuntimeError, match="7 frequencies cannot give 40 points"):
        ours._fft_c2r.default(torch.ones(7, dtype=torch.complex64), [0], 0, 40)


@pytest.mark.parametrize("name", ["fft_fftfreq", "fft_rfftfreq"])
@pytest.mark.parametrize("points", [0, 1, 2, 7, 400])
def test_frequencies(name, points):
    assert_same_call(getattr(aten, name).default, points, 0.25)
    assert_same_call(getattr(aten, name).out, points, out=torch.empty(0, dtype=torch.float64))


@pytest.mark.parametrize("length", [0, 1, 2, 7, 400])
@pytest.mark.parametrize("name", ["bartlett", "blackman", "hamming", "hann", "kaiser"])
def test_windows(name, length):
    window = getattr(aten, f"{name}_window")
    assert_same_call(window.default, length)
    assert_same_call(window.periodic, length, False, dtype=torch.float64)


def test_windows_with_parameters():
    assert_same_call(aten.hamming_window.periodic_alpha, 9, True, 0.6)
    assert_same_call(aten.hamming_window.periodic_alpha_beta, 9, False, 0.6, 0.3)
    assert_same_call(aten.kaiser_window.beta, 33, False, 40.0, dtype=torch.float64)


@pytest.mark.parametrize("pad_mode", ["reflect", "constant", "replicate", "circular"])
def test_stft_of_speech_and_back(pad_mode):
    signal = torch.randn(2, 3000, dtype=torch.float64)
    framing = (400, 160, 301, torch.hann_window(301, dtype=torch.float64))
    spectra = assert_same_call(aten.stft.center, signal, *framing, True, pad_mode, True, None, True)
    for length in (None, 2000, 3000):
        assert_same_call(aten.istft.default, spectra, *framing, True, True, None, length)


@pytest.mark.parametrize("align_to_window", [None, True])
def test_stft_with_a_short_window_of_ones(align_to_window):
    options = {"return_complex": False, "align_to_window": align_to_window}
    assert_same_call(aten.stft.default, torch.randn(50), 16, 3, 10, **options)


def test_istft_refuses_a_window_that_loses_a_point():
    comparison = Comparison()
    spectra = torch.randn(5, 4, dtype=torch.complex64)
    with pytest.raises(RuntimeError, match="window overlap add min"):
        comparison.call(aten.istft.default, spectra, 8, 4, 8, torch.hann_window(8), False)
