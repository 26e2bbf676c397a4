"""What a release offered is still there, and the check itself tells a break from an addition."""

import pytest

import harness
from snapshots import (
    C_HEADER,
    HERE,
    SNAPSHOTS,
    broken_declarations,
    broken_promises,
    broken_schemas,
    c_declarations,
)
from tools.generator.exports import symbols_of

SCHEMA = "aten::f.x(Tensor(a!) self, int[2] size, int dim=0, *, bool keep=False) -> Tensor(a!)"


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_no_promise_is_broken(name):
    assert (HERE / name).read_text()
    assert broken_promises(name) == []


def test_the_installed_library_exports_each_c_function():
    recorded = (HERE / "c_api.txt").read_text().splitlines()
    functions = {line.split()[1][:-1] for line in recorded if line.startswith("function")}
    library = harness.CLI.parent.parent / "shipped" / "librushlight.so"
    assert functions
    assert functions <= {symbol.name for symbol in symbols_of(library) if symbol.is_defined}


@pytest.mark.parametrize(
    ("old", "new", "is_break"),
    [
        ("keep=False)", "keep=False, float eps=0.5)", False),
        ("size,", "size=[1, 1],", False),
        ("*, ", "", False),
        ("(a!)", "(b!)", False),
        ("f.x", "f.y", True),
        ("keep=False)", "keep=False, float eps)", True),
        ("dim=0,", "dim=0, int step=1,", True),
        ("dim=0", "dim=1", True),
        ("dim=0", "dim", True),
        ("int dim", "float dim", True),
        ("dim", "axis", True),
        ("int dim=0, *,", "*, int dim=0,", True),
        ("int[2]", "int[3]", True),
        ("(a!)", "(a)", True),
        ("-> Tensor(a!)", "-> (Tensor(a!), Tensor)", True),
    ],
)
def test_which_changes_break_a_schema(old, new, is_break):
    assert bool(broken_schemas([SCHEMA], [SCHEMA.replace(old, new)])) == is_break


@pytest.mark.parametrize(
    ("old", "new", "is_break"),
    [
        ("} RushLoadOptions;", "int64_t more; } RushLoadOptions;", False),
        ("size_t input_count", "size_t count", False),
        ("void rush_model_free(", "int rush_more(void); void rush_model_free(", False),
        ("void rush_model_free(RushModel* model);", "", True),
        ("size_t input_count", "int input_count", True),
        ("rush_model_swap_weights(", "rush_model_swap_weights(int more, ", True),
        ("int32_t threads;", "int32_t more; int32_t threads;", True),
        ("} RushNamedTensor;", "int64_t more; } RushNamedTensor;", True),
        ("RUSH_CANCELLED = 6", "RUSH_CANCELLED = 60", True),
        ("typedef int32_t RushStatus", "typedef int64_t RushStatus", True),
    ],
)
def test_which_changes_break_the_c_api(old, new, is_break):
    header = C_HEADER.read_text()
    assert old in header
    changed = c_declarations(header.replace(old, new))
    assert bool(broken_declarations(c_declarations(header), changed)) == is_break
