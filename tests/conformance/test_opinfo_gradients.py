"""Gradients on PyTorch's own samples: a seeded slice of them, or with --full all."""

import random

import pytest
import rushlight
import torch
from rushlight.ops import aten

from . import program
from .cases import ENTRIES, Case
from .compare import Mismatch
from .coverage import print_gradient_share
from .direct import assert_finite_differences, assert_same_gradients
from .gradient_cases import COMPARED_FORMS, gradient_cases_of, run_gradient_case
from .isolate import run_isolated
from .known_failures import KNOWN_GRADIENT_FAILURES
from .test_opinfo import JOBS, assert_as_listed

SAMPLES_IN_SLICE = 2
# For the cases of the full run other than float32's comparisons, which take every sample.
SAMPLES_IN_OTHERS = 5


def run(cases, most_samples=None):
    return list(run_isolated(cases, JOBS, run_gradient_case, most_samples=most_samples))


def slice_of(name):
    """Plain float32, the second order in float64, and one more of an entry's cases."""
    cases = [case for case in gradient_cases_of(name) if case not in KNOWN_GRADIENT_FAILURES]
    always = {Case(name, "float32", "plain"), Case(name, "float64", "second_order")}
    others = [case for case in cases if case not in always]
    chosen = random.Random(name).sample(others, min(1, len(others)))
    return [case for case in cases if case in always] + chosen


def test_a_slice_of_every_entry():
    cases = [case for name in ENTRIES for case in slice_of(name)]
    assert_as_listed(run(cases, SAMPLES_IN_SLICE), KNOWN_GRADIENT_FAILURES)


@pytest.mark.full
def test_every_sample_in_float32(capsys):
    cases = [c for name in ENTRIES for c in gradient_cases_of(name, ["float32"], COMPARED_FORMS)]
    results = run(cases)
    with capsys.disabled():
        passed, total = print_gradient_share(results, JOBS)
    assert_as_listed(results, KNOWN_GRADIENT_FAILURES)
    assert passed >= 0.9 * total


@pytest.mark.full
def test_the_other_dtypes():
    dtypes = ["float64", "bfloat16", "complex64"]
    cases = [c for name in ENTRIES for c in gradient_cases_of(name, dtypes, COMPARED_FORMS)]
    assert_as_listed(run(cases, SAMPLES_IN_OTHERS), KNOWN_GRADIENT_FAILURES)


def sine_with(derivative):
    class Sine(rushlight.autograd.Function):
        forward = staticmethod(lambda ctx, x: ctx.save_for_backward(x) or x.sin())
        backward = staticmethod(lambda ctx, grad: grad * derivative(*ctx.saved_tensors))

    return Sine.apply


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("check", "fault", "message"),
    [
        (assert_same_gradients, sine_with(lambda x: x.cos() * 1.00001), "values differ"),
        (assert_same_gradients, sine_with(lambda x: x * torch.nan), "values differ"),
        (assert_same_gradients, lambda x: x.detach().sin(), "requires_grad"),
        (assert_same_gradients, sine_with(lambda x: 1 / 0), "raised"),
        (assert_finite_differences, sine_with(lambda x: x.cos() * 1.01), "finite differences"),
        (assert_finite_differences, sine_with(lambda x: x.cos().detach()), "finite differences"),
        (assert_finite_differences, lambda x: x.detach().sin(), "finite differences"),
    ],
)
def test_a_faulty_derivative_is_found(monkeypatch, check, fault, message):
    x = torch.rand(5, dtype=torch.float64, requires_grad=True)
    check(torch.sin, x)
    monkeypatch.setattr(program, "our_overload", lambda _: fault)
    with pytest.raises(Mismatch, match=message):
        check(torch.sin, x)


def test_only_forward_calls_are_replayed_and_they_are_not_decomposed(monkeypatch):
    def function(x, weight):
        with torch.no_grad():
            scale = x.sum()
        return torch.nn.functional.linear(x, weight) * scale

    calls = []

    def watched(overload):
        calls.append(overload.name())
        return getattr(getattr(aten, overload._opname), overload._overloadname)

    monkeypatch.setattr(program, "our_overload", watched)
    assert_same_gradients(function, *(torch.rand(2, 2, requires_grad=True) for _ in range(2)))
    assert calls == ["aten::sum", "aten::linear", "aten::mul.Tensor"]
