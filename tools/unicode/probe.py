"""Writes classes.txt anew from the installed tokenizers: `python -m tools.unicode.probe`.

Each step of that package follows another version of Unicode, so no one database gives its ids.
"""

from collections import defaultdict
from typing import Any

import regex
import tokenizers
from tokenizers import normalizers, pre_tokenizers

from tools.unicode import classes
from tools.unicode.character_map import precompiled

EVERYTHING = "".join(chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000)
# The other planes have no characters, or only private ones.
POPULATED = [c for c in EVERYTHING if ord(c) < 0x40000 or 0xE0000 <= ord(c) < 0xE1000]
HANGUL_SYLLABLES = set(range(0xAC00, 0xD7A4))
# The mark that sorts after all others.
IOTA_SUBSCRIPT = "\u0345"

# The package shows these through no step of their own.
GRAPHEME_TRAITS = {
    "GraphemeControl": r"[\p{GCB=Control}\r\n]",
    "GraphemeExtend": r"[\p{GCB=Extend}\p{GCB=ZWJ}]",
    "Pictograph": r"\p{Extended_Pictographic}",
    "ConjunctConsonant": r"\p{InCB=Consonant}",
    "ConjunctLinker": r"\p{InCB=Linker}",
}


def categories() -> dict[str, set[int]]:
    found = {}
    text = EVERYTHING
    for name in classes.CATEGORIES:
        rest = normalizers.Replace(tokenizers.Regex(rf"\p{{{name}}}+"), "").normalize_str(text)
        found[name] = set(map(ord, set(text) - set(rest)))
        text = rest
    found["Cn"] = set()  # It is whatever has no other.
    return found


def with_pieces(count: int, splitter: Any) -> set[int]:
    return {ord(c) for c in POPULATED if len(splitter.pre_tokenize_str(f"a{c}a")) == count}


def dropped_by(normalizer: Any) -> set[int]:
    return {ord(c) for c in POPULATED if not normalizer.normalize_str(c)}


def bert(step: str) -> Any:
    steps = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    return normalizers.BertNormalizer(**{name: name == step for name in steps})


def grapheme_traits() -> dict[str, set[int]]:
    """A replacement for the start of a short cluster takes the place of all of it."""
    found = {
        name: set(map(ord, regex.findall(pattern, EVERYTHING)))
        for name, pattern in GRAPHEME_TRAITS.items()
    }
    replace = precompiled({"a": "b"}).normalize_str
    joining = {ord(c) for c in POPULATED if replace(f"a{c}") == "b"}
    return found | {
        "GraphemeExtend": joining & found["GraphemeExtend"],
        "GraphemeSpacingMark": joining - found["GraphemeExtend"],
        "GraphemePrepend": {ord(c) for c in POPULATED if replace(f"{c}a\u0301")[-1] != "b"},
    }


def traits(private: set[int]) -> dict[str, set[int]]:
    spaced = bert("handle_chinese_chars").normalize_str
    return {
        "Word": with_pieces(1, pre_tokenizers.Whitespace()),
        "Numeric": with_pieces(3, pre_tokenizers.Digits()),
        "Punctuation": with_pieces(3, pre_tokenizers.Punctuation()),
        "Mark": dropped_by(normalizers.StripAccents()),
        "NonspacingMark": dropped_by(bert("strip_accents")),
        "Unprintable": dropped_by(bert("clean_text")) | private,
        "Ideograph": {ord(c) for c in POPULATED if spaced(c) != c},
    } | grapheme_traits()


def normalized() -> set[int]:
    """The characters that normalisation takes apart or reorders."""
    normalize = normalizers.NFKD().normalize_str
    changed = {ord(c) for c in POPULATED if normalize(IOTA_SUBSCRIPT + c) != IOTA_SUBSCRIPT + c}
    return (changed - HANGUL_SYLLABLES) | {ord(IOTA_SUBSCRIPT)}


def capitals() -> dict[str, set[int]]:
    """By the distance to their lower case."""
    lower = normalizers.Lowercase().normalize_str
    found = defaultdict(set)
    for c in POPULATED:
        if len(small := lower(c)) == 1 and small != c:
            found[ord(small) - ord(c)].add(ord(c))
    return {f"Lower{distance:+X}": found[distance] for distance in sorted(found)}


def main() -> None:
    found = categories()
    for name, codes in traits(found["Co"]).items():
        found[name] = codes ^ classes.basis_of(name, found)
    found |= {"Normalized": normalized()} | capitals()
    classes.write(found, f"Written by probe.py, with tokenizers {tokenizers.__version__}.")


if __name__ == "__main__":
    main()
