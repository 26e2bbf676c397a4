"""The stubs that the build generates serve a user's type checker."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest
import rushlight

PACKAGE = Path(rushlight.__file__).parent
PROGRAM = """
import rushlight

x = rushlight.zeros(2, 3, dtype=rushlight.float16)
reveal_type((2 * x[0] + 1).view(3, 1).T.float().sum(0))
reveal_type(x.max(dim=1).indices.shape)
reveal_type(rushlight.linalg.vector_norm(rushlight.cat([x, x], out=x)).equal(x))
reveal_type(rushlight.ops.aten.split.Tensor(x, 1))
x.transpose("rows", 1)
"""


def test_each_method_is_in_a_stub_and_the_reverse():
    declared = set()
    for file, owner in ("_C.pyi", "Tensor"), ("_methods.pyi", "OperatorMethods"):
        (found,) = (
            node
            for node in ast.parse((PACKAGE / file).read_text()).body
            if getattr(node, "name", "") == owner
        )
        declared |= {node.name for node in found.body if isinstance(node, ast.FunctionDef)}
    declared |= vars(rushlight._tensor.TensorMethods).keys()
    declared |= vars(rushlight._tensor.AutogradMethods).keys()
    public = {name for name in dir(rushlight.Tensor) if not name.startswith("_")}
    assert public == {name for name in declared if not name.startswith("_")}


@pytest.mark.full
def test_mypy_infers_results_and_finds_a_wrong_argument(tmp_path):
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "-c", PROGRAM]
    environment = os.environ | {"MYPYPATH": str(PACKAGE.parent)}
    process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    *revealed, error, _ = process.stdout.replace("builtins.", "").splitlines()
    assert [line.split('"')[1] for line in revealed] == [
        "rushlight._C.Tensor",
        "tuple[int, ...]",
        "bool",
        "list[rushlight._C.Tensor]",
    ]
    assert '"transpose" of "OperatorMethods" has incompatible type "str"' in error
