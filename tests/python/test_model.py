"""`load_model` takes and returns the nesting that a model was exported with."""

import collections
import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import rushlight
import torch

from harness import export

Pair = collections.namedtuple("Pair", ["first", "second"])
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="test_model.Pair")


@dataclasses.dataclass
class Scores:
    logits: torch.Tensor
    hidden: list
    loss: None = None


torch.export.register_dataclass(Scores, serialized_type_name="test_model.Scores")

x, y = torch.arange(3.0), torch.arange(3.0) + 10


def values(tensor):
    assert type(tensor) is rushlight.Tensor
    return tensor.numpy().tolist()


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    def forward(a, scale, b, *, extra):
        return a * scale - b + extra["pair"][1] - extra["pair"][0]

    path = tmp_path_factory.mktemp("models") / "mixed.pt2"
    extra = {"pair": [x.clone(), y.clone()], "mode": "fast"}
    return rushlight.load_model(export(forward, path, (x, 2, y), {"extra": extra}))


EXTRA = {"mode": "fast", "pair": (x, y)}


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [
        ((x, 2, y), {"extra": EXTRA}),
        ((x, y), {"extra": EXTRA}),
        ((x.numpy(), rushlight.from_dlpack(y), EXTRA), {}),
        ((x, 2), {"extra": EXTRA, "b": y}),
        ((), {"b": y, "extra": EXTRA, "a": x}),
    ],
)
def test_arguments_bind_by_place_or_name_and_constants_may_be_left_out(mixed, args, kwargs):
    assert values(mixed(*args, **kwargs)) == [0, 1, 2]


@pytest.mark.parametrize(
    ("args", "kwargs", "error", "message"),
    [
        ((x, 3, y), {"extra": EXTRA}, ValueError, "scale was fixed as 2"),
        ((x, y, EXTRA | {"mode": "slow"}), {}, ValueError, r"extra\['mode'\] was fixed as 'fast'"),
        ((x,), {"b": y}, TypeError, r"'extra' is missing: the model takes \(a, scale, b, extra\)"),
        ((x, y, EXTRA), {"c": y}, TypeError, "no argument 'c'"),
        ((x, y), {"a": x, "extra": EXTRA}, TypeError, "'a' is given twice"),
        ((x, 2, y, EXTRA, y), {}, TypeError, "got 5 arguments"),
        ((x, y, {"pair": (x, y)}), {}, TypeError, "extra must have the keys"),
        ((x, y, EXTRA | {"pair": [x]}), {}, TypeError, r"extra\['pair'\] must have 2 items"),
        ((x, y, EXTRA | {"pair": x}), {}, TypeError, "exported as a builtins.list"),
        ((x, "y", EXTRA), {}, TypeError, "b must be a tensor"),
        ((x, y.double(), EXTRA), {}, (RuntimeError, TypeError, ValueError), '"b".*float64'),
    ],
)
def test_wrong_arguments_are_refused_by_name(mixed, args, kwargs, error, message):
    with pytest.raises(error, match=message):
        mixed(*args, **kwargs)


def test_threads_share_a_model(mixed):
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda i: values(mixed(x + i, y, EXTRA)), range(40))
    assert list(results) == [[2 * i, 2 * i + 1, 2 * i + 2] for i in range(40)]


def test_outputs_keep_their_containers(tmp_path):
    def forward(pair, scores):
        a, b = pair.first, scores.logits
        return (a + 1,), {"none": None, 7: [a - b]}, Pair(b, 5), Scores(a * 2, [scores.hidden[0]])

    inputs = Pair(x, x.clone()), Scores(y, [y + 1])
    model = rushlight.load_model(export(forward, tmp_path / "m.pt2", inputs))
    (single,), keyed, pair, scores = model(*inputs)
    assert values(single) == [1, 2, 3]
    assert list(keyed) == ["none", 7] and keyed["none"] is None
    assert type(keyed[7]) is list and values(keyed[7][0]) == [-10] * 3
    assert (values(pair.first), values(pair[1])) == ([10, 11, 12], 5)
    assert scores.logits is scores["logits"] is scores[0]
    assert (values(scores.logits), values(scores.hidden[0])) == ([0, 2, 4], [11, 12, 13])


def test_a_dynamic_number_is_an_input(tmp_path):
    shapes = {"a": None, "n": torch.export.Dim.DYNAMIC}
    archive = export(lambda a, n: a + n, tmp_path / "m.pt2", (x, 4), dynamic_shapes=shapes)
    model = rushlight.load_model(archive, threads=1)
    assert values(model(x, 7)) == values(model(x, numpy.int32(7))) == [7, 8, 9]


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(OSError, match=r"absent\.pt2"):
        rushlight.load_model(tmp_path / "absent.pt2")
