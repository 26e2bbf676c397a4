"""The architectures of the six pretrained benchmark models, for a machine with no network."""

from collections.abc import Callable
from functools import partial

import torch
import transformers
from torch import Tensor, nn

from tools.zoo.conditioning import well_conditioned
from tools.zoo.resnet import Design, ResNet

Inputs = dict[str, Tensor]

TOKENS = 128
# The smallest of the vocabularies has 30,522.
WORDS = 30_000


def images(name: str, batch: int) -> Inputs:
    return {name: torch.randn(batch, 3, 224, 224)}


def passages(batch: int) -> Inputs:
    ids = torch.randint(WORDS, (batch, TOKENS))
    return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}


def from_configuration(model: str, configuration: str, **sizes: object) -> Callable[[], nn.Module]:
    return lambda: getattr(transformers, model)(getattr(transformers, configuration)(**sizes))


PIXELS = partial(images, "pixel_values")
MINILM = {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6}

ARCHITECTURES: dict[str, tuple[Callable[[], nn.Module], Callable[[int], Inputs]]] = {
    "resnet18": (lambda: ResNet(Design()), PIXELS),
    "resnet50": (
        from_configuration("ResNetForImageClassification", "ResNetConfig", num_labels=1000),
        PIXELS,
    ),
    "vit": (from_configuration("ViTForImageClassification", "ViTConfig", num_labels=1000), PIXELS),
    "minilm": (from_configuration("BertModel", "BertConfig", use_cache=False, **MINILM), passages),
    "bert": (from_configuration("BertModel", "BertConfig", use_cache=False), passages),
    "gpt2": (from_configuration("GPT2LMHeadModel", "GPT2Config", use_cache=False), passages),
}


def build(name: str, batch: int = 1) -> tuple[nn.Module, Inputs]:
    """A float32 model on the CPU and its inputs, the same in every process."""
    make_model, make_inputs = ARCHITECTURES[name]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return well_conditioned(make_model(), make_inputs(4)), make_inputs(batch)
