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
BLIND = "blind_"
TARGETS = [f"{BLIND}load_and_run", *SEEDS]


def command_for(target, seconds):
    name = target.removeprefix(BLIND)
    corpus = BUILD / "corpus" / target
    if target != name:
        program = ROOT / "build/release/bin/blind_fuzzer"
        return [program, name, corpus, str(seconds), BUILD / f"{target}-crash"]
    options = [f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=1536", "-max_len=60000"]
    options += [f"-artifact_prefix={BUILD}/{target}-", "-print_final_stats=1"]
    return [BUILD / "bin" / f"{target}_fuzzer", *options, corpus]


def fuzz(target, seconds):
    log = BUILD / f"{target}.log"
    with log.open("w") as output:
        environment = os.environ | {"RUSH_NUM_THREADS": "1"}
        status = subprocess.call(command_for(target, seconds), env=environment, stderr=output)
    runs = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    verdict = "nothing found" if status == 0 else f"see {log.relative_to(ROOT)}"
    print(f"{target}: {runs[-1] if runs else 0} inputs, {verdict}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"by default all of: {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    targets = options.targets or TARGETS
    if unknown := set(targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}")
    for target in targets:
        if not (BUILD / "corpus" / target).exists():
            write_seeds(target.removeprefix(BLIND), BUILD / "corpus" / target)
    with ThreadPoolExecutor(options.jobs) as pool:
        passed = list(pool.map(lambda target: fuzz(target, options.seconds), targets))
    sys.exit(0 if all(passed) else 1)


main()
