"""Photographs and passages on which errors are measured, and others that calibrate the peer."""

from pathlib import Path
from typing import Any

import torch
import transformers

from tools.zoo.pretrained import ImageModel, Inputs, Pretrained

CALIBRATION = ("ihc.png", "motorcycle_left.png", "color.png", "hubble_deep_field.jpg", "retina.jpg")
PHOTOGRAPHS = ("chelsea.png", "coffee.png", "astronaut.png", "rocket.jpg", "motorcycle_right.png")
TEXT = Path("/usr/share/common-licenses/GPL-3")
PASSAGES = 3


def calibration_inputs(model: ImageModel) -> list[Inputs]:
    return [model.inputs(name) for name in CALIBRATION]


def real_inputs(model: Pretrained) -> list[Inputs]:
    """Each has the sizes of the benchmark's input, which the ONNX files are fixed to."""
    if isinstance(model, ImageModel):
        return [model.inputs(name) for name in PHOTOGRAPHS]
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(model.repository)
    length = model.benchmark_inputs()["input_ids"].size(1)
    words = TEXT.read_text().split()
    passages = [" ".join(words[len(words) * i // PASSAGES :][:length]) for i in range(PASSAGES)]
    rows = [tokenizer(text, truncation=True, max_length=length)["input_ids"] for text in passages]
    return [
        {
            "input_ids": torch.tensor([row]),
            "attention_mask": torch.ones(1, length, dtype=torch.long),
        }
        for row in rows
    ]
