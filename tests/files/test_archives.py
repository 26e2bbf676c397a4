"""What torch.export.save writes is read, however it was called and however it was zipped."""

import collections
import copy
import dataclasses
import functools
import io
import json
import subprocess
import zipfile
from random import Random

import numpy as np
import pytest
import torch
from archives import GRAPH, WEIGHTS, edited, pack, unpack
from torch.export import Dim

import harness
from harness import assert_runs_like, export, refusal, rushlight
from tools.zoo.matching import assert_outputs_match

ANY_LENGTH = {0: Dim.AUTO}


def inspect(archive):
    return json.loads(rushlight("inspect", archive, "--json").stdout)


def assert_examples_run(affine, archive):
    module, inputs, _ = affine
    with torch.no_grad():
        assert_outputs_match(harness.run(archive), module(**inputs))


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("root", ["", "./", "a/", "outer/größe 1/", "windows\\"])
def test_an_archive_that_was_zipped_again_runs(affine, tmp_path, root, compression):
    entries = dict(reversed(unpack(affine[2]).items()))
    entries |= {"data/": "", ".DS_Store": "?", "models/._model.json": "?"}
    path = pack(tmp_path / "model.zip", entries, root, compression)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("__MACOSX/a/._archive_format", "?")
        archive.comment = b"PK\x05\x06 in a comment, which is long enough to pass for a record"
    assert_examples_run(affine, path)


def test_big_endian_weights_are_swapped(affine, tmp_path):
    entries = unpack(affine[2]) | {"byteorder": "big"}
    for name in ("data/weights/weight_0", "data/weights/weight_1"):
        entries[name] = np.frombuffer(entries[name], "<f4").byteswap().tobytes()
    assert_examples_run(affine, pack(tmp_path / "model.pt2", entries))


