"""Runs an exported model in PyTorch and in Rushlight, and names the first node that differs.

The exit status is 0 if the outputs match, 1 if they do not or a run fails, and 2 for wrong usage.
"""

import argparse
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument
from torch.utils._pytree import tree_leaves

from . import _C, manual_seed, ops
from ._reference import Reference, as_tensor, difference, user_inputs

__all__ = ["main"]


def _read_named(path: Path) -> dict[str, Any]:
    if path.suffix == ".npz":
        return dict(importlib.import_module("numpy").load(path))
    if path.suffix == ".safetensors":
        return importlib.import_module("safetensors.torch").load_file(path)
    raise ValueError(f"{path} is not a .npy, .npz or .safetensors file")


def _read_inputs(program: ExportedProgram, arguments: Sequence[str]) -> dict[str, Any]:
    names = [each.name for each in user_inputs(program) if not isinstance(each, ConstantArgument)]
    if not arguments and names:
        if program.example_inputs is None:
            raise ValueError("the model has no example inputs. Give some.")
        leaves = zip(user_inputs(program), tree_leaves(program.example_inputs), strict=True)
        return {argument.name: leaf for argument, leaf in leaves if argument.name in names}

    given: dict[str, Any] = {}
    for place, argument in enumerate(arguments):
        name, is_named, path = argument.partition("=")
        if not is_named or Path(argument).exists():
            name, path = names[place] if place < len(names) else argument, argument
        if path.endswith(".npy"):
            given[name] = importlib.import_module("numpy").load(path)
        else:
            given |= _read_named(Path(path))
    if given.keys() != set(names):
        raise ValueError(f"the model takes the inputs {names}, but got {list(given)}")
    return {name: torch.as_tensor(given[name]) for name in names}


class _Verification:
    def __init__(self, path: str, model_inputs: Sequence[str]) -> None:
        self._path = path
        self._model = _C.load_flat_model(path, "cpu", 0, "")
        program = torch.export.load(path)
        self._inputs = _read_inputs(program, model_inputs)
        torch.manual_seed(0)
        self._reference = Reference(program, self._inputs)
        self._compared = 0
        self._has_failed = False
        self._last_node = "the start"
        self._first_difference: str | None = None

    def report(self) -> tuple[bool, list[str]]:
        """Whether the outputs match, and what to say."""
        stepwise = self._output_difference(
            lambda inputs: _C.trace_nodes(self._path, inputs, self._compare_node)
        )
        node = self._first_difference
        if node is None and self._has_failed:
            node = f"after {self._last_node}, {stepwise}"
        optimised = self._output_difference(self._model.run)
        if optimised is None:
            summary = f"The outputs match; {self._compared} values of nodes were compared."
            return True, [summary] + [f"Without effect on them, {node}."] * (node is not None)
        if stepwise is None:
            cause = "Only the optimised run differs: node by node, the outputs match."
        else:
            cause = f"First difference: {node}." if node else "No single node differs."
        return False, [cause, f"Result: {optimised}."]

    def _output_difference(self, run: Any) -> str | None:
        inputs = {name: as_tensor(value).clone() for name, value in self._inputs.items()}
        manual_seed(0)
        try:
            outputs = run(list(inputs.values()))
        except Exception as error:
            self._has_failed = True
            return f"the run failed: {error}"
        ours = {f"output {index}": value for index, value in enumerate(outputs)}
        ours |= {f"input {name!r} after the run": value for name, value in inputs.items()}
        for name, expected in self._reference.results.items():
            if problem := difference(ours[name], expected):
                return f"{name} differs: {problem}"
        return None

    def _compare_node(self, name: str, target: str, values: dict[str, Any]) -> None:
        self._last_node = f"node {name!r} ({target})"
        region = name[: name.rfind("/") + 1]
        for key, value in values.items():
            if region + key not in self._reference.values:
                continue
            self._compared += 1
            problem = difference(value, self._reference.values[region + key])
            if problem and self._first_difference is None:
                self._first_difference = f"{self._last_node} differs: {problem}"


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m rushlight.verify", description=__doc__)
    parser.add_argument("model", help="a .pt2 file from torch.export.save")
    parser.add_argument(
        "inputs",
        nargs="*",
        help="FILE.npy in order, NAME=FILE.npy, or a .npz or .safetensors file keyed by input name "
        "(default: the model's example inputs)",
    )
    repeated: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--plugin", metavar="FILE", help="load custom operators", **repeated)
    parser.add_argument(
        "--import",
        dest="modules",
        metavar="MODULE",
        help="import a module that defines custom operators or the model's output classes",
        **repeated,
    )
    options = parser.parse_args(arguments)
    try:
        for module in options.modules:
            importlib.import_module(module)
        for plugin in options.plugin:
            ops.load_library(plugin)
        matches, lines = _Verification(options.model, options.inputs).report()
    except Exception as error:
        print(f"rushlight.verify: {_printable(str(error))}", file=sys.stderr)
        return 1
    print(_printable("\n".join(lines)))
    return 0 if matches else 1


def _printable(text: str) -> str:
    """Names from the model's file stay text in a terminal."""
    return "".join(
        each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text
    )


if __name__ == "__main__":
    sys.exit(main())
