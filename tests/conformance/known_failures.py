"""Reads the lists of known failures, and judges results by them."""

from pathlib import Path

from devices import tested_device

from .cases import ENTRIES, cases_of
from .gradient_cases import gradient_cases_of

IS_ON_CPU = tested_device() == "cpu"


def _read(file, find_cases):
    reasons = {}
    text = Path(__file__).with_name(file).read_text().replace("\n    ", " ")
    for line in text.splitlines():
        if line and not line.startswith("#"):
            *lists, reason = line.split(" | ")
            entries, dtypes, forms = map(str.split, lists)
            chosen = {"dtypes": dtypes, "forms": forms}
            chosen = {key: names for key, names in chosen.items() if names not in (["*"], ["any"])}
            # A machine with a GPU may have an older PyTorch, which lacks some entries.
            for entry in (each for each in entries if each in ENTRIES or IS_ON_CPU):
                reasons |= dict.fromkeys(find_cases(entry, **chosen), reason)
    return reasons


KNOWN_FAILURES = _read("known_failures.txt", cases_of)
KNOWN_GRADIENT_FAILURES = _read("known_gradient_failures.txt", gradient_cases_of)
if not IS_ON_CPU:
    KNOWN_FAILURES |= _read(f"known_{tested_device()}_failures.txt", cases_of)
    KNOWN_GRADIENT_FAILURES |= _read(
        f"known_{tested_device()}_gradient_failures.txt", gradient_cases_of
    )


def complaints_about(result, known=KNOWN_FAILURES):
    """What makes `result` fail the suite. Nothing excuses a crash."""
    faults = result.failures + [f"needs {each}" for each in sorted(result.missing)]
    if result.case not in known or result.crashed:
        return faults
    # What fails on one GPU, or on the CPU, may pass on another.
    may_pass = not IS_ON_CPU or known[result.case].startswith("on some CPUs")
    if faults or result.is_partial or result.status == "empty" or may_pass:
        return []
    return ["no longer fails: take it off the list of known failures"]
