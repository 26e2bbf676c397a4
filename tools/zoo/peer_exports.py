"""The same models for the benchmark's peers: for the exact shape, so that they fold the most."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import torch

from tools.zoo.matching import flat_outputs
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


class _FirstInputOnly(torch.nn.Module):
    """A text with no padding needs no mask."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, first: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(flat_outputs(self.model(first)).values())


def ncnn_files(model: Pretrained) -> Path:
    """Their path, without .param or .bin. ncnn's own converter makes them from a trace."""
    import pnnx

    stem = model.cached(1, "ncnn")
    if not Path(f"{stem}.param").exists():
        first = next(iter(model.benchmark_inputs().values()))
        shape = f"{list(first.shape)}{'' if first.is_floating_point() else 'i64'}".replace(" ", "")
        with tempfile.TemporaryDirectory() as folder, torch.no_grad():
            torch.jit.trace(_FirstInputOnly(model.load()), first, check_trace=False).save(  # type: ignore[no-untyped-call]
                f"{folder}/model.pt"
            )
            command = [pnnx.EXEC_PATH, "model.pt", f"inputshape={shape}", "fp16=0"]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            for suffix in ("bin", "param"):
                with written_whole(Path(f"{stem}.{suffix}")) as partial:
                    shutil.copy(f"{folder}/model.ncnn.{suffix}", partial)
    return stem
