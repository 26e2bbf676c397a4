"""PyTorch's OpInfo entries, as calls for `compare` to intercept."""

import contextlib
import functools
import random
from dataclasses import dataclass, field

import numpy
import torch
from torch.testing._internal.common_device_type import precisionOverride, toleranceOverride
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import DecorateInfo, noncontiguous_like
from torch.utils._python_dispatch import TorchDispatchMode

from devices import device_of_opinfo, tested_device

from .compare import Comparison, Mismatch
from .mirror import Missing

ENTRIES = {entry.full_name: entry for entry in op_db}
DTYPES = (
    *("float32", "float64", "float16", "bfloat16", "complex64"),
    *("int64", "int32", "uint8", "bool"),
)
FORMS = ("plain", "noncontiguous", "channels_last", "inplace", "out", "errors", "reference")
# PyTorch's test classes that compare the results of eager calls.
VALUE_TESTS = {None, "TestCommon", "TestUnaryUfuncs", "TestBinaryUfuncs", "TestReductions"}
# A case whose first calls all need what we lack is not worth generating to its end.
MOST_MISSING_IN_A_ROW = 24
LARGE_SAMPLE = 100_000


@dataclass(frozen=True)
class Case:
    entry: str
    dtype: str
    form: str

    def __str__(self):
        return f"{self.entry} {self.dtype} {self.form}"


@dataclass
class Result:
    case: Case
    passed: int = 0
    failures: list = field(default_factory=list)
    missing: set = field(default_factory=set)
    reached: set = field(default_factory=set)
    # Samples that miss the tolerance only by rounding. They are neither passed nor failed.
    rounded: int = 0
    crashed: bool = False
    # Some samples, or the values, were not compared.
    is_partial: bool = False

    @property
    def status(self):
        if self.failures:
            return "failed"
        if self.missing:
            return "missing"
        if self.rounded:
            return "rounded"
        return "passed" if self.passed else "empty"


def cases_of(name, dtypes=DTYPES, forms=FORMS):
    entry = ENTRIES[name]
    applies = {
        "inplace": entry.inplace_variant is not None,
        "out": entry.supports_out,
        "reference": entry.reference_inputs_func is not None,
        "errors": False,
    }
    cases = [
        Case(name, dtype, form)
        for dtype in dtypes
        if getattr(torch, dtype) in entry.supported_dtypes("cpu")
        and getattr(torch, dtype) in entry.supported_dtypes(device_of_opinfo())
        for form in forms
        if applies.get(form, True)
    ]
    if "errors" in forms and entry.error_inputs_func is not None:
        cases.append(Case(name, "any", "errors"))
    return cases


def own_tolerances(entry, tests=VALUE_TESTS):
    tolerances = {}
    for info in entry.decorators:
        if not isinstance(info, DecorateInfo):
            info = DecorateInfo(info)
        if info.cls_name not in tests or info.device_type not in (None, "cpu", device_of_opinfo()):
            continue
        for decorator in info.decorators:
            if isinstance(decorator, precisionOverride | toleranceOverride):
                for dtype, given in decorator.d.items():
                    pair = (given.rtol, given.atol) if isinstance(given, tuple) else (0, given)
                    tolerances[dtype] = tuple(map(max, pair, tolerances.get(dtype, pair)))
    return tolerances


def _is_dense(value):
    return isinstance(value, torch.Tensor) and value.layout == torch.strided


def _is_large(value):
    """Such samples take most of the time, and hold only ordinary numbers."""
    return isinstance(value, torch.Tensor) and value.numel() > LARGE_SAMPLE


def with_gaps(value):
    return noncontiguous_like(value) if _is_dense(value) else value


def _channels_last(value):
    if not _is_dense(value) or value.dim() not in (4, 5):
        return value
    return value.movedim(1, -1).contiguous().movedim(-1, 1)


def _bind(function, sample, **more):
    return functools.partial(function, sample.input, *sample.args, **sample.kwargs, **more)


def _without_onednn(call):
    """oneDNN's gelu leaves an `out` with gaps unwritten, so PyTorch's own kernel is the oracle."""
    return torch.backends.mkldnn.flags(enabled=False, allow_tf32=None, fp32_precision=None)(call)


