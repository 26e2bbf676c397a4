"""The differentiable OpInfo entries, as calls for `gradients` to check."""

import functools
import random

import torch

from devices import device_of_opinfo, tested_device

from .cases import ENTRIES, VALUE_TESTS, Case, Result, own_tolerances, seed_samples, with_gaps
from .compare import Mismatch
from .gradients import DifferentiableCall, Refused
from .mirror import Missing

COMPARED_DTYPES = ("float32", "float64", "bfloat16", "complex64")
COMPARED_FORMS = ("plain", "noncontiguous", "inplace")
DOUBLE_DTYPES = ("float64", "complex128")
# The forms that use finite differences, and their orders.
ORDERS = {"first_order": 1, "second_order": 2, "inplace_second_order": 2}
# PyTorch's test classes that compare gradients.
GRADIENT_TESTS = VALUE_TESTS | {"TestBwdGradients", "TestCompositeCompliance"}


def is_differentiable(name, dtype):
    entry = ENTRIES[name]
    supported = entry.supported_backward_dtypes("cpu") & entry.supported_dtypes("cpu")
    supported &= entry.supported_backward_dtypes(device_of_opinfo())
    return entry.supports_autograd and getattr(torch, dtype) in supported


def _applies(entry, dtype, form):
    has_inplace = entry.inplace_variant is not None and entry.supports_inplace_autograd
    if form.startswith("inplace") and not has_inplace:
        return False
    if form in ORDERS:
        # Finite differences check the formulas, which all devices share.
        has_order = ORDERS[form] == 1 or entry.supports_gradgrad
        return dtype in DOUBLE_DTYPES and has_order and tested_device() == "cpu"
    return dtype != "complex128"


def gradient_cases_of(
    name, dtypes=(*COMPARED_DTYPES, "complex128"), forms=(*COMPARED_FORMS, *ORDERS)
):
    return [
        Case(name, dtype, form)
        for dtype in dtypes
        if is_differentiable(name, dtype)
        for form in forms
        if _applies(ENTRIES[name], dtype, form)
    ]


def _function_for(entry, sample, form):
    def in_place(first, /, *args, **kwargs):
        return entry.inplace_variant(first.clone(), *args, **kwargs)

    def function(*args, **kwargs):
        variant = in_place if form.startswith("inplace") else entry.op
        if form in ORDERS:
            # This keeps a moved input in the operator's domain: symmetric, say.
            variant = functools.partial(entry.gradcheck_wrapper, variant)
        results = variant(*args, **kwargs)
        # This drops what is not unique, such as the phases of singular vectors.
        return sample.output_process_fn_grad(results)

    return function


def _samples(case):
    entry = ENTRIES[case.entry]
    for sample in entry.sample_inputs_func(entry, "cpu", getattr(torch, case.dtype), True):
        if case.form.startswith("inplace") and sample.broadcasts_input:
            continue
        yield sample


def _check(case, sample, result):
    entry = ENTRIES[case.entry]
    function = _function_for(entry, sample, case.form)
    if case.form == "noncontiguous":
        sample = sample.transform(with_gaps)
    call = DifferentiableCall(function, (sample.input, *sample.args), sample.kwargs)
    if case.form in ORDERS:
        result.reached |= call.check_finite_differences(ORDERS[case.form])
        result.passed += 1
    elif call.compare_with_pytorch(_tolerances(case.entry)):
        result.rounded += 1
    else:
        result.passed += 1


@functools.cache
def _tolerances(name):
    return own_tolerances(ENTRIES[name], GRADIENT_TESTS)


def run_gradient_case(case, most_samples=None, announce=lambda index: None):
    """Runs all of a case's samples, or a seeded choice of `most_samples`."""
    seed_samples()
    result = Result(case, is_partial=most_samples is not None)
    samples = list(enumerate(_samples(case)))
    if most_samples is not None:
        samples = random.Random(str(case)).sample(samples, min(most_samples, len(samples)))
    for index, sample in samples:
        announce(index)
        try:
            _check(case, sample, result)
        except Refused:
            pass
        except Missing as missing:
            result.missing.add(str(missing))
        except Mismatch as mismatch:
            result.failures.append(f"sample {index}: {mismatch}")
    return result
