"""The suite notices each kind of fault that it is there to find."""

import os
import signal

import pytest
import torch
from rushlight.ops import aten

from . import compare, known_failures
from .cases import Case, Result, run_case
from .compare import Mismatch, assert_same_call
from .isolate import run_isolated
from .mirror import Missing, to_rushlight, to_torch

pytestmark = pytest.mark.cpu_only

theirs = torch.ops.aten


@pytest.fixture
def implement(monkeypatch):
    """Puts a function in the place of every one of our overloads."""
    return lambda function: monkeypatch.setattr(compare, "our_overload", lambda _: function)


def copy_and_overwrite(tensor):
    result = aten.clone.default(tensor)
    aten.fill_.Scalar(tensor, 7)
    return result


def refuse(*args, **kwargs):
    raise ValueError("no")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda x: to_rushlight(to_torch(x) * (1 + 1e-4)), "values differ"),
        (lambda x: to_rushlight(to_torch(x) * torch.nan), "values differ"),
        (lambda x: to_rushlight(to_torch(x).double()), "the dtype is"),
        (lambda x: to_rushlight(to_torch(x)[None]), "the sizes are"),
        (lambda x: to_rushlight(to_torch(x).T.contiguous().T), "the strides are"),
        (lambda x: x, "sharing memory"),
        (lambda x: (x, x), "the number of results"),
        (copy_and_overwrite, "an argument's storage"),
        (refuse, "raised ValueError"),
    ],
)
def test_a_faulty_clone_is_found(implement, fault, message):
    implement(fault)
    with pytest.raises(Mismatch, match=message):
        assert_same_call(theirs.clone.default, torch.rand(2, 3) + 1)


def test_rounding_is_counted_and_excuses_nothing_larger(implement):
    a, b = torch.tensor([[1000.0, -1000.0], [1000.0, 0.0]]), torch.ones(2, 1)
    comparison = compare.Comparison()
    implement(lambda *_: to_rushlight(a @ b + 1e-4))
    comparison.call(theirs.mm.default, a, b)
    assert comparison.roundings == 1
    implement(lambda *_: to_rushlight(a @ b + 2e-3))
    with pytest.raises(Mismatch, match="values differ"):
        comparison.call(theirs.mm.default, a, b)


def test_tied_indices_may_swap_but_not_repeat(implement):
    source = torch.tensor([1, 1, 0])
    implement(lambda *_: to_rushlight(torch.tensor([2, 1, 0])))
    assert_same_call(theirs.argsort.default, source)
    for indices in [2, 1, 1], [1, 2, 0]:
        implement(lambda *_, indices=indices: to_rushlight(torch.tensor(indices)))
        with pytest.raises(Mismatch, match=r"twice|other values"):
            assert_same_call(theirs.argsort.default, source)


def test_a_write_beside_the_output_is_found(implement):
    def fill_too_much(tensor, value):
        aten.fill_.Scalar(aten.as_strided.default(tensor, [4], [1]), value)
        return tensor

    implement(fill_too_much)
    with pytest.raises(Mismatch, match="element 3 of an argument's storage"):
        assert_same_call(theirs.fill_.Scalar, torch.zeros(4)[:3], 1)


@pytest.mark.parametrize(("fault", "message"), [(lambda x, _: x, "succeeded"), (refuse, "Value")])
def test_a_missing_or_different_error_is_found(implement, fault, message):
    implement(fault)
    with pytest.raises(Mismatch, match=message):
        assert_same_call(theirs.unsqueeze.default, torch.ones(2), 5)


def test_nothing_falls_back_to_pytorch(monkeypatch):
    case = Case("transpose", "float32", "plain")
    assert run_case(case).status == "passed"
    monkeypatch.setattr(aten, "transpose", object())  # It has no overloads.
    with pytest.raises(Missing):
        assert_same_call(theirs.transpose.int, torch.ones(2, 2), 0, 1)
    assert run_case(case).status == "missing"


def test_a_crash_is_reported_by_name_and_the_rest_still_run(monkeypatch):
    monkeypatch.setattr(aten.transpose, "int", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    cases = [Case("transpose", "float32", "plain"), Case("view", "float32", "plain")]
    crashed, after = run_isolated(cases)
    assert (crashed.case, crashed.failures) == (cases[0], ["sample 0: crashed with SIGKILL"])
    assert after.status == "passed"


def test_a_listed_case_must_fail_but_not_crash(monkeypatch):
    case = Case("view", "float32", "plain")
    monkeypatch.setitem(known_failures.KNOWN_FAILURES, case, "a reason")
    assert not known_failures.complaints_about(Result(case, failures=["wrong"]))
    assert known_failures.complaints_about(Result(case, passed=1))
    monkeypatch.setitem(known_failures.KNOWN_FAILURES, case, "on some CPUs, a reason")
    assert not known_failures.complaints_about(Result(case, passed=1))
    assert known_failures.complaints_about(Result(case, failures=["crashed"], crashed=True))
