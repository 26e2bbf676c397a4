"""The device that `--device` chose for the conformance suite. Child processes inherit it."""

import os
import re
import subprocess
import sys
from pathlib import Path

DEVICES = ("cpu", "cuda", "simulated", "vulkan")
ROOT = Path(__file__).resolve().parent.parent
SIMULATED_BACK_END = ROOT / "build/release/lib/librushlight_cuda_simulated.so"
_VARIABLE = "RUSH_TESTED_DEVICE"
# Python and PyTorch are not under test, so AddressSanitizer spends nothing on their heap.
_SANITIZER_OPTIONS = (
    "detect_leaks=0:alloc_dealloc_mismatch=0:new_delete_type_mismatch=0:detect_odr_violation=0:"
    "malloc_context_size=0:quarantine_size_mb=4:allocator_may_return_null=1"
)


def chosen():
    return os.environ.get(_VARIABLE, "cpu")


def tested_device():
    """As Rushlight names it."""
    return "cuda" if chosen() == "simulated" else chosen()


def device_of_opinfo():
    """The device whose dtypes and tolerances apply. OpInfo knows nothing of Vulkan."""
    return "cpu" if chosen() == "cpu" else "cuda"


def choose(name):
    """For the simulator it starts this process anew, as AddressSanitizer must be loaded first."""
    if name == chosen():
        return
    os.environ[_VARIABLE] = name
    if name == "vulkan":
        os.environ.setdefault("RUSH_VULKAN_VALIDATE", "1")
    if name == "simulated":
        os.execve(sys.executable, sys.orig_argv, os.environ | _simulator_environment())


def _simulator_environment():
    back_end = Path(os.environ.get("RUSH_CUDA_LIBRARY", SIMULATED_BACK_END))
    if not back_end.exists():
        sys.exit(f"{back_end} is missing. Build the target rushlight_cuda_simulated.")
    needed = subprocess.check_output(["ldd", back_end], text=True)
    # The sanitizer must find C++'s library at its start, and Python may bring a newer one.
    sanitizer, standard = (
        re.search(rf"/\S*/{name}\.so\S*", needed)[0] for name in ("libasan", r"libstdc\+\+")
    )
    if (newer := Path(sys.base_prefix, "lib/libstdc++.so.6")).exists():
        standard = newer
    return {
        "RUSH_CUDA_LIBRARY": str(back_end),
        "LD_PRELOAD": f"{sanitizer} {standard}",
        "ASAN_OPTIONS": _SANITIZER_OPTIONS,
        "PYTORCH_NO_CUDA_MEMORY_CACHING": "1",
    }
