"""Reads known_failures.txt, and judges results by it."""

import itertools
from pathlib import Path

from .cases import Case


def _read():
    reasons = {}
    text = Path(__file__).with_suffix(".txt").read_text().replace("\n    ", " ")
    for line in text.splitlines():
        if line and not line.startswith("#"):
            *lists, reason = line.split(" | ")
            for names in itertools.product(*map(str.split, lists)):
                reasons[Case(*names)] = reason
    return reasons


KNOWN_FAILURES = _read()


def complaints_about(result):
    """What makes `result` fail the suite. Nothing excuses a crash."""
    if result.case not in KNOWN_FAILURES or result.crashed:
        return result.failures
    if result.failures or result.is_partial:
        return []
    return ["no longer fails: take it out of known_failures.txt"]
