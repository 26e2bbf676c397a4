"""Borrows OpInfo's samples for overloads that they do not call themselves.

A call also serves its out=, in-place and _copy forms, its synonyms, the operators that PyTorch
decomposes it into, and those of its backward pass.
"""

import contextlib
import functools
import itertools
import warnings
from collections import Counter, defaultdict

import rushlight
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .cases import lazy_signs_honoured, own_tolerances
from .compare import Comparison, Mismatch
from .mirror import Missing, leaves, map_leaves

CALLS_PER_OVERLOAD = 6
SAMPLES_PER_ENTRY = 40
# An entry runs in the first of these that it takes.
DTYPES = (torch.float32, torch.int64, torch.complex64, torch.float8_e4m3fn)
OPTIONS = {"dtype", "layout", "device", "pin_memory"}


def their_overload(full_name):
    namespace, _, rest = full_name.partition("::")
    name, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, namespace), name), overload or "default")


def shared_overloads():
    """PyTorch's, for all of ours that it has. An older version lacks a few."""
    for name in rushlight._C.overloads():
        with contextlib.suppress(AttributeError):
            yield their_overload(name)


def _signature(overload):
    declared = [each for each in overload._schema.arguments if not each.is_out]
    is_factory = {each.name for each in declared} >= OPTIONS
    return [str(each.type) for each in declared if not (is_factory and each.name in OPTIONS)]


@functools.cache
def _our_overloads_by_stem():
    by_stem = defaultdict(list)
    for overload in shared_overloads():
        if overload.namespace == "aten":
            by_stem[overload._opname.removesuffix("_").removesuffix("_copy")].append(overload)
    return by_stem


@functools.cache
def _twins_of(overload):
    """With `overload` itself, if we have it."""
    candidates = _our_overloads_by_stem()[overload._opname.removesuffix("_")]
    return [twin for twin in candidates if _signature(twin) == _signature(overload)]


def _copy(value):
    return value.detach().clone() if isinstance(value, torch.Tensor) else value


def _arguments_for(twin, overload, args, kwargs, results):
    """By name. What the twin may write is a copy."""
    given = dict(zip((each.name for each in overload._schema.arguments), args, strict=False))
    given |= kwargs
    inputs = [each for each in twin._schema.arguments if not each.is_out]
    sources = [each for each in overload._schema.arguments if not each.is_out]
    if len(sources) > len(inputs):
        sources = [each for each in sources if each.name not in OPTIONS]
    named = {
        argument.name: map_leaves(_copy, given.get(source.name, source.default_value))
        for argument, source in zip(inputs, sources, strict=False)
        if source.name in given or not argument.has_default_value()
    }
    outputs = [each for each in twin._schema.arguments if each.is_out]
    if any(str(each.type) != "Tensor" for each in outputs):
        return named | {outputs[0].name: list(map(torch.zeros_like, results))}
    empties = (torch.empty(0) if each is None else each.new_zeros(each.shape) for each in results)
    return named | {each.name: empty for each, empty in zip(outputs, empties, strict=False)}


class Relatives(TorchDispatchMode):
    """Compares each call that Rushlight has an overload for, and its twins, a few times each."""

    def __init__(self):
        super().__init__()
        self.successes = Counter()
        self.mismatches = {}
        self.tolerances = {}

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def __torch_dispatch__(self, overload, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        with lazy_signs_honoured():
            twins = [
                twin
                for twin in _twins_of(overload)
                if self.successes[twin.name()] < CALLS_PER_OVERLOAD
            ]
            before = map_leaves(_copy, (args, kwargs)) if twins else None
            results = overload(*args, **kwargs)
            for twin in twins:
                self._compare(twin, _arguments_for(twin, overload, *before, leaves(results)))
        return results

    def _compare(self, overload, arguments):
        try:
            results = leaves(Comparison(tolerances=self.tolerances).call(overload, **arguments))
            # The first samples of an entry tend to be empty, and prove little.
            is_trivial = (
                bool(results) and isinstance(results[0], torch.Tensor) and results[0].numel() == 0
            )
            self.successes[overload.name()] += not is_trivial
        except Mismatch as mismatch:
            self.mismatches.setdefault(overload.name(), str(mismatch))
        except (Missing, RuntimeError, TypeError, ValueError, IndexError):
            pass  # Both refuse these arguments, or they are sparse.

    def choose(self, samples):
        return itertools.islice(samples, SAMPLES_PER_ENTRY)

    def run_entry(self, entry):
        dtype = next((each for each in DTYPES if each in entry.supported_dtypes("cpu")), None)
        if dtype is None:
            return
        has_backward = entry.supports_autograd and dtype in entry.supported_backward_dtypes("cpu")
        self.tolerances = own_tolerances(entry)
        torch.manual_seed(0)
        samples = entry.sample_inputs_func(entry, "cpu", dtype, has_backward)
        for sample in self.choose(samples):
            arguments = (sample.input, *sample.args)
            with warnings.catch_warnings(action="ignore"), self:
                for function in (entry.op, *(alias.op for alias in entry.aliases)):
                    with torch.inference_mode(), contextlib.suppress(RuntimeError, TypeError):
                        function(*arguments, **sample.kwargs)
                with contextlib.suppress(RuntimeError):
                    _backward(entry.op(*arguments, **sample.kwargs))


def _backward(result):
    outputs = [each for each in leaves(result) if getattr(each, "requires_grad", False)]
    torch.autograd.backward(outputs, [torch.randn_like(each) for each in outputs])
