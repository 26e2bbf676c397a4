"""Builds, tests and benchmarks the CUDA back end on a machine with a GPU, which needs no network.

Run it with the Python that has PyTorch. It uses the archive of `make gpu-bundle` if that is there.
"""

import argparse
import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "release"
BUNDLE = ROOT / "build" / "gpu-bundle.tar.gz"
WORK = ROOT / "build" / "gpu-check"
UNPACKED = WORK / "bundle"
TARGETS = "rushlight_cli rushlight_python rushlight_cuda cuda_tests train_cnn training_steps"
# With room to spare under ten minutes.
SECONDS_PER_PIECE = 560
# The same as on the CPU.
LEAST_ACCURACY = 91


class FailedPiece(Exception):
    pass


class Piece:
    """Runs commands within one limit of time, and keeps what they print in a file too."""

    def __init__(self, name: str) -> None:
        self.log = WORK / f"{name}.log"
        self.log.write_text("")
        self.deadline = time.monotonic() + SECONDS_PER_PIECE

    def run(self, *command: str | Path) -> None:
        print("$", shlex.join(map(str, command)), flush=True)
        paths = [BUILD / "python", UNPACKED / "python", *filter(None, [os.getenv("PYTHONPATH")])]
        process = subprocess.Popen(
            command,
            cwd=ROOT,
            env=os.environ | {"PYTHONPATH": ":".join(map(str, paths)), "PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )

        def stop() -> None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        timer = threading.Timer(self.deadline - time.monotonic(), stop)
        timer.start()
        with process, self.log.open("a") as log:
            try:
                for line in process.stdout or ():
                    print(line, end="", flush=True)
                    log.write(line)
                process.wait()
            finally:
                timer.cancel()
                stop()
        if time.monotonic() >= self.deadline:
            raise FailedPiece(f"stopped after {SECONDS_PER_PIECE} s")
        if process.returncode != 0:
            raise FailedPiece(f"{Path(command[0]).name} ended with status {process.returncode}")

    def python(self, module: str, *arguments: str) -> None:
        self.run(sys.executable, "-m", module, *arguments)


def cudnn_options() -> list[str]:
    """PyTorch's own cuDNN, if it came as a wheel: conformance loads both into one process."""
    wheels = find_spec("nvidia")
    for folder in (wheels and wheels.submodule_search_locations) or ():
        for library in Path(folder).glob("cudnn/lib/libcudnn.so.*"):
            headers = library.parent.with_name("include")
            return [f"-DRUSH_CUDNN_LIBRARY={library}", f"-DRUSH_CUDNN_INCLUDE_DIR={headers}"]
    return []


def build(piece: Piece) -> None:
    if BUNDLE.exists() and not UNPACKED.exists():
        UNPACKED.mkdir()
        piece.run("tar", "--extract", "--touch", "--file", BUNDLE, "--directory", UNPACKED)
    options = ["-DBUILD_TESTING=ON", "-DRUSH_BUILD_PYTHON=ON", *cudnn_options()]
    options += [f"-DPython_EXECUTABLE={sys.executable}", f"-DCMAKE_PREFIX_PATH={UNPACKED / 'usr'}"]
    piece.run("cmake", "--preset", "release", *options, *shlex.split(os.getenv("CMAKE_ARGS", "")))
    piece.run("cmake", "--build", BUILD, "--target", *TARGETS.split())


def kernels(piece: Piece) -> None:
    # The tests skip themselves where there is no device.
    probe = "import rushlight; rushlight.ops.aten.ones.default([1]).to('cuda')"
    piece.run(sys.executable, "-c", probe)
    piece.run(BUILD / "bin" / "cuda_tests", "--gtest_brief=1")


def sanitized(tool: str) -> Callable[[Piece], None]:
    # Some tests make CUDA refuse a call on purpose.
    options = ("--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no")
    tests = (BUILD / "bin" / "cuda_tests", "--gtest_brief=1")
    return lambda piece: piece.run("compute-sanitizer", *options, *tests)


def tests_in(folder: str) -> Callable[[Piece], None]:
    workers = ["--numprocesses", "8"] if find_spec("xdist") else []
    return lambda piece: piece.python("pytest", "-q", folder, "--device", "cuda", *workers)


def cnn(piece: Piece) -> None:
    data = Path("usr/share/datasets/fashion-mnist")
    checkpoint = WORK / "train_cnn.pt"
    checkpoint.unlink(missing_ok=True)
    piece.run(
        *(BUILD / "bin" / "train_cnn", "--device", "cuda"),
        *("--data", UNPACKED / data if UNPACKED.exists() else "/" / data),
        *("--checkpoint", checkpoint, "--curve", WORK / "train_cnn.svg"),
    )
    accuracy = re.search(r"test accuracy: ([\d.]+)", piece.log.read_text())
    if accuracy is None or float(accuracy[1]) < LEAST_ACCURACY:
        raise FailedPiece(f"the test accuracy is under {LEAST_ACCURACY}%")


PIECES: dict[str, Callable[[Piece], None]] = {
    "build": build,
    "kernels": kernels,
    "models": lambda piece: piece.python("tools.check_models"),
    "cnn": cnn,
    "conformance": tests_in("tests/conformance"),
    "exports": tests_in("tests/models"),
    "memcheck": sanitized("memcheck"),
    "racecheck": sanitized("racecheck"),
    "bandwidth": lambda piece: piece.python("bench.cuda.bandwidth"),
    "training": lambda piece: piece.python("bench.cuda.training"),
    "latency": lambda piece: piece.python("bench.cuda.latency"),
    "latency-bf16": lambda piece: piece.python("bench.cuda.latency", "--precision", "bf16"),
}


def run_pieces(names: Sequence[str]) -> bool:
    """Goes on after a failure, unless it is the build's. Returns whether all passed."""
    WORK.mkdir(parents=True, exist_ok=True)
    lines, all_passed = [], True
    for name in names:
        start, failure = time.monotonic(), None
        try:
            PIECES[name](Piece(name))
        except (FailedPiece, FileNotFoundError) as error:
            failure, all_passed = f"FAILED: {error}", False
        lines.append(f"{name:<14}{time.monotonic() - start:4.0f} s  {failure or 'passed'}")
        if failure and name == "build":
            break
    print("", *lines, f"The logs are in {WORK.relative_to(ROOT)}.", sep="\n")
    return all_passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pieces", nargs="*", help=f"by default all of: {', '.join(PIECES)}")
    names = parser.parse_args().pieces or list(PIECES)
    if unknown := [name for name in names if name not in PIECES]:
        parser.error(f"there is no piece {unknown[0]}. The pieces are: {', '.join(PIECES)}")
    sys.exit(0 if run_pieces(names) else 1)


if __name__ == "__main__":
    main()
