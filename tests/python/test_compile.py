"""`torch.compile(backend="rushlight")`."""

import pytest
import rushlight
import torch
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def exports(monkeypatch):
    """Counts the exports, which also shows that PyTorch did not run the graph itself."""
    torch.compiler.reset()
    made = []
    export = torch.export.export
    monkeypatch.setattr(torch.export, "export", lambda *a, **k: made.append(1) or export(*a, **k))
    yield made
    assert made


def compiled(function, **settings):
    return torch.compile(function, backend="rushlight", **settings)


def small_network():
    layers = torch.nn.Conv2d(2, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.ReLU(), torch.nn.Flatten()
    return torch.nn.Sequential(*layers).eval()


@torch.no_grad()
def test_parameters_may_change_between_calls(exports):
    module, x = small_network(), torch.randn(2, 2, 5, 5)
    fast = compiled(module)
    assert_close(fast(x), module(x))
    module[0].weight.data.mul_(2)
    module[1].running_mean += 1
    assert_close(fast(x), module(x))
    assert len(exports) == 1


@pytest.mark.full
@torch.no_grad()
def test_frozen_parameters_are_exported_again_when_they_change(exports):
    module, x = small_network(), torch.randn(2, 2, 5, 5)
    fast = compiled(module, options={"freezing": True})
    for _ in range(2):
        assert_close(fast(x), module(x))
    module.load_state_dict(small_network().state_dict())
    assert_close(fast(x), module(x))
    assert len(exports) == 2


def test_one_export_serves_dynamic_sizes_and_ints(exports):
    def function(x, shift):
        return x.reshape(x.shape[0] * 2, -1).softmax(0) + shift, x.shape[0] + shift

    fast = compiled(function, dynamic=True)
    for rows, shift in (3, 5), (7, 9), (20, 2):
        x = torch.randn(rows, 4)
        assert_close(fast(x, shift), function(x, shift))
    assert len(exports) == 1


def test_writes_and_views_carry_across_a_graph_break():
    def function(x, total):
        total += x
        row, doubled = total[0], x * 2
        part = doubled[1]
        torch._dynamo.graph_break()
        row.mul_(3)
        part.neg_()
        return doubled if doubled.sum() > 0 else -doubled

    x, ours, theirs = torch.randn(2, 3), torch.ones(2, 3), torch.ones(2, 3)
    assert_close((compiled(function)(x, ours), ours), (function(x, theirs), theirs))
    assert ours._version > 0


@pytest.mark.full
def test_autocast_counts_inside_the_function_and_around_it():
    def function(x):
        with torch.autocast("cpu"):
            square = x @ x
            torch._dynamo.graph_break()
            return square, (x @ square).float()

    x = torch.randint(4, (3, 3)).float()
    assert_close(compiled(function)(x), function(x))
    with torch.autocast("cpu", torch.float16):
        assert_close(compiled(lambda x: x @ x)(x), x @ x)


def test_only_the_backward_pass_is_refused():
    module, x = torch.nn.Linear(3, 2), torch.randn(4, 3)
    result = compiled(module)(x)
    assert_close(result, module(x))
    with pytest.raises(NotImplementedError, match="for inference"):
        result.sum().backward()


@pytest.mark.full
def test_an_operator_that_rushlight_lacks_is_an_error_until_it_is_defined():
    @torch.library.custom_op("compiled::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    twice.register_fake(torch.empty_like)
    fast = compiled(lambda x: twice(x) + 1)
    with pytest.raises(NotImplementedError, match=r"compiled\.twice"):
        fast(torch.ones(2))
    with rushlight.library.Library("compiled", "DEF") as lib:
        lib.impl(lib.define("twice(Tensor x) -> Tensor"), lambda x: x * 2)
        assert fast(torch.ones(2)).tolist() == [3, 3]


@pytest.mark.full
@torch.inference_mode()
def test_a_transformer_runs_in_inference_mode_as_sizes_and_floats_change():
    module = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
    fast = compiled(lambda x, scale: module(x) * scale)
    for batch, length, scale in (2, 5, 0.5), (3, 7, 1.5), (1, 9, 2.5), (4, 3, 0.25):
        x = torch.randn(batch, length, 16)
        assert_close(fast(x, scale), module(x) * scale, rtol=1e-4, atol=1e-4)
