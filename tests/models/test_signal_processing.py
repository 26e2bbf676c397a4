"""Spectra, special functions and noise in exported models, whole and after decomposition."""

import pytest
import torch
from torch import fft, special
from torch.export import Dim
from torch.nn import functional

from comparing import assert_same

either_way = pytest.mark.parametrize(
    "decompose", [False, pytest.param(True, marks=pytest.mark.full)]
)


@either_way
def test_a_spectrogram_of_any_length(load, decompose):
    def log_power(x):
        spectra = torch.stft(x, 400, 160, window=torch.hann_window(400), return_complex=True)
        return (spectra[..., :-1].abs() ** 2).clamp(min=1).log10()

    shapes = {"x": {1: Dim.DYNAMIC}}
    model = load(log_power, shapes, decompose=decompose, x=torch.randn(2, 2000))
    for length in (2000, 3333):
        assert_same(model, log_power, torch.randn(2, length))


@pytest.mark.full
def test_a_mask_between_stft_and_istft(load):
    def denoise(x):
        window = torch.hamming_window(64)
        spectra = torch.stft(x, 64, window=window, return_complex=True)
        return torch.istft(spectra * spectra.abs().sigmoid(), 64, window=window, length=500)

    model = load(denoise, x=torch.randn(2, 500))
    for _ in range(2):
        assert_same(model, denoise, torch.randn(2, 500))


@either_way
def test_filters_in_the_frequency_domain(load, decompose):
    def filters(x):
        damping = torch.exp(-fft.rfftfreq(x.shape[-1]))
        return (
            fft.irfft2(fft.rfft2(x, norm="ortho") * damping, x.shape[-2:], norm="ortho"),
            fft.fftshift(fft.fftn(x, dim=(0, 2)).real),
            fft.hfft(fft.ihfft(x, 16, dim=1), dim=1),
            fft.ifft(x).imag,
        )

    model = load(filters, decompose=decompose, x=torch.randn(3, 12, 9))
    assert_same(model, filters, torch.randn(3, 12, 9))


@either_way
def test_special_functions(load, decompose):
    def functions(x):
        unary = (special.i0e, special.ndtr, special.log_ndtr, special.entr, special.erfcx)
        return (
            *(function(x) for function in (*unary, torch.erfinv, torch.lgamma, torch.digamma)),
            special.xlog1py(2, x),
            special.multigammaln(x + 2, 3),
            torch.igamma(x, x + 1),
            functional.rrelu(x - 0.5),
        )

    model = load(functions, decompose=decompose, x=torch.rand(20))
    assert_same(model, functions, torch.rand(20))


@either_way
def test_each_run_draws_anew(load, decompose):
    def sample(x):
        noisy = (x + torch.empty_like(x).exponential_(), functional.rrelu(-x, training=True))
        return *noisy, torch.multinomial(x, 50), torch.poisson(x * 9), torch.normal(x, 2.0)

    x = torch.rand(100)
    model = load(sample, decompose=decompose, x=x)
    for first, second in zip(model(x), model(x), strict=True):
        assert not torch.from_dlpack(first).equal(torch.from_dlpack(second))
