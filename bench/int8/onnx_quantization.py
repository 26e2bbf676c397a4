"""ONNX Runtime's int8 forms of the models. They are cached."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from onnxruntime import quantization

from bench.int8.real_inputs import calibration_inputs
from tools.zoo.peer_exports import onnx_file
from tools.zoo.pretrained import ImageModel, Inputs, Pretrained, written_whole


class Calibration:
    def __init__(self, inputs: Iterator[Inputs]) -> None:
        self.inputs = inputs

    def get_next(self) -> dict[str, object] | None:
        return {name: x.numpy() for name, x in next(self.inputs, {}).items()} or None


def quantized_onnx_file(model: Pretrained) -> Path:
    """Static QDQ for a convolutional network, and dynamic for the rest, as its manual advises.

    Without VNNI its products saturate, so there its weights get 7 bits, which errs less.
    """
    reduce_range = "_vnni" not in Path("/proc/cpuinfo").read_text()
    path = model.cached(1, f"int{7 if reduce_range else 8}.onnx")
    if path.exists():
        return path
    options = {"per_channel": True, "reduce_range": reduce_range}
    with written_whole(path) as partial, tempfile.TemporaryDirectory() as folder:
        if isinstance(model, ImageModel) and model.name != "vit":
            prepared = Path(folder) / "prepared.onnx"
            quantization.quant_pre_process(onnx_file(model), prepared, skip_symbolic_shape=True)
            quantization.quantize_static(
                prepared,
                partial,
                Calibration(iter(calibration_inputs(model))),
                activation_type=quantization.QuantType.QUInt8,
                **options,
            )
        else:
            # It would take the standard Attention operator for its own one of that name.
            quantization.quantize_dynamic(onnx_file(model), partial, ["MatMul"], **options)
    return path
