"""Prints what ONNX Runtime's first result costs, once Python and the library itself are loaded."""

import json
import re
import sys
from pathlib import Path

import onnxruntime  # noqa: F401 (Its import is not to be timed.)
from safetensors.numpy import load_file

from bench.peer_timer import Request, load_onnxruntime, milliseconds


def mebibytes(field: str) -> float:
    found = re.search(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) / 1024


def main() -> None:
    source, inputs, threads = sys.argv[1:]
    request = Request(source, int(threads), "fp32", load_file(inputs))
    before = mebibytes("VmRSS")
    # Nor is the session's end.
    sessions = []
    ms = milliseconds(lambda: sessions.append(load_onnxruntime(request)))
    print(json.dumps({"ms": ms, "peak_rss_mb": mebibytes("VmHWM") - before}))


if __name__ == "__main__":
    main()
