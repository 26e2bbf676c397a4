"""Runs the fuzzers. Each keeps its corpus in build/fuzz/corpus, and leaves findings beside it."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from harness import ROOT

from .seeds import SEEDS, write_seeds

BUILD = ROOT / "build" / "fuzz"


def fuzz(target, seconds):
    log = BUILD / f"{target}.log"
    options = [f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=1536", "-max_len=60000"]
    options += [f"-artifact_prefix={BUILD}/{target}-", "-print_final_stats=1"]
    with log.open("w") as output:
        status = subprocess.call(
            [BUILD / "bin" / f"{target}_fuzzer", *options, BUILD / "corpus" / target],
            env=os.environ | {"RUSH_NUM_THREADS": "1"},
            stderr=output,
        )
    runs = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    verdict = "nothing found" if status == 0 else f"see {log.relative_to(ROOT)}"
    print(f"{target}: {runs[-1] if runs else 0} inputs, {verdict}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"by default all of: {', '.join(SEEDS)}")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    targets = options.targets or list(SEEDS)
    if unknown := set(targets) - set(SEEDS):
        parser.error(f"there is no target {unknown.pop()}")
    for target in targets:
        if not (BUILD / "corpus" / target).exists():
            write_seeds(target, BUILD / "corpus" / target)
    with ThreadPoolExecutor(options.jobs) as pool:
        passed = list(pool.map(lambda target: fuzz(target, options.seconds), targets))
    sys.exit(0 if all(passed) else 1)


main()