def _out_calls(entry, sample):
    """One call whose outputs must grow, and one whose outputs fit but have gaps."""
    try:
        result = _bind(entry.op, sample)()
    except Exception:
        return
    if not all(map(_is_dense, result if isinstance(result, list | tuple) else [result])):
        return
    for make in (lambda t: t.new_empty(0), lambda t: with_gaps(t.new_ones(t.shape))):
        out = make(result) if isinstance(result, torch.Tensor) else tuple(map(make, result))
        call = _bind(entry.op, sample, out=out)
        yield _without_onednn(call) if entry.name == "nn.functional.gelu" else call


def _calls(case):
    entry = ENTRIES[case.entry]
    if case.form == "errors":
        for error_input in entry.error_inputs_func(entry, "cpu"):
            yield _bind(entry.op, error_input.sample_input)
        return
    source = entry.reference_inputs_func if case.form == "reference" else entry.sample_inputs_func
    for sample in source(entry, "cpu", getattr(torch, case.dtype), False):
        if case.form == "reference" and case.dtype != "float32" and _is_large(sample.input):
            continue
        if case.form == "noncontiguous":
            yield _bind(entry.op, sample.transform(with_gaps))
        elif case.form == "channels_last":
            if isinstance(sample.input, torch.Tensor) and sample.input.dim() in (4, 5):
                yield _bind(entry.op, sample.transform(_channels_last))
        elif case.form == "inplace":
            copy = sample.transform(lambda t: t.clone() if isinstance(t, torch.Tensor) else t)
            yield _bind(entry.inplace_variant, copy)
        elif case.form == "out":
            yield from _out_calls(entry, sample)
        else:
            yield _bind(entry.op, sample)


@contextlib.contextmanager
def lazy_signs_honoured():
    """Inside a dispatch mode PyTorch would ignore that a tensor is conjugated, negated or zero."""
    keys = torch._C.DispatchKey
    with contextlib.ExitStack() as guards:
        for key in (keys.Conjugate, keys.Negative, keys.ZeroTensor):
            guards.enter_context(torch._C._SetExcludeDispatchKeyGuard(key, False))
        yield


class _Interceptor(TorchDispatchMode):
    """Under `inference_mode` it sees each call before PyTorch decomposes it."""

    def __init__(self, comparison):
        super().__init__()
        self.comparison = comparison
        self.calls = 0
        # Kept here because the Python code around a call may catch or rewrite exceptions.
        self.verdict = None

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # Skipping it would import it, which takes seconds.

    def __torch_dispatch__(self, overload, types, args=(), kwargs=None):
        self.calls += 1
        try:
            with lazy_signs_honoured():
                return self.comparison.call(overload, *args, **(kwargs or {}))
        except (Mismatch, Missing) as verdict:
            self.verdict = self.verdict or verdict
            raise


def _check(call, comparison, result, index):
    comparison.roundings = 0
    with _Interceptor(comparison) as interceptor:
        try:
            call()
        except Exception as error:
            # An error that came from a call has been compared with ours.
            if error is not comparison.last_error and interceptor.calls and not interceptor.verdict:
                interceptor.verdict = _unless_expected(error, result.case)
    if isinstance(interceptor.verdict, Missing):
        result.missing.add(str(interceptor.verdict))
    elif interceptor.verdict is not None:
        result.failures.append(f"sample {index}: {interceptor.verdict}")
    elif comparison.roundings:
        result.rounded += 1
    elif interceptor.calls:
        result.passed += 1


def _unless_expected(error, case):
    return None if case.form == "errors" else Mismatch(f"the sample itself raised {error!r}")


def seed_samples():
    torch.default_generator.manual_seed(0)
    random.seed(0)
    numpy.random.seed(0)


def run_case(case, device=None, most_samples=None, announce=lambda index: None):
    """Runs all of a case's samples, or a seeded choice of `most_samples`."""
    seed_samples()
    comparison = Comparison(device or tested_device(), own_tolerances(ENTRIES[case.entry]))
    result = Result(case, is_partial=most_samples is not None or device == "meta")
    with torch.inference_mode():
        calls = enumerate(_calls(case))
        if most_samples is not None:
            calls = list(calls)
            calls = random.Random(str(case)).sample(calls, min(most_samples, len(calls)))
        for count, (index, call) in enumerate(calls):
            if count == MOST_MISSING_IN_A_ROW and result.missing and not result.passed:
                break
            announce(index)
            _check(call, comparison, result, index)
    result.reached = comparison.reached
    return result
