"""Cases that other runtimes have got wrong, each through a whole archive."""

import json
import zipfile

import pytest
import torch
from torch import nn
from torch._subclasses.fake_tensor import FakeTensorMode

import harness
from tools.zoo.matching import assert_outputs_match

attention = nn.functional.scaled_dot_product_attention


def edit_graph(archive, old, new):
    """Returns a copy of the archive with a replacement made in the graph's JSON."""
    edited = archive.with_stem("edited")
    with zipfile.ZipFile(archive) as source, zipfile.ZipFile(edited, "w") as target:
        for name in source.namelist():
            data = source.read(name)
            if name.endswith("models/model.json"):
                text = json.dumps(json.loads(data))
                assert old in text
                data = text.replace(old, new)
            target.writestr(name, data)
    return edited


def test_one_parameter_under_two_names(check):
    model = nn.Sequential(nn.Embedding(11, 6), nn.Linear(6, 11, bias=False))
    model[1].weight = model[0].weight
    check(model, input=torch.tensor([[1, 10, 4]]))


@pytest.mark.parametrize(
    "view",
    [
        lambda base: base[:6, :4].t(),
        lambda base: base[2:6, 1::2],
        lambda base: base[3, 4:10].expand(4, 6),
    ],
    ids=["transposed", "sliced", "expanded"],
)
@pytest.mark.parametrize("holder", [lambda x: x, nn.Buffer], ids=["constant", "buffer"])
def test_a_stored_view_keeps_its_strides_and_offset(check, view, holder):
    class Viewer(nn.Module):
        def __init__(self):
            super().__init__()
            self.table = holder(view(torch.randn(8, 12)))

        def forward(self, x):
            return x + self.table, nn.functional.linear(x, self.table)

    check(Viewer(), x=torch.randn(4, 6))


def test_a_buffer_that_is_not_persistent(check):
    class Shifted(nn.Module):
        def __init__(self):
            super().__init__()
            self.shift = nn.Buffer(torch.randn(3), persistent=False)

        def forward(self, x):
            return x + self.shift

    check(Shifted(), x=torch.randn(3))


def test_negative_infinity_as_a_string_or_bare(export):
    def model(x):
        return x.masked_fill(x > 0, float("-inf"))

    inputs = {"x": torch.randn(9)}
    archive = export(model, **inputs)
    harness.assert_runs_like(model, archive, inputs)
    harness.assert_runs_like(model, edit_graph(archive, '"-Infinity"', "-Infinity"), inputs)


def test_a_model_exported_on_another_device(export):
    def model(x):
        return x + torch.arange(4, device=x.device) + x.to(x.device, torch.float64)

    inputs = {"x": torch.randn(4)}
    cpu, gpu = '{"type": "cpu", "index": null}', '{"type": "cuda", "index": 0}'
    harness.assert_runs_like(model, edit_graph(export(model, **inputs), cpu, gpu), inputs)


def test_a_model_exported_from_fake_tensors_is_refused(tmp_path):
    with FakeTensorMode():
        model, x = nn.Linear(4, 3), torch.zeros(2, 4)
    archive = harness.export(model, tmp_path / "m.pt2", (x,))
    assert "weight" in harness.refusal(archive, {"input": torch.zeros(2, 4)})


def test_attention_rows_that_are_wholly_masked(export):
    def model(q, k, v, mask):
        lowest = torch.zeros(mask.shape).masked_fill(~mask, torch.finfo(torch.float32).min)
        return attention(q, k, v, mask), attention(q, k, v, lowest)

    q, k, v = torch.randn(3, 1, 2, 5, 8)
    mask = torch.ones(5, 5, dtype=torch.bool).index_fill(0, torch.tensor(2), False)
    outputs = harness.run(export(model, q=q, k=k, v=v, mask=mask))
    assert_outputs_match(outputs, model(q, k, v, mask))
    assert outputs["output_0"][:, :, 2].eq(0).all()
    torch.testing.assert_close(outputs["output_1"][:, :, 2], v.mean(2))


def test_a_nan_in_a_query_spoils_its_row_only(export):
    q, k, v = torch.randn(3, 1, 2, 5, 8)
    q[0, 1, 3, 0] = torch.nan
    outputs = harness.run(export(lambda q, k, v: attention(q, k, v), q=q, k=k, v=v))
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
        assert_outputs_match(outputs, attention(q, k, v))
    assert outputs["output_0"].isnan().sum() == 8


def test_one_input_channel_with_a_channels_last_weight(check):
    check(nn.Conv2d(1, 5, 3).to(memory_format=torch.channels_last), input=torch.randn(2, 1, 9, 8))


def test_integer_division_by_zero_is_an_error(export):
    def model(a, b):
        return torch.div(a, b, rounding_mode="floor")

    a = torch.tensor([7, torch.iinfo(torch.int64).min])
    archive = export(model, a=a, b=torch.tensor([2, -1]))
    assert harness.run(archive)["output_0"].tolist() == [3, a[1]]
    assert "zero" in harness.refusal(archive, {"a": a, "b": torch.tensor([1, 0])}).lower()
