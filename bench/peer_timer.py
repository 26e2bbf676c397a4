"""Answers model_timer.cpp's requests with PyTorch eager or with ONNX Runtime."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy
from safetensors.numpy import load_file, save_file

Arrays = dict[str, numpy.ndarray[Any, Any]]
# Runs the model once.
Run = Callable[[], object]

# Each loader imports its own runtime, so that no process holds two runtimes' thread pools.


def load_eager(name: str, threads: int, inputs: Arrays) -> tuple[Run, Arrays]:
    import torch

    from tools.zoo.matching import flat_outputs
    from tools.zoo.pretrained import MODELS

    torch.set_num_threads(threads)
    model = MODELS[name].load()
    # Off the mapped checkpoint, whose tensors are not aligned as the allocator's are.
    for parameter in model.parameters():
        parameter.data = parameter.data.clone()
    tensors = {key: torch.tensor(array) for key, array in inputs.items()}

    def run() -> object:
        with torch.inference_mode():
            return model(**tensors)

    return run, {key: x.contiguous().numpy() for key, x in flat_outputs(run()).items()}


def load_onnxruntime(path: str, threads: int, inputs: Arrays) -> tuple[Run, Arrays]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    outputs = {f"output_{index}": x for index, x in enumerate(session.run(None, inputs))}
    return lambda: session.run(None, inputs), outputs


def milliseconds(run: Run) -> float:
    start = time.perf_counter()
    run()
    return 1e3 * (time.perf_counter() - start)


def main() -> None:
    load = {"eager": load_eager, "onnxruntime": load_onnxruntime}[sys.argv[1]]
    for line in sys.stdin:
        match line.rstrip("\n").split("\t"):
            case ["load", model, threads, inputs_path, outputs_path]:
                run, outputs = load(model, int(threads), load_file(inputs_path))
                save_file(outputs, outputs_path)
                print([], flush=True)
            case ["time", runs]:
                print([milliseconds(run) for _ in range(int(runs))], flush=True)
            case _:
                sys.exit(f"unknown request: {line!r}")


if __name__ == "__main__":
    main()
