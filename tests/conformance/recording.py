"""Records the valid calls that OpInfo's samples and their relatives make, as plain data."""

import itertools
import math
import random

import torch

from .mirror import Missing, check_supported, leaves, short_name
from .mutations import Argument, Call, Named, Operand
from .relatives import Relatives

MOST_ELEMENTS = 1500
SAMPLES_TO_CHOOSE_FROM = 24


def _plain(value):
    check_supported(value)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, torch.dtype | torch.layout | torch.memory_format):
        return Named(short_name(value))
    if isinstance(value, torch.device):
        return str(value)
    if not isinstance(value, torch.Tensor):
        return value
    if value.numel() > MOST_ELEMENTS:
        raise Missing("large tensors")
    wide = torch.float64 if value.is_floating_point() else torch.int64
    values = value.detach().to(torch.complex128 if value.is_complex() else wide, copy=True)
    return Operand(values.numpy(force=True), short_name(value.dtype))


def as_call(overload, named):
    """With the defaults written out, so that they are changed too."""
    arguments = []
    for each in overload._schema.arguments:
        kind, value = str(each.real_type), named.get(each.name, each.default_value)
        is_enum = any(name in kind for name in ("ScalarType", "Layout", "MemoryFormat"))
        if not (is_enum and isinstance(value, int)):
            kind = kind.replace("SymInt", "int")
            arguments.append(Argument(each.name, kind, each.kwarg_only, _plain(value)))
    return Call(overload.name(), tuple(arguments))


def _richness(value):
    """A tensor with several dimensions and elements offers more to get wrong."""
    tensor = next(iter(leaves(value)), None)
    is_usable = isinstance(tensor, torch.Tensor) and 1 < tensor.numel() <= MOST_ELEMENTS
    return min(tensor.dim(), 2) if is_usable else 0


class _Recorder(Relatives):
    def __init__(self):
        super().__init__()
        self.calls = {}

    def _compare(self, overload, arguments):
        try:
            call = as_call(overload, arguments)
            overload(**arguments)
        except (Missing, RuntimeError, TypeError, ValueError, IndexError):
            return
        self.calls.setdefault(call.overload, call)
        self.successes[call.overload] = math.inf  # One is enough.

    def choose(self, samples):
        first = list(itertools.islice(samples, SAMPLES_TO_CHOOSE_FROM))
        random.Random(0).shuffle(first)
        return sorted(first, key=lambda sample: _richness(sample.input), reverse=True)[:4]


def record(entries):
    """One call of each overload that the entries reach."""
    recorder = _Recorder()
    for entry in entries:
        recorder.run_entry(entry)
    return list(recorder.calls.values())