def saved(value):
    torch.save(value, buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("layout", ["2.7", "2.8"])
def test_older_layouts_with_pickled_weights_run(affine, tmp_path, layout):
    entries = unpack(affine[2])
    program = json.loads(entries[GRAPH])
    del program["guards_code"]
    for node in program["graph_module"]["graph"]["nodes"]:
        del node["name"]
        for argument in node["inputs"]:
            del argument["kind"]
    weights, examples = saved(affine[0].state_dict()), entries["data/sample_inputs/model.pt"]
    flat = {
        "serialized_exported_program.json": json.dumps(program),
        "serialized_state_dict.pt": weights,
        "serialized_constants.pt": saved({}),
        "serialized_example_inputs.pt": examples,
    }
    nested = {
        "archive_format": "pt2",
        GRAPH: json.dumps(program),
        "data/weights/model.pt": weights,
        "data/sample_inputs/model.pt": examples,
    }
    assert_examples_run(affine, pack(tmp_path / "old.pt2", flat if layout == "2.7" else nested))


@pytest.mark.parametrize("examples", [b"", b"not a zip"])
def test_unreadable_examples_do_not_fail_the_load(affine, tmp_path, examples):
    module, inputs, archive = affine
    path = pack(tmp_path / "a.pt2", unpack(archive) | {"data/sample_inputs/model.pt": examples})
    assert_runs_like(module, path, inputs)
    assert "example inputs" in refusal(path)


class Tensors(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = torch.nn.Linear(4, 4, bias=False)
        self.tied = torch.nn.Linear(4, 4, bias=False)
        self.tied.weight = self.first.weight
        self.unused = torch.nn.Parameter(torch.ones(7))
        self.register_buffer("transient", torch.randn(4), persistent=False)
        self.register_buffer("mask", torch.tensor([True, False, False, True]))
        self.sliced = torch.randn(4, 9).t()[1::2]
        self.expanded = torch.randn(4).expand(4, 4)
        self.scalar = torch.tensor(2.0)
        self.empty = torch.zeros(0, 4)

    def forward(self, x):
        y = self.tied(self.first(x)) * self.transient + self.sliced * self.expanded * self.scalar
        y = y + torch.arange(4, device=x.device)
        return torch.cat([y, self.empty]).masked_fill(self.mask, float("-inf"))


def test_tied_transient_and_strided_tensors_are_read(tmp_path):
    torch.manual_seed(0)
    model, x = Tensors(), torch.randn(4, 4)
    path = export(model, tmp_path / "model.pt2", (x,))
    assert_runs_like(model, path, {"x": x})
    assert inspect(path)["parameter_elements"] == 16 + 7

    entries = unpack(path)
    for old, new in [(b'"-Infinity"', b"-Infinity"), (b'"type": "cpu"', b'"type": "cuda"')]:
        assert old in entries[GRAPH]
        variant = pack(tmp_path / "b.pt2", entries | {GRAPH: entries[GRAPH].replace(old, new)})
        assert_runs_like(model, variant, {"x": x})


@pytest.mark.parametrize("strict", [False, True])
def test_keywords_and_their_guards_bind_by_name_in_any_order(tmp_path, strict):
    class Model(torch.nn.Module):
        def forward(self, a, b):
            return a.sum() - b if b.shape[0] % 3 == 0 else a

    kwargs = {"b": torch.ones(6), "a": torch.ones(4)}
    shapes = {"a": ANY_LENGTH, "b": ANY_LENGTH}
    program = torch.export.export(Model(), (), kwargs, dynamic_shapes=shapes, strict=strict)
    torch.export.save(program, path := tmp_path / "model.pt2")
    assert_runs_like(Model(), path, {"a": torch.randn(5), "b": torch.randn(9)})
    assert "b.size(0) % 3 == 0" in refusal(path, {"a": torch.randn(9), "b": torch.randn(5)})


Pair = collections.namedtuple("Pair", "left right")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="tests.Pair")


@dataclasses.dataclass
class Record:
    p: torch.Tensor
    q: torch.Tensor


torch.export.register_dataclass(Record, serialized_type_name="tests.Record")


def test_nested_inputs_and_outputs_keep_their_names_and_guards(tmp_path):
    def forward(d, flag, n, *rest, R, **more):
        guarded = [d["u"][1], rest[0].right, R.q, more["z"]]
        assert flag
        assert all(t.shape[0] % 2 == 0 for t in guarded)
        assert n % 2 == 1
        return {"pair": Pair(R.p, more["z"] * n), "list": [None, 3, R.q.shape[0] * n]}

    ones = torch.ones
    args = ({"u": [ones(3), ones(4)]}, True, 5, Pair(ones(5), ones(6)))
    kwargs = {"R": Record(ones(7), ones(8)), "z": ones(10)}
    shapes = {
        "d": {"u": [None, ANY_LENGTH]},
        "flag": None,
        "n": Dim.DYNAMIC,
        "rest": (Pair(None, ANY_LENGTH),),
        "R": [None, ANY_LENGTH],
        "z": ANY_LENGTH,
    }
    path = export(forward, tmp_path / "model.pt2", args, kwargs, shapes)

    report = inspect(path)
    inputs = ["d_u_0", "d_u_1", "n", "rest_0_left", "rest_0_right", "r_p", "r_q", "z"]
    assert [i["name"] for i in report["inputs"]] == inputs
    outputs = ["pair.left", "pair.right", "list.0", "list.1", "list.2"]
    assert [o["name"] for o in report["outputs"]] == outputs
    even = {f"{name}.size(0) % 2 == 0" for name in ("d_u_1", "rest_0_right", "r_q", "z")}
    assert set(report["guards"]) == even | {"n % 2 == 1"}
    assert_outputs_match(harness.run(path), forward(*args, **kwargs))


def test_sizes_are_computed_as_python_does(tmp_path):
    def forward(x):
        n = x.shape[0]
        sizes = [(3 - n) // 2 + n, (-n) % 5, torch.sym_max(n, 7), torch.sym_int(n * 1.5), n**2]
        return x / n**0.5, [x.new_ones(size) for size in sizes], n / 4

    path = export(forward, tmp_path / "model.pt2", (torch.ones(8),), None, (ANY_LENGTH,))
    for length in (6, 7, 13):
        assert_runs_like(forward, path, {"x": torch.randn(length)})


def test_regions_that_change_nothing_are_inlined(tmp_path):
    def forward(x):
        with torch.no_grad():
            y = x + 1
            with torch.autocast("cpu", enabled=False):
                z = y * x
        return y - z

    path = export(forward, tmp_path / "model.pt2", (torch.ones(3),))
    assert b"wrap_with_set_grad_enabled" in unpack(path)[GRAPH]
    assert b"wrap_with_autocast" in unpack(path)[GRAPH]
    assert_runs_like(forward, path, {"x": torch.randn(3)})


def test_a_functional_graph_returns_only_the_users_outputs(tmp_path):
    class Counter(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("count", torch.ones(3))

        def forward(self, x):
            return self.count.add_(x.mul_(2)) * 3

    program = torch.export.export(Counter(), (torch.ones(3),)).run_decompositions({})
    torch.export.save(program, path := tmp_path / "model.pt2")
    assert b"buffer_mutation" in unpack(path)[GRAPH]
    assert_runs_like(Counter(), path, {"x": torch.randn(3)})


def test_a_guard_that_cannot_be_checked_is_not_dropped(affine, tmp_path):
    for guard in ("L['x'].is_sparse()", "L['other'].size()[0] == 1", "L['x'].size()[2] == 1"):
        path = edited(
            affine[2], tmp_path / "a.pt2", GRAPH, lambda p, g=guard: p["guards_code"].append(g)
        )
        assert guard in refusal(path)


def graph(program):
    return program["graph_module"]["graph"]


def first_node(program):
    return graph(program)["nodes"][0]


def weight(config):
    return config["config"]["linear.weight"]


def set_weight(**fields):
    return WEIGHTS, lambda config: weight(config)["tensor_meta"].update(fields)


def integers(*values):
    return [{"as_int": value} for value in values]


INCONSISTENT = {
    "needs 52 bytes": set_weight(storage_offset={"as_int": 1}),
    "must not be negative": set_weight(strides=integers(-4, 1)),
    "overflow": set_weight(strides=integers(2**62, 2**62)),
    "differ in length": set_weight(strides=integers(1)),
    "expects float32 [3, 4]": set_weight(sizes=integers(2, 4)),
    "needs 96 bytes": set_weight(dtype=10),
    "weight_9": (WEIGHTS, lambda config: weight(config).update(path_name="weight_9")),
    "subclass": (WEIGHTS, lambda config: weight(config).update(use_pickle=True)),
    "linear.bias": (WEIGHTS, lambda config: config["config"].pop("linear.bias")),
    "before it is defined": (GRAPH, lambda p: graph(p)["nodes"].reverse()),
    "defined twice": (GRAPH, lambda p: graph(p)["nodes"].append(first_node(p))),
    "no record": (GRAPH, lambda p: graph(p)["tensor_values"].pop("x")),
    "is missing": (GRAPH, lambda p: first_node(p)["inputs"].pop(0)),
    "of type Tensor": (GRAPH, lambda p: first_node(p)["inputs"][0].update(arg={"as_ints": [1]})),
    "is not known": (GRAPH, lambda p: first_node(p)["inputs"][0].update(name="other")),
    "0 are recorded": (GRAPH, lambda p: first_node(p)["outputs"].clear()),
    "but it describes": (GRAPH, lambda p: graph(p)["inputs"].pop()),
    "should be a list": (GRAPH, lambda p: graph(p).update(nodes=3)),
    "schema version 9": (GRAPH, lambda p: p["schema_version"].update(major=9)),
    "rush._packed": (GRAPH, lambda p: first_node(p).update(target="torch.ops.rush._packed_linear")),
}


@pytest.mark.parametrize("cause", INCONSISTENT)
def test_an_inconsistent_archive_is_refused_with_its_cause(affine, tmp_path, cause):
    path = edited(affine[2], tmp_path / "a.pt2", *INCONSISTENT[cause])
    assert cause in refusal(path).replace(str(path), "")


def places_in(node):
    """Each list or dict in a JSON document, with each of its indices or keys."""
    for key in node if isinstance(node, dict) else range(len(node)):
        if key != "metadata":
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places_in(node[key])


def damage(program, random):
    """Makes one change that leaves the JSON well-formed, and so reaches the passes and kernels."""
    places = list(places_in(program["graph_module"]["graph"]))
    container, key = random.choice(places)
    value = container[key]
    if random.random() < 0.15:
        del container[key]
    elif type(value) is int:
        container[key] = random.choice([-(2**63), -5, -1, 0, 1, 2, value + 1, 2**40, 2**63 - 1])
    else:
        alike = [c[k] for c, k in places if k == key and type(c[k]) is type(value)]
        container[key] = copy.deepcopy(random.choice(alike))


class Mixed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution = torch.nn.Conv2d(2, 4, 3, padding=1)
        self.norm = torch.nn.BatchNorm2d(4)
        self.linear = torch.nn.Linear(4, 4)

    def forward(self, x):
        y = self.norm(self.convolution(x)).relu_()
        y = torch.nn.functional.max_pool2d(y, 2).view(x.shape[0], 4, 4).transpose(1, 2)
        y = y + self.linear(y)
        return torch.cat(y.split(2, 1), 2).softmax(-1)


def test_a_damaged_graph_runs_or_is_refused_but_never_crashes(tmp_path, pytestconfig):
    torch.manual_seed(0)
    archive = export(
        Mixed().eval(), tmp_path / "a.pt2", (torch.randn(3, 2, 4, 4),), None, (ANY_LENGTH,)
    )
    statuses = collections.defaultdict(list)
    for seed in range(4000 if pytestconfig.getoption("--full") else 300):
        path = edited(
            archive, tmp_path / "b.pt2", GRAPH, functools.partial(damage, random=Random(seed))
        )
        process = subprocess.run([harness.CLI, "run", path], capture_output=True, timeout=60)
        statuses[process.returncode].append(seed)
    assert statuses.pop(0) and statuses.pop(1)
    assert statuses == {}, "these seeds gave other exit statuses"


def test_a_changed_bit_in_a_weight_is_refused(affine, tmp_path):
    data = bytearray(affine[2].read_bytes())
    data[data.index(unpack(affine[2])["data/weights/weight_0"])] ^= 1
    damaged = tmp_path / "damaged.pt2"
    damaged.write_bytes(data)
    assert "checksum" in rushlight("run", damaged, status=1).stderr
