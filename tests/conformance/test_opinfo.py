"""PyTorch's own samples: a seeded slice of them, or with --full all."""

import os
import random

import pytest

from .cases import ENTRIES, FORMS, cases_of
from .coverage import OTHER_MAIN_DTYPES, passing_pairs, print_table, share
from .isolate import run_isolated
from .known_failures import KNOWN_FAILURES, complaints_about

SAMPLES_IN_SLICE = 6
JOBS = min(len(os.sched_getaffinity(0)), 8)


def slice_of(name):
    """The errors, plain float32, and two more of an entry's cases."""
    cases = cases_of(name, forms=[form for form in FORMS if form != "reference"])
    always = [c for c in cases if c.form == "errors" or (c.dtype, c.form) == ("float32", "plain")]
    others = [case for case in cases if case not in always]
    chosen = always + random.Random(name).sample(others, min(2, len(others)))
    return [case for case in chosen if case not in KNOWN_FAILURES]


def assert_as_listed(results, known=KNOWN_FAILURES):
    results = list(results)
    complaints = [
        f"{each.case}: {line}" for each in results for line in complaints_about(each, known)[:2]
    ]
    assert not complaints, "\n".join(complaints)
    assert sum(result.passed for result in results) > 0


def test_a_slice_of_every_entry():
    cases = [case for name in ENTRIES for case in slice_of(name)]
    assert_as_listed(run_isolated(cases, JOBS, most_samples=SAMPLES_IN_SLICE))


@pytest.mark.cpu_only
def test_known_failures_still_fail():
    results = run_isolated([case for case in KNOWN_FAILURES if case.form != "reference"])
    assert not [(result.case, line) for result in results for line in complaints_about(result)]


@pytest.mark.full
def test_every_sample(capsys):
    cases = [case for name in ENTRIES for case in cases_of(name)]
    results = list(run_isolated(cases, JOBS))
    with capsys.disabled():
        print_table(results)
    assert_as_listed(results)
    # The list excuses a case from failing the suite, but not from these shares.
    pairs = passing_pairs(results)
    for dtypes, least in (["float32"], 0.90), (OTHER_MAIN_DTYPES, 0.85):
        passed, total = share(pairs, dtypes)
        assert passed >= least * total


@pytest.mark.full
@pytest.mark.cpu_only
def test_shape_rules_alone():
    """A graph is planned on the meta device."""
    cases = [case for name in ENTRIES for case in cases_of(name, ["float32"], ["plain"])]
    cases = [case for case in cases if case not in KNOWN_FAILURES]
    assert_as_listed(run_isolated(cases, JOBS, device="meta"))
