"""Runtimes in processes of their own, which take turns at being timed."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import median
from typing import Self

from safetensors.torch import load_file
from torch import Tensor

from bench.report import BUILD, ROOT

TURN_MS = 250
# Past this, a run that finds cold caches takes no longer than one that finds them warm.
LONG_RUN_MS = 400


class Runtime:
    """A process that holds one model at a time and times it on request (see model_timer.cpp).

    It is stopped between requests, so its threads cannot spin while another runtime is timed.
    """

    def __init__(self, name: str, command: Sequence[str | Path]) -> None:
        self.name, self.threads = name, 0
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=ROOT
        )

    @classmethod
    def rushlight(cls, device: str = "cpu", disabled_passes: Sequence[str] = ()) -> Self:
        return cls("Rushlight", [BUILD / "bin" / "model_timer", device, *disabled_passes])

    @classmethod
    def peer(cls, name: str) -> Self:
        """One that peer_timer.py knows."""
        return cls(name, [sys.executable, "-m", "bench.peer_timer", name])

    def request(self, *fields: object) -> list[float]:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print(*fields, sep="\t", file=self.process.stdin, flush=True)
        if not (reply := self.process.stdout.readline()):
            sys.exit(f"{self.name} ended with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return list(json.loads(reply))

    def load(
        self, source: object, inputs: Path, threads: int, precision: str = "fp32"
    ) -> dict[str, Tensor]:
        """Returns the outputs of a first run."""
        self.threads = threads
        with tempfile.TemporaryDirectory() as folder:
            outputs = Path(folder) / "outputs.safetensors"
            self.request("load", source, threads, precision, inputs, outputs)
            return {name: tensor.clone() for name, tensor in load_file(outputs).items()}

    def time(self, runs: int) -> list[float]:
        """Milliseconds of each run."""
        return self.request("time", runs)

    def confine(self, cpus: Collection[int]) -> None:
        for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), cpus)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()


def time_in_turns(runtimes: Sequence[Runtime], rounds: int) -> list[float]:
    """The median milliseconds of each runtime. The order rotates from round to round."""
    shortest = min(each.time(1)[0] for each in runtimes)
    untimed = int(shortest < LONG_RUN_MS)
    runs = untimed + max(1, round(TURN_MS / shortest))
    times: list[list[float]] = [[] for _ in runtimes]
    cpus = sorted(os.sched_getaffinity(0))
    single = [each for each in runtimes if each.threads == 1]
    for first in range(rounds):
        # A process stays on its core, and one core may be slower than another for minutes.
        for each in single:
            each.confine([cpus[first % len(cpus)]])
        for turn in range(first, first + len(runtimes)):
            index = turn % len(runtimes)
            times[index] += runtimes[index].time(runs)[untimed:]
    for each in single:
        each.confine(cpus)
    return [median(each) for each in times]
