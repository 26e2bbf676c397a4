"""Reads known_failures.txt, and judges results by it."""

from pathlib import Path

from .cases import cases_of


def _read():
    reasons = {}
    text = Path(__file__).with_suffix(".txt").read_text().replace("\n    ", " ")
    for line in text.splitlines():
        if line and not line.startswith("#"):
            *lists, reason = line.split(" | ")
            entries, dtypes, forms = map(str.split, lists)
            chosen = {"dtypes": dtypes, "forms": forms}
            chosen = {key: names for key, names in chosen.items() if names not in (["*"], ["any"])}
            for entry in entries:
                reasons |= dict.fromkeys(cases_of(entry, **chosen), reason)
    return reasons


KNOWN_FAILURES = _read()


def complaints_about(result):
    """What makes `result` fail the suite. Nothing excuses a crash."""
    faults = result.failures + [f"needs {each}" for each in sorted(result.missing)]
    if result.case not in KNOWN_FAILURES or result.crashed:
        return faults
    if faults or result.is_partial or result.status == "empty":
        return []
    return ["no longer fails: take it out of known_failures.txt"]
