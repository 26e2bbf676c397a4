"""Answers model_timer.cpp's requests with one of the peers, at its best settings."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy
from safetensors.numpy import load_file, save_file

Arrays = dict[str, numpy.ndarray[Any, Any]]
# Runs the model once.
Run = Callable[[], object]


@dataclass(frozen=True)
class Request:
    source: str
    threads: int
    # ONNX Runtime takes its precision from the file instead.
    precision: str
    inputs: Arrays


def milliseconds(run: Run) -> float:
    start = time.perf_counter()
    run()
    return 1e3 * (time.perf_counter() - start)


def numbered(outputs: Any) -> Arrays:
    return {f"output_{index}": numpy.ascontiguousarray(x) for index, x in enumerate(outputs)}


# Each loader imports its own runtime, so that no process holds two runtimes' thread pools.


def torch_run(model: Any, inputs: dict[str, Any]) -> tuple[Run, Arrays]:
    import torch

    from tools.zoo.matching import flat_outputs

    def run() -> object:
        with torch.inference_mode():
            return model(**inputs)

    return run, {key: x.contiguous().numpy() for key, x in flat_outputs(run()).items()}


def load_eager(request: Request) -> tuple[Run, Arrays]:
    """Images go in whichever memory format is faster."""
    import torch

    from tools.zoo.pretrained import MODELS

    def in_format(layout: torch.memory_format) -> tuple[Run, Arrays]:
        def copy(tensor: torch.Tensor) -> torch.Tensor:
            return tensor.clone(memory_format=layout) if tensor.dim() == 4 else tensor.clone()

        model = MODELS[request.source].load()
        # Also off the mapped checkpoint, whose tensors are not aligned as the allocator's are.
        for parameter in model.parameters():
            parameter.data = copy(parameter.data)
        return torch_run(model, {key: copy(torch.tensor(x)) for key, x in request.inputs.items()})

    torch.set_num_threads(request.threads)
    if all(x.ndim != 4 for x in request.inputs.values()):
        return in_format(torch.contiguous_format)
    choices = map(in_format, (torch.contiguous_format, torch.channels_last))
    return min(choices, key=lambda choice: milliseconds(choice[0]))


def load_aot_inductor(request: Request) -> tuple[Run, Arrays]:
    import torch
    import torch._inductor.codecache
    import transformers.modeling_outputs  # noqa: F401 (It registers the classes of outputs.)

    torch.set_num_threads(request.threads)
    model = torch._inductor.aoti_load_package(request.source)
    return torch_run(model, {key: torch.tensor(x) for key, x in request.inputs.items()})


def load_onnxruntime(request: Request) -> tuple[Run, Arrays]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = request.threads
    session = onnxruntime.InferenceSession(request.source, options, ["CPUExecutionProvider"])
    run = partial(session.run, None, request.inputs)
    return run, numbered(run())


def load_openvino(request: Request) -> tuple[Run, Arrays]:
    import openvino

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": request.threads,
        # By itself it would pick bfloat16 where the CPU has that.
        "INFERENCE_PRECISION_HINT": {"fp32": "f32", "bf16": "bf16"}[request.precision],
    }
    model = openvino.Core().compile_model(request.source, "CPU", settings)
    infer = model.create_infer_request().infer
    run = partial(infer, request.inputs, share_inputs=True, share_outputs=True)
    return run, numbered(run().to_tuple())


def load_ncnn(request: Request) -> tuple[Run, Arrays]:
    """On the first Vulkan device. Its tensors have no batch, and it takes only the first input."""
    import ncnn

    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.num_threads = request.threads
    # By itself it would pick float16.
    for use in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage"):
        setattr(net.opt, f"use_{use}", False)
    net.set_vulkan_device(0)
    if net.load_param(f"{request.source}.param") or net.load_model(f"{request.source}.bin"):
        sys.exit(f"ncnn cannot load {request.source}")
    first = request.inputs.get("input_ids", next(iter(request.inputs.values())))[0]
    array = first.astype(numpy.int32) if first.dtype == numpy.int64 else first

    def run() -> list[Any]:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(array))
            return [numpy.array(extractor.extract(name)[1])[None] for name in net.output_names()]

    return run, numbered(run())


LOADERS = {
    "ncnn": load_ncnn,
    "eager": load_eager,
    "AOTInductor": load_aot_inductor,
    "ONNX Runtime": load_onnxruntime,
    "OpenVINO": load_openvino,
}


def main() -> None:
    load = LOADERS[sys.argv[1]]
    for line in sys.stdin:
        match line.rstrip("\n").split("\t"):
            case ["load", source, threads, precision, inputs_path, outputs_path]:
                inputs = load_file(inputs_path)
                run, outputs = load(Request(source, int(threads), precision, inputs))
                save_file(outputs, outputs_path)
                print([], flush=True)
            # PyTorch's runtimes keep copies of the first inputs.
            case ["inputs", inputs_path] if load in (load_onnxruntime, load_openvino):
                inputs.update(load_file(inputs_path))
                print([], flush=True)
            case ["time", runs]:
                print([milliseconds(run) for _ in range(int(runs))], flush=True)
            case _:
                sys.exit(f"unknown request: {line!r}")


if __name__ == "__main__":
    main()
