"""The same models for the benchmark's peers: for the exact shape, so that they fold the most."""

from pathlib import Path
from typing import Any

import torch

from tools.zoo.pretrained import Pretrained, TextModel, written_whole


def export_onnx(model: Pretrained, batch: int, path: Path, dynamic_shapes: Any = None) -> None:
    with written_whole(path) as partial:
        torch.onnx.export(
            model.load(),
            (),
            partial,
            kwargs=model.benchmark_inputs(batch),
            dynamic_shapes=dynamic_shapes,
            external_data=False,
            # The first with an Attention operator, which makes transformers 8% faster.
            opset_version=23,
            verbose=False,
        )


def onnx_file(model: Pretrained, batch: int = 1) -> Path:
    path = model.cached(batch, "onnx")
    if not path.exists():
        export_onnx(model, batch, path)
    return path


def onnx_file_for_any_length(model: TextModel) -> Path:
    """Only the length varies."""
    path = model.cached(1, "any-length.onnx")
    if not path.exists():
        length = {1: torch.export.Dim("length", max=512)}
        export_onnx(model, 1, path, dict.fromkeys(model.benchmark_inputs(), length))
    return path


def aot_inductor_file(model: Pretrained, batch: int = 1) -> Path:
    """Compiled for this CPU, with frozen and packed weights, and for any number of threads."""
    path = model.cached(batch, f"{torch.backends.cpu.get_cpu_capability()}.aoti.pt2")
    if not path.exists():
        settings = {"freezing": True, "cpp.dynamic_threads": True}
        with written_whole(path) as partial, torch.no_grad():
            program = torch.export.export(model.load(), (), model.benchmark_inputs(batch))
            torch._inductor.aoti_compile_and_package(
                program, package_path=str(partial), inductor_configs=settings
            )
    return path
