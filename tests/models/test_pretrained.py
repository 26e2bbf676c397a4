"""Pretrained models give PyTorch's results on real photographs and text."""

import pytest

import harness
from tools.zoo.pretrained import IMAGE_MODELS, OTHER_MODELS, TEXT_MODELS

pytestmark = pytest.mark.full

IMAGENET_CATS = range(281, 286)


@pytest.mark.parametrize("model", IMAGE_MODELS, ids=lambda model: model.name)
def test_image_models_match_on_photographs(model):
    module = model.load()
    for photograph in ("chelsea.png", "coffee.png", "rocket.jpg"):
        harness.assert_runs_like(module, model.archive(), model.inputs(photograph))
    logits = harness.run(model.archive(), model.inputs("chelsea.png"))["output_0"]
    assert logits.argmax().item() in IMAGENET_CATS


@pytest.mark.parametrize("model", OTHER_MODELS, ids=lambda model: model.name)
def test_the_other_models_of_the_benchmark_match(model):
    harness.assert_runs_like(model.load(), model.archive(), model.benchmark_inputs())


@pytest.mark.parametrize("model", TEXT_MODELS, ids=lambda model: model.name)
def test_text_models_match_at_several_shapes_with_padding(model):
    module = model.load()
    for lengths in ([128], [3], [37, 5, 21], [512]):
        harness.assert_runs_like(module, model.archive(), model.inputs(lengths))
    harness.assert_runs_like(module, model.archive(), model.inputs([9, 50], padding_side="left"))
