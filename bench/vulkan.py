"""Times float32 models on the first Vulkan device, in Rushlight and in ncnn, taking turns."""

import argparse
import subprocess
import sys

import torch
from safetensors.torch import load_file

from bench.report import BUILD, Table, print_setting
from bench.turns import Runtime, time_in_turns
from tools.zoo.matching import assert_outputs_match
from tools.zoo.peer_exports import ncnn_files
from tools.zoo.pretrained import MODELS, Pretrained

DEFAULT_MODELS = ("resnet18", "mobilenet_v2", "unet_group_norm", "minilm", "gpt2")
FUSING_PASSES = ("fuse_loops", "fuse_epilogues", "fold_batch_norm", "merge_products")
THREADS = 2


def load(runtime: Runtime, source: object, model: Pretrained, expected: object) -> None:
    outputs = runtime.load(source, model.inputs_file(), THREADS)
    try:
        assert_outputs_match(outputs, expected)
    except AssertionError as error:
        sys.exit(f"{model.name} in {runtime.name} does not match PyTorch: {error}")


def dispatches(runtime: Runtime) -> int:
    return int(runtime.request("dispatches")[0])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.vulkan", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=DEFAULT_MODELS)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    sources = {name: ncnn_files(MODELS[name]) for name in options.models}
    torch.set_num_threads(1)  # No thread of this process is left to spin.
    print_setting("ncnn")
    devices = subprocess.check_output([BUILD / "bin" / "rushlight", "devices"], text=True)
    print(*(line.strip() for line in devices.splitlines() if "vulkan:0" in line), end="\n\n")
    table = Table(
        ["model", "dispatches, unfused", "fused", "Rushlight, ms", "ncnn, ms", "ratio"], 16
    )
    for name in options.models:
        model = MODELS[name]
        with torch.no_grad():
            expected = model.load()(**load_file(model.inputs_file()))
        with Runtime.rushlight("vulkan", FUSING_PASSES) as unfused:
            load(unfused, model.archive(), model, expected)
            before = dispatches(unfused)
        with Runtime.rushlight("vulkan") as ours, Runtime.peer("ncnn") as peer:
            load(ours, model.archive(), model, expected)
            load(peer, sources[name], model, expected)
            after = dispatches(ours)
            own, theirs = time_in_turns([ours, peer], options.rounds)
        table.row(name, before, after, f"{own:.0f}", f"{theirs:.0f}", f"{theirs / own:.2f}")
    print("\nA ratio above 1 means that Rushlight is faster. All outputs match PyTorch's.")


if __name__ == "__main__":
    main()
