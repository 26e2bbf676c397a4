"""Each program, built against Rushlight, prints what the same source does with libtorch."""

import math
import re
from itertools import zip_longest
from pathlib import Path

import pytest

from compat import libtorch

BIN = Path(__file__).parents[2] / "build/release/bin"
NAMES = sorted(path.stem for path in libtorch.PROGRAMS.glob("*.cpp"))
NUMBER = re.compile(r"(-?\d+(?:\.\d*)?(?:e[-+]?\d+)?)")


def is_same_line(ours, theirs):
    """Words and whole numbers are equal, and other numbers equal within rounding."""
    our_parts, their_parts = NUMBER.split(ours), NUMBER.split(theirs)
    return our_parts[::2] == their_parts[::2] and all(
        a == b
        or (
            not (a + b).replace("-", "").isdigit()
            and math.isclose(float(a), float(b), rel_tol=2e-4, abs_tol=1e-5)
        )
        for a, b in zip(our_parts[1::2], their_parts[1::2], strict=True)
    )


def assert_same_output(ours, theirs):
    assert theirs.strip()
    pairs = zip_longest(ours.splitlines(), theirs.splitlines(), fillvalue="")
    differences = [f"ours:     {a}\nlibtorch: {b}" for a, b in pairs if not is_same_line(a, b)]
    assert not differences, "\n".join(differences[:20])


def test_lines_differ_by_more_than_rounding():
    assert is_same_line("step 3: loss 0.500001", "step 3: loss 0.5")
    assert not is_same_line("step 3: loss 0.501", "step 3: loss 0.5")
    assert not is_same_line("size 100001", "size 100000")
    assert not is_same_line("loss nan", "loss 0.5")


@pytest.mark.parametrize("name", NAMES)
def test_a_program_prints_what_was_recorded_from_libtorch(name):
    assert "#if" not in (libtorch.PROGRAMS / f"{name}.cpp").read_text()
    recorded = (libtorch.PROGRAMS / f"{name}.expected").read_text()
    assert_same_output(libtorch.output_of(BIN / f"program_{name}"), recorded)


@pytest.mark.full
@pytest.mark.parametrize("name", NAMES)
def test_a_program_prints_what_it_does_with_the_installed_libtorch(name):
    theirs = libtorch.output_of(libtorch.build(name))
    assert_same_output(libtorch.output_of(BIN / f"program_{name}"), theirs)
