"""The notation of classes.txt, which says how the tokenizers package sees each character.

A line has a name and sets of code points in hexadecimal: `41`, `41-5A`, or `100-12E/2` for every
second one. A name that repeats goes on with its set.
"""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

PATH = Path(__file__).with_name("classes.txt")
MINORS = {
    "C": "ncfo",
    "L": "ultmo",
    "M": "nce",
    "N": "dlo",
    "P": "cdseifo",
    "S": "mcko",
    "Z": "slp",
}
CATEGORIES = [major + minor for major, minors in MINORS.items() for minor in minors]

# Each trait is near to some categories, so the file lists only where it differs from those.
TRAITS = {
    "Word": ("L", "M", "Nd", "Nl", "Pc"),
    "Numeric": ("N",),
    "Punctuation": ("P",),
    "Mark": ("M",),
    "NonspacingMark": ("Mn",),
    "Unprintable": ("Cc", "Cf", "Co"),
    "Ideograph": (),
    "GraphemeControl": ("Cc", "Cf", "Zl", "Zp"),
    "GraphemeExtend": ("Mn", "Me"),
    "GraphemeSpacingMark": ("Mc",),
    "GraphemePrepend": (),
    "Pictograph": (),
    "ConjunctConsonant": (),
    "ConjunctLinker": (),
}


def basis_of(trait: str, classes: dict[str, set[int]]) -> set[int]:
    return set().union(*(classes[name] for name in CATEGORIES if name.startswith(TRAITS[trait])))


def ranges_of(codes: Iterable[int]) -> Iterator[str]:
    remaining = sorted(codes, reverse=True)
    while remaining:
        first = last = remaining.pop()
        step = 2 if remaining[-2:] == [first + 4, first + 2] else 1
        while remaining and remaining[-1] == last + step:
            last = remaining.pop()
        yield f"{first:X}" + f"-{last:X}" * (last != first) + "/2" * (step == 2)


def write(classes: dict[str, set[int]], comment: str) -> None:
    lines = [f"# {comment}"]
    for name, codes in classes.items():
        ranges = " ".join(ranges_of(codes))
        wrapped = textwrap.wrap(ranges, 99 - len(name), break_on_hyphens=False)
        lines += [f"{name} {line}" for line in wrapped]
    PATH.write_text("\n".join(lines) + "\n")


def read() -> dict[str, set[int]]:
    classes: dict[str, set[int]] = defaultdict(set)
    for name, *ranges in map(str.split, PATH.read_text().splitlines()[1:]):
        for each in ranges:
            bounds, _, step = each.partition("/")
            ends = [int(end, 16) for end in bounds.split("-")]
            classes[name].update(range(ends[0], ends[-1] + 1, int(step or 1)))
    return classes
