"""Archives with any number of nodes. They are written directly, as an export would take minutes."""

import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten
Json = dict[str, Any]

FEATURES = 8
DTYPE_CODES = {torch.int64: 5, torch.float32: 7}
STRIDED = 7
LEAF: Json = {"type": None, "context": None, "children_spec": []}


def tensor_record(tensor: Tensor) -> Json:
    return {
        "dtype": DTYPE_CODES[tensor.dtype],
        "sizes": [{"as_int": size} for size in tensor.shape],
        "strides": [{"as_int": stride} for stride in tensor.stride()],
        "storage_offset": {"as_int": tensor.storage_offset()},
        "layout": STRIDED,
    }


def container(kind: str, *children: object) -> Json:
    return {"type": f"builtins.{kind}", "context": "[]", "children_spec": children}


class Recorder:
    """Calls operators in PyTorch, and notes them as torch.export.save would."""

    def __init__(self) -> None:
        self.generator = torch.Generator().manual_seed(0)
        self.nodes: list[Json] = []
        self.records: Json = {}
        self.weights: dict[str, Tensor] = {}
        # It holds each tensor, so that no other takes its id.
        self.names: dict[int, tuple[str, Tensor]] = {}
        self.input = torch.randn(2, FEATURES, generator=self.generator)
        self.input_name = self.define(self.input)

    def define(self, tensor: Tensor) -> str:
        name = f"v{len(self.records)}"
        self.names[id(tensor)] = name, tensor
        self.records[name] = tensor_record(tensor)
        return name

    def weight(self, *sizes: int) -> Tensor:
        tensor = torch.randn(sizes, generator=self.generator) / FEATURES
        self.weights[self.define(tensor)] = tensor.clone()
        return tensor

    def argument(self, value: object) -> Json:
        if isinstance(value, Tensor):
            return {"as_tensor": {"name": self.names[id(value)][0]}}
        if isinstance(value, list) and isinstance(value[0], Tensor):
            return {"as_tensors": [self.argument(item)["as_tensor"] for item in value]}
        return {"as_ints" if isinstance(value, list) else f"as_{type(value).__name__}": value}

    def __call__(self, operator: Any, *arguments: object) -> Tensor:
        inputs = [
            {"name": formal.name, "arg": self.argument(value)}
            for formal, value in zip(operator._schema.arguments, arguments, strict=False)
        ]
        result: Tensor = operator(*arguments)
        name = self.define(result)
        outputs = [self.argument(result)]
        self.nodes.append(
            {"target": f"torch.ops.{operator}", "inputs": inputs, "outputs": outputs, "name": name}
        )
        return result

    def program(self, output: Tensor) -> Json:
        inputs = [{"as_tensor": {"name": name}} for name in (*self.weights, self.input_name)]
        buffers = [{"buffer": {"buffer_name": name}} for name in self.weights]
        arguments = container("tuple", container("tuple", LEAF), container("dict"))
        call = {"in_spec": json.dumps([1, arguments]), "out_spec": json.dumps([1, LEAF])}
        module = {
            "graph": {
                "inputs": inputs,
                "outputs": [self.argument(output)],
                "nodes": self.nodes,
                "tensor_values": self.records,
            },
            "signature": {
                "input_specs": [*buffers, {"user_input": {}}],
                "output_specs": [{"user_output": {}}],
            },
            "module_call_graph": [{"signature": call}],
        }
        return {"graph_module": module, "range_constraints": {}, "schema_version": {"major": 8}}

    def save(self, output: Tensor, path: Path) -> None:
        config = {
            name: {"path_name": name, "use_pickle": False, "tensor_meta": self.records[name]}
            for name in self.weights
        }
        examples = io.BytesIO()
        torch.save(((self.input,), {}), examples)
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("archive_format", "pt2")
            archive.writestr("models/model.json", json.dumps(self.program(output)))
            archive.writestr("data/sample_inputs/model.pt", examples.getvalue())
            archive.writestr(
                "data/weights/model_weights_config.json", json.dumps({"config": config})
            )
            for name, tensor in self.weights.items():
                archive.writestr(f"data/weights/{name}", tensor.numpy().tobytes())


def chain(call: Recorder, nodes: int) -> Tensor:
    x = call.input
    while len(call.nodes) < nodes:
        x = call(
            aten.add.Tensor, call(aten.mul.Tensor, call(aten.tanh.default, x), 0.5), call.input
        )
    return x


def linear(call: Recorder, x: Tensor) -> Tensor:
    return call(aten.linear.default, x, call.weight(FEATURES, FEATURES), call.weight(FEATURES))


def many_weights(call: Recorder, nodes: int) -> Tensor:
    x = call.input
    while len(call.nodes) < nodes:
        x = call(aten.relu.default, linear(call, x))
    return x


def wide_fan(call: Recorder, nodes: int) -> Tensor:
    branches = [call(aten.tanh.default, linear(call, call.input)) for _ in range(nodes // 2)]
    return call(aten.cat.default, branches, 1)


def many_live_values(call: Recorder, nodes: int) -> Tensor:
    values = [call.input]
    while len(call.nodes) < nodes // 2:
        values.append(call(aten.softmax.int, values[-1], len(values) % 2))
    total = call.input
    for value in reversed(values):
        total = call(aten.add.Tensor, total, value)
    return total


def writes_and_views(call: Recorder, nodes: int) -> Tensor:
    x = call(aten.clone.default, call.input)
    while len(call.nodes) < nodes:
        x = call(aten.t.default, x)
        row = call(aten.select.int, x, 0, len(call.nodes) % len(x))
        call(aten.add_.Tensor, call(aten.mul_.Tensor, row, 0.5), 1)
    return x


def many_buffers(call: Recorder, nodes: int) -> Tensor:
    x = call.input
    while len(call.nodes) < nodes:
        x = call(aten.tanh.default, call(aten.add_.Tensor, call.weight(2, FEATURES), x))
    return x


def constants(call: Recorder, nodes: int) -> Tensor:
    folded = call.weight(FEATURES)
    while len(call.nodes) < nodes:
        folded = call(aten.add.Tensor, call(aten.tanh.default, folded), call.weight(FEATURES))
    return call(aten.mul.Tensor, call.input, folded)


def many_segments(call: Recorder, nodes: int) -> Tensor:
    """Only tracing shows that a size comes from data, as no symbol says so."""
    x = call.input
    while len(call.nodes) < nodes:
        for _ in range(4):
            x = call(aten.sigmoid.default, call(aten.add.Tensor, x, call.input))
        places = call(aten.sum.default, call(aten.nonzero.default, x))
        x = call(aten.div.Tensor, x, places)
    return x


FORMS: dict[str, Callable[[Recorder, int], Tensor]] = {
    form.__name__.replace("_", " "): form
    for form in (
        *(chain, many_weights, wide_fan, many_live_values),
        *(writes_and_views, many_buffers, constants, many_segments),
    )
}


def write_large_graph(form: str, nodes: int, path: Path) -> Tensor:
    """With about that many nodes. Returns PyTorch's output for the example input."""
    recorder = Recorder()
    output = FORMS[form](recorder, nodes)
    recorder.save(output, path)
    return output
