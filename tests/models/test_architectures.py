"""Small random-weight versions of real architectures give PyTorch's results."""

import functools

import pytest
import torch

import architectures
import harness
from tools.zoo.matching import flat_outputs

# Lengths of the rows: the example's, the smallest, odd ones, and more than an attention tile.
TEXT_SHAPES = [[19, 11], [1], [2], [1, 1, 1], [33, 5, 1, 32, 17], [architectures.MAX_LENGTH]]


def make_inputs(name):
    if name in architectures.TEXT_MODELS:
        return architectures.tokens(TEXT_SHAPES[0])
    return architectures.images(2, architectures.IMAGE_MODELS[name][1])


def make_model(name):
    torch.manual_seed(0)
    is_text = name in architectures.TEXT_MODELS
    return architectures.text_model(name) if is_text else architectures.image_model(name)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Gives a name's model and archive. Each is exported once, with a dynamic batch."""
    folder = tmp_path_factory.mktemp("architectures")

    @functools.cache
    def export(name):
        model, inputs = make_model(name), make_inputs(name)
        with torch.no_grad():
            for output in flat_outputs(model(**inputs)).values():
                assert 0.1 < output.abs().max() < 100, "any runtime would match a vanishing output"
        sizes = {"pixel_values": {0: torch.export.Dim("batch", max=64)}}
        if name in architectures.TEXT_MODELS:
            sizes = architectures.text_dimensions()
        return model, harness.export(model, folder / f"{name}.pt2", (), inputs, sizes)

    return export


@pytest.mark.parametrize("name", architectures.IMAGE_MODELS)
def test_image_models_match_at_several_batch_sizes(exported, name):
    for batch in (1, 2, 5):
        inputs = architectures.images(batch, architectures.IMAGE_MODELS[name][1])
        harness.assert_runs_like(*exported(name), inputs)


@pytest.mark.parametrize("name", architectures.TEXT_MODELS)
@pytest.mark.parametrize("padding_side", ["right", "left"])
def test_text_models_match_at_several_shapes_with_padding(exported, name, padding_side):
    for lengths in TEXT_SHAPES:
        harness.assert_runs_like(*exported(name), architectures.tokens(lengths, padding_side))


@pytest.mark.parametrize("name", ["resnet18", "resnet50", "mobilenet_v2", "vit", "bert", "gpt2"])
@pytest.mark.parametrize("capability", ["default", "avx2", "avx512"])
def test_models_match_at_each_capability_and_thread_count(exported, name, capability):
    for threads in (1, 2, 3):
        harness.assert_runs_like(
            *exported(name),
            make_inputs(name),
            options=["--threads", threads],
            env={"RUSH_CPU_CAPABILITY": capability},
        )


def test_a_convolutional_model_matches_at_any_image_size(tmp_path):
    model = make_model("resnext")
    automatic = torch.export.Dim.AUTO
    sizes = {"pixel_values": {2: automatic, 3: automatic}}
    archive = harness.export(model, tmp_path / "m.pt2", (), make_inputs("resnext"), sizes)
    for size in [(61, 80), (40, 41), (129, 64)]:
        harness.assert_runs_like(model, archive, architectures.images(2, size))


@pytest.mark.parametrize("name", ["resnet18", "vit", "bert", "gpt2"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_half_models_are_within_twice_pytorchs_own_error(tmp_path, name, dtype):
    def converted(inputs, dtype):
        return {key: x.to(dtype) if x.is_floating_point() else x for key, x in inputs.items()}

    model, inputs = make_model(name).to(dtype), converted(make_inputs(name), dtype)
    ours = harness.run(harness.export(model, tmp_path / "m.pt2", (), inputs))
    with torch.no_grad():
        theirs = flat_outputs(model(**inputs))
        exact = flat_outputs(model.float()(**converted(inputs, torch.float32)))
    assert ours.keys() == exact.keys()
    for key, reference in exact.items():
        assert ours[key].dtype == dtype
        assert (ours[key] - reference).abs().max() <= 2 * (theirs[key] - reference).abs().max()


def test_a_float64_model_keeps_its_precision(tmp_path):
    model = make_model("vit").double()
    inputs = {"pixel_values": make_inputs("vit")["pixel_values"].double()}
    ours = harness.run(harness.export(model, tmp_path / "m.pt2", (), inputs))
    torch.testing.assert_close(ours["output_0"], model(**inputs).logits, rtol=0, atol=1e-10)


# PyTorch fails to decompose GPT-2 with fused attention.
@pytest.mark.parametrize("name", ["resnet18", "vit", "bert", "gpt2_eager"])
def test_models_match_after_pytorchs_decompositions(tmp_path, name):
    model, inputs = make_model(name), make_inputs(name)
    program = torch.export.export(model, (), inputs).run_decompositions()
    torch.export.save(program, tmp_path / "m.pt2")
    harness.assert_runs_like(model, tmp_path / "m.pt2", inputs)


@pytest.mark.parametrize("token", [architectures.VOCABULARY, -1, 2**40])
@pytest.mark.parametrize("name", ["bert", "gpt2"])
def test_a_token_outside_the_vocabulary_is_an_error(exported, name, token):
    inputs = make_inputs(name)
    inputs["input_ids"][1, 3] = token
    message = harness.refusal(exported(name)[1], inputs)
    assert str(token) in message and "embedding" in message


def test_a_text_longer_than_the_export_allows_is_refused(exported):
    message = harness.refusal(exported("bert")[1], architectures.tokens([151]))
    assert "input_ids" in message and "151" in message and "150" in message
