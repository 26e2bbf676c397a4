"""Writes the tables of src/text/unicode.cpp: `python -m tools.unicode.tables OUTPUT`.

Decompositions and combining classes come from `unicodedata`. Unicode never changes those, so every
version of Python gives the same tables.
"""

import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import classes


def array(kind: str, name: str, items: Iterable[object]) -> str:
    return f"constexpr {kind} {name}[] = {{\n" + "".join(f"{item},\n" for item in items) + "};\n"


def row(*fields: object) -> str:
    return "{" + ", ".join(map(str, fields)) + "}"


def runs(found: dict[str, set[int]]) -> Iterator[str]:
    """One for each code point whose properties are not those of the one before."""
    category = {code: name for name in classes.CATEGORIES for code in found[name]}
    combining = {code: unicodedata.combining(chr(code)) for code in found["Normalized"]}
    traits: dict[int, str] = defaultdict(str)
    for name in classes.TRAITS:
        for code in found[name] ^ classes.basis_of(name, found):
            traits[code] += f" | k{name}"
    described = category.keys() | traits.keys()
    previous = None
    for code in sorted(described | {code + 1 for code in described}):
        properties = category.get(code, "Cn"), combining.get(code, 0), traits.get(code, "")
        if properties != previous:
            name, order, bits = previous = properties
            yield row(code, row(f"Category::{name}", order, f"0{bits}"))


def lower_cases(found: dict[str, set[int]]) -> Iterator[str]:
    distances = {
        code: int(name.removeprefix("Lower"), 16)
        for name, codes in found.items()
        if name.startswith("Lower")
        for code in codes
    }
    return (row(code, code + distances[code]) for code in sorted(distances))


def normalisation(found: dict[str, set[int]]) -> str:
    decompositions: list[str] = []
    parts: list[int] = []
    compositions = []
    for code in sorted(found["Normalized"]):
        words = unicodedata.decomposition(chr(code)).split()
        if not words:
            continue
        is_canonical = not words[0].startswith("<")
        own = [int(word, 16) for word in words[not is_canonical :]]
        decompositions.append(row(code, len(parts), len(own), str(is_canonical).lower()))
        parts += own
        if is_canonical and unicodedata.is_normalized("NFC", chr(code)):
            compositions.append((*own, code))
    return (
        array("Decomposition", "kDecompositions", decompositions)
        + array("char32_t", "kDecomposedParts", parts)
        + array("Composition", "kCompositions", (row(*each) for each in sorted(compositions)))
    )


def main() -> None:
    found = classes.read()
    output = Path(sys.argv[1])
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(
        array("Run", "kRuns", runs(found))
        + array("LowerCase", "kLowerCases", lower_cases(found))
        + normalisation(found)
    )


if __name__ == "__main__":
    main()
