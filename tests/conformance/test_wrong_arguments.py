"""Valid calls with one argument changed: none may crash, and PyTorch's refusals must be ours."""

import os
import random
import signal
import zlib

import numpy
import pytest
import rushlight
import torch

from .cases import ENTRIES
from .confined import call_ours_alone, run_confined
from .mutations import Argument, Call, Operand, mutations_of
from .recording import record
from .verdicts import call_both, is_compared, is_known

pytestmark = pytest.mark.cpu_only

ENTRIES_IN_SLICE = 30


@pytest.fixture(scope="module", params=["slice", pytest.param("all", marks=pytest.mark.full)])
def valid_calls(request):
    entries = [entry for name, entry in ENTRIES.items() if not name.startswith("jiterator")]
    if request.param == "slice":
        entries = random.Random(0).sample(entries, ENTRIES_IN_SLICE)
    return record(entries)


def test_no_call_crashes_or_hangs(valid_calls):
    calls = [wrong for call in valid_calls for wrong in mutations_of(call)]
    assert len(calls) > 2000
    assert not [f"{verdict}: {call}" for call, verdict in run_confined(call_ours_alone, calls)]


def test_mild_mistakes_get_pytorchs_answer(valid_calls):
    calls = [wrong for call in valid_calls for wrong in mutations_of(call) if is_compared(wrong)]
    # Chosen by name, so that a new overload leaves the choice for the others as it is.
    calls = [call for call in calls if zlib.crc32((call.overload + call.change).encode()) % 3 == 0]
    assert len(calls) > 200
    # A call that dies here has crashed PyTorch, since the test above makes it too.
    differences = [
        f"[{call.change}] {verdict.text}"
        for call, verdict in run_confined(call_both, calls)
        if not isinstance(verdict, str) and not is_known(call, verdict)
    ]
    assert not differences, "\n".join(differences)


def test_a_crash_is_named_and_the_rest_still_run():
    def judge(call):
        return os.kill(os.getpid(), signal.SIGSEGV) if call == "bad" else call

    verdicts = dict(run_confined(judge, ["first", "bad", "last"]))
    assert verdicts == {"first": "first", "bad": f"died with {-signal.SIGSEGV}", "last": "last"}


def test_accepting_what_pytorch_refuses_is_noticed():
    sizes = Argument("output_size", "List[int]", False, [2])
    image = Argument("self", "Tensor", False, Operand(numpy.ones((1, 4, 4)), "float32"))
    assert call_both(Call("aten::adaptive_avg_pool2d", (image, sizes))).kind == "accepts"


def test_a_failed_allocation_is_a_runtime_error_too():
    with pytest.raises(RuntimeError, match="cannot allocate"):
        rushlight.empty(2**55)


@pytest.mark.parametrize("index", [(..., ...), (..., 0, ...), (0, ..., ...), (..., [1], ...)])
def test_further_ellipses_may_end_an_index(index):
    x = torch.randn(2, 3, 4)
    assert torch.from_dlpack(rushlight.from_dlpack(x)[index]).equal(x[index])


def test_take_along_dim_wraps_any_index():
    x, indices = torch.arange(3), torch.tensor([-7, 4, 3])
    taken = rushlight.take_along_dim(*map(rushlight.from_dlpack, (x, indices)), 0)
    assert taken.tolist() == x.take_along_dim(indices, 0).tolist()


def test_overlap_is_found_between_separately_imported_views():
    array = numpy.arange(8.0)
    head, tail = rushlight.from_dlpack(array[:-1]), rushlight.from_dlpack(array[1:])
    with pytest.raises(RuntimeError, match="shares part of its memory"):
        tail.add_(head)
    rushlight.cumsum(head, 0, out=tail)
    assert array.tolist() == [0, 0, 1, 3, 6, 10, 15, 21]


def test_views_of_an_empty_tensor_survive_vast_strides():
    vast = rushlight.empty(0).as_strided([5, 5, 0], [2**62, 2**62, 1])
    assert vast.diagonal().shape == (0, 5)
    assert vast[3].shape == (5, 0)
    assert vast[2:].shape == (3, 5, 0)
