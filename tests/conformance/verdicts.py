"""How our answer to a call that may be wrong differs from PyTorch's, and what may differ."""

import re
from dataclasses import dataclass
from pathlib import Path

import torch

from .compare import Comparison, Mismatch
from .mirror import Missing
from .relatives import their_overload

# By the words of a `Mismatch`. Any other is about the result.
KINDS = {"succeeded, but PyTorch raised": "accepts", "), but PyTorch ": "type", "): raised ": None}


@dataclass(frozen=True)
class Difference:
    kind: str
    text: str


def is_compared(call):
    """PyTorch hardly checks the arguments of its private operators and gradients."""
    name = call.overload.partition("::")[2]
    return call.is_mild and not re.match(r"_(?!_)|native_|.*_(backward|forward)", name)


def call_both(call):
    """A `Difference`, or None. It is none that we refuse what PyTorch lets through."""
    torch.set_num_threads(1)
    try:
        args, kwargs = call.built_in(torch)
        Comparison().call(their_overload(call.overload), *args, **kwargs)
    except Mismatch as mismatch:
        text = str(mismatch)
        kind = next((kind for words, kind in KINDS.items() if words in text), "result")
        return Difference(kind, text) if kind else None
    except (Missing, RuntimeError, TypeError, ValueError, IndexError):
        pass
    return None


def _read_known():
    text = Path(__file__).with_name("known_differences.txt").read_text().replace("\n    ", " ")
    lines = [line.split(" | ") for line in text.splitlines() if line and not line.startswith("#")]
    return [(kinds.split(), names.split(), words) for kinds, names, words, _reason in lines]


KNOWN_DIFFERENCES = _read_known()


def is_known(call, difference):
    name = call.overload.partition("::")[2].partition(".")[0].removesuffix("_")
    return any(
        difference.kind in kinds
        and any(re.fullmatch(pattern, name) for pattern in names)
        and re.search(words, f"[{call.change}] {difference.text}")
        for kinds, names, words in KNOWN_DIFFERENCES
    )
