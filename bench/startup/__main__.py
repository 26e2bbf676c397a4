"""Times the first result, requests of new lengths, and the loading of large graphs."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median

from safetensors.torch import save_file

from bench.report import BUILD, ROOT, Table, print_setting
from bench.turns import Runtime
from tools.zoo.large_graphs import FORMS, write_large_graph
from tools.zoo.matching import assert_outputs_match
from tools.zoo.peer_exports import onnx_file, onnx_file_for_any_length
from tools.zoo.pretrained import TEXT_MODELS, TextModel

PROGRAM = BUILD / "bin" / "rushlight"
PEER = "ONNX Runtime"
PEERS_FOR_ANY_LENGTH = (PEER, "OpenVINO")
SHORTEST, LONGEST = 8, 256


def figures_of(*command: object) -> dict[str, float]:
    return dict(json.loads(subprocess.check_output(list(map(str, command)), cwd=ROOT)))


def our_figures(*arguments: object) -> dict[str, float]:
    return figures_of(PROGRAM, "bench", *arguments, "--runs", 1, "--json")


def our_whole_process(*arguments: object) -> float:
    """Milliseconds from before `rushlight run` starts until it has ended."""
    start = time.perf_counter()
    subprocess.run([PROGRAM, "run", *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)
    return 1e3 * (time.perf_counter() - start)


def first_result(model: TextModel, options: argparse.Namespace) -> None:
    table = Table(["first result", "Rushlight ms", f"{PEER} ms", "ratio", "MiB", f"{PEER} MiB"], 18)
    for threads in options.threads:
        ours = (model.archive(), model.inputs_file(), "--threads", threads)
        peer = ("-m", "bench.startup.peer", onnx_file(model), model.inputs_file(), threads)
        # A runtime's rounds follow one another, so that the fastest finds its file in the page
        # cache, and memory that a virtual machine's host has not taken back.
        our_ms = min(our_whole_process(*ours) for _ in range(options.rounds))
        rounds = [figures_of(sys.executable, *peer) for _ in range(options.rounds)]
        peer_ms, peer_mb = (min(each[key] for each in rounds) for key in ("ms", "peak_rss_mb"))
        table.row(
            f"{model.name}, {threads} threads",
            *(f"{our_ms:.0f}", f"{peer_ms:.0f}", f"{peer_ms / our_ms:.2f}"),
            *(f"{our_figures(*ours)['peak_rss_mb']:.0f}", f"{peer_mb:.0f}"),
        )


def new_lengths(model: TextModel, options: argparse.Namespace) -> None:
    """Each length is met once, which is the worst case for a cache of plans."""
    lengths = random.Random(0).sample(range(SHORTEST, LONGEST + 1), options.requests)
    longest = model.inputs([LONGEST])
    peer_times = [f"{name} ms" for name in PEERS_FOR_ANY_LENGTH]
    table = Table(["new lengths", "Rushlight ms", "of it planning", *peer_times, "vs fastest"], 18)
    with ExitStack() as stack:
        request = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "inputs.safetensors"
        ours = stack.enter_context(Runtime.rushlight())
        peers = [stack.enter_context(Runtime.peer(name)) for name in PEERS_FOR_ANY_LENGTH]
        for threads in options.threads:
            outputs = ours.load(model.archive(), model.inputs_file(), threads)
            for peer in peers:
                expected = peer.load(onnx_file_for_any_length(model), model.inputs_file(), threads)
                assert_outputs_match(outputs, list(expected.values()))
            times = []
            for length in lengths:
                save_file({name: x[:, :length].clone() for name, x in longest.items()}, request)
                for runtime in (ours, *peers):
                    runtime.request("inputs", request)
                times.append([*ours.request("profile"), *(peer.time(1)[0] for peer in peers)])
            our_ms, planning_ms, *peer_ms = zip(*times, strict=True)
            table.row(
                f"{model.name}, {threads} threads",
                *(f"{mean(our_ms):.1f}", f"{median(planning_ms):.2f}"),
                *(f"{mean(each):.1f}" for each in peer_ms),
                f"{min(map(mean, peer_ms)) / mean(our_ms):.2f}",
            )


def large_graphs(_: TextModel, options: argparse.Namespace) -> None:
    keys = {"load_ms": "load ms", "first_run_ms": "first run ms", "peak_rss_mb": "MiB"}
    headings = [f"{nodes:,}: {label}" for nodes in options.nodes for label in keys.values()]
    table = Table(["nodes", *headings], 18)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.pt2"
        for form in FORMS:
            cells = []
            for nodes in options.nodes:
                write_large_graph(form, nodes, path)
                rounds = [our_figures(path, "--threads", 1) for _ in range(options.rounds)]
                cells += [f"{min(each[key] for each in rounds):.0f}" for key in keys]
            table.row(form, *cells)


PARTS = {"first": first_result, "lengths": new_lengths, "graphs": large_graphs}


def main() -> None:
    models = {model.name: model for model in TEXT_MODELS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--model", choices=models, default="bert")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--requests", type=int, default=100)
    parser.add_argument("--nodes", nargs="+", type=int, default=[5_000, 50_000])
    options = parser.parse_args()
    print_setting("onnxruntime", "openvino")
    for part in options.parts:
        PARTS[part](models[options.model], options)
        print()


if __name__ == "__main__":
    main()
