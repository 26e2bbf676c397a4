"""The same models as ONNX files, for the benchmark's peers."""

from pathlib import Path

import torch

from tools.zoo.pretrained import Pretrained, written_whole


def onnx_file(model: Pretrained, batch: int = 1) -> Path:
    """Exports for the benchmark's exact shape, which lets a runtime fold and plan the most."""
    path = model.cached(batch, "onnx")
    if not path.exists():
        with written_whole(path) as partial:
            torch.onnx.export(
                model.load(),
                (),
                partial,
                kwargs=model.benchmark_inputs(batch),
                external_data=False,
                # The first with an Attention operator, which makes transformers 8% faster.
                opset_version=23,
                verbose=False,
            )
    return path
