"""Times float32 models on the first Vulkan device, in Rushlight and in ncnn, taking turns."""

import argparse
import subprocess
import sys

import torch
from safetensors.torch import load_file

from bench.report import BUILD, Table, print_setting
from bench.turns import Runtime, time_in_turns
from tools.zoo.matching import assert_outputs_match, flat_outputs
from tools.zoo.peer_exports import ncnn_files
from tools.zoo.pretrained import MODELS, Pretrained

DEFAULT_MODELS = ("resnet18", "mobilenet_v2", "unet_group_norm", "minilm", "gpt2")
FUSING_PASSES = ("fuse_loops", "fuse_epilogues", "fold_batch_norm", "merge_products")
THREADS = 2
PEER_TOLERANCE = 1e-2


def load_ours(runtime: Runtime, model: Pretrained, expected: object) -> None:
    outputs = runtime.load(model.archive(), model.inputs_file(), THREADS)
    try:
        assert_outputs_match(outputs, expected)
    except AssertionError as error:
        sys.exit(f"{model.name} does not match PyTorch: {error}")


def load_peer(runtime: Runtime, model: Pretrained, expected: object) -> None:
    """Its results need only be near: in transformers they miss the rule that ours must keep."""
    outputs = runtime.load(ncnn_files(model), model.inputs_file(), THREADS)
    for name, wanted in flat_outputs(expected).items():
        if not (outputs[name] - wanted).abs().max() <= PEER_TOLERANCE * wanted.abs().max():
            sys.exit(f"{model.name} in {runtime.name} is not near PyTorch in {name}")


def dispatches(runtime: Runtime) -> int:
    return int(runtime.request("dispatches")[0])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.vulkan", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=DEFAULT_MODELS)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    # Convert first, so that the table is printed in one piece.
    for name in options.models:
        ncnn_files(MODELS[name])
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
            load_ours(unfused, model, expected)
            before = dispatches(unfused)
        with Runtime.rushlight("vulkan") as ours, Runtime.peer("ncnn") as peer:
            load_ours(ours, model, expected)
            counts = (before, dispatches(ours))
            try:
                load_peer(peer, model, expected)
            except SystemExit as failure:
                print(failure, file=sys.stderr)
                [own] = time_in_turns([ours], options.rounds)
                table.row(name, *counts, f"{own:.0f}", "fails", "")
                continue
            own, theirs = time_in_turns([ours, peer], options.rounds)
        table.row(name, *counts, f"{own:.0f}", f"{theirs:.0f}", f"{theirs / own:.2f}")
    print("\nA ratio above 1 means that Rushlight is faster. Its outputs match PyTorch's.")


if __name__ == "__main__":
    main()
