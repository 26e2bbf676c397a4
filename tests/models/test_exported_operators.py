"""PyTorch's OpInfo samples inside saved graphs, whole and after `run_decompositions()`."""

import itertools
import random

import pytest
import torch
from torch.testing._internal import common_methods_invocations
from torch.testing._internal.opinfo.core import BinaryUfuncInfo

from conformance.cases import ENTRIES
from conformance.compare import UNINITIALISED
from conformance.invariants import CANONICAL_FORMS
from packs import Call, assert_all_run

# Some entries have thousands of samples, which are slow to make.
SAMPLES_TO_CHOOSE_FROM = 40


@pytest.fixture(autouse=True)
def unseeded_entries(monkeypatch):
    """Random entries restore the generator, which would hide that they are random."""
    monkeypatch.setattr(
        common_methods_invocations, "wrapper_set_seed", lambda op, *a, **k: op(*a, **k)
    )


def samples_of(entry, dtype, seed):
    torch.manual_seed(seed)
    random.seed(0)
    samples = entry.sample_inputs_func(entry, "cpu", dtype, False)
    return [
        ((sample.input, *sample.args), sample.kwargs)
        for sample in itertools.islice(samples, SAMPLES_TO_CHOOSE_FROM)
    ]


def by_invariants(form, args):
    # Of these forms only `kthvalue(self, k, dim=-1)` needs more than the first argument.
    dim = args[2] if len(args) > 2 else -1
    return lambda results, inputs: form(results, {"self": inputs[0], "dim": dim})


def call_of(name, dtype, choice):
    """A sample with several elements, if there is one. Odd choices have constant weights."""
    entry = ENTRIES[name]
    pairs = list(enumerate(zip(*(samples_of(entry, dtype, s) for s in (0, 1)), strict=False)))
    random.Random(f"{name} {dtype}").shuffle(pairs)
    pairs.sort(key=lambda pair: getattr(pair[1][0][0][0], "numel", lambda: 2)() < 2)
    if not pairs:
        return None
    index, (first, second) = pairs[choice % len(pairs)]
    call = Call(f"{name} {dtype} sample {index}", entry.op, first, second, choice % 2 == 1)
    operator = entry.name.replace(".", "_")
    if operator in UNINITIALISED:
        call.compared = None
    elif operator in CANONICAL_FORMS:
        call.compared = by_invariants(CANONICAL_FORMS[operator], first[0])
    return call


def calls_of(dtype, choice=0, every=1):
    names = [name for name, entry in ENTRIES.items() if dtype in entry.supported_dtypes("cpu")]
    names = [name for name in names if "sparse" not in name]
    calls = [call_of(name, dtype, choice) for name in names[choice % every :: every]]
    return [call for call in calls if call is not None]


def test_a_slice_of_the_entries():
    assert_all_run(calls_of(torch.float32, every=10), least_share=0.9)


@pytest.mark.full
@pytest.mark.parametrize(
    ("dtype", "choice", "every", "options"),
    [
        pytest.param(torch.float32, 0, 1, {"decomposed": True}, id="float32-decomposed"),
        pytest.param(torch.float32, 1, 1, {}, id="float32"),
        pytest.param(torch.float32, 2, 17, {"dynamic": True}, id="float32-dynamic"),
        pytest.param(torch.complex64, 1, 6, {"decomposed": True}, id="complex64-decomposed"),
        pytest.param(torch.int64, 0, 6, {"decomposed": True}, id="int64-decomposed"),
    ],
)
def test_the_entries(dtype, choice, every, options):
    assert_all_run(calls_of(dtype, choice, every), least_share=0.85, **options)


@pytest.mark.full
def test_a_number_in_place_of_either_operand():
    """Decompositions make it a tensor in ways of their own. Many entries take no number."""
    first, second = torch.rand(2, 5) + 1.5
    calls = [
        Call(f"{name} {order}", entry.op, ((first, 2)[::order], {}), ((second, 2)[::order], {}))
        for name, entry in ENTRIES.items()
        if isinstance(entry, BinaryUfuncInfo)
        for order in (1, -1)
    ]
    assert_all_run(calls, decomposed=True, least_share=0.3)
