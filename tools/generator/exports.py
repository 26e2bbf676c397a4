"""Writes the linker's list of what the installed library exports.

That is the public API, and in a version of their own, the internals that the other libraries and
programs of the same build use.
"""

import argparse
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# A function, variable, type or table in the namespace rush, or such a function's static variable.
OURS = re.compile(r"_Z(T[VISTHWC]|GV|T[hv][n\d_]+)?Z?N[KRO]*4rush")
QUALIFIED_NAME = re.compile(r"\brush((?:::~?\w+)+)")
COMMENT_OR_TEXT = re.compile(r'//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"')
NAMESPACE = re.compile(r"\bnamespace\s+([\w:]+)\s*\{")
DEFINED_TYPE = re.compile(r"\b(?:class|struct|union|enum)\s+(?:\[\[.*?\]\]\s*)?(\w+)[^;(){}]*\{")
# What macros make of a module's name.
PASTED_SUFFIX = re.compile(r"(ImplOf|Impl|Options)$")


@dataclass(frozen=True)
class Symbol:
    name: str
    readable: str
    kind: str

    @property
    def is_defined(self) -> bool:
        return self.kind not in "Uwv"

    @property
    def is_inline_function(self) -> bool:
        return self.kind == "W"


class PublicNames:
    """The names in the public headers. Whatever those declare is made of such names alone."""

    def __init__(self, headers: Iterable[Path]) -> None:
        code = COMMENT_OR_TEXT.sub(" ", "\n".join(path.read_text() for path in headers))
        self.words = set(re.findall(r"\w+", code))
        self.scopes = {part for name in NAMESPACE.findall(code) for part in name.split("::")}
        self.scopes |= set(DEFINED_TYPE.findall(code))

    def is_pasted(self, word: str) -> bool:
        return word not in self.words and PASTED_SUFFIX.sub("", word) in self.words

    def declare(self, symbol: Symbol) -> bool:
        if not OURS.match(symbol.name):
            return symbol.name.startswith("rush_") and symbol.name in self.words
        for name in QUALIFIED_NAME.findall(symbol.readable):
            *scopes, last = name.removeprefix("::").replace("~", "").split("::")
            if not all(scope in self.scopes or self.is_pasted(scope) for scope in scopes):
                return False
            if last not in self.words and not self.is_pasted(last):
                return False
        return True


def symbols_of(binary: Path, nm: str = "nm") -> list[Symbol]:
    def lines(*options: str) -> list[list[str]]:
        command = [nm, "--dynamic", "--no-sort", "--without-symbol-versions", *options, str(binary)]
        listing = subprocess.check_output(command, text=True).splitlines()
        return [line.lstrip("0123456789abcdef").split(maxsplit=1) for line in listing]

    return [
        Symbol(name, readable, kind)
        for (kind, name), (_, readable) in zip(lines(), lines("--demangle"), strict=True)
    ]


def version_script(
    library: list[Symbol], users: list[Symbol], public: PublicNames, version: str
) -> str:
    # A variable that an inline function or a template defines must be one in the whole process.
    used = {
        symbol.name
        for symbol in users
        if not symbol.is_defined or (OURS.match(symbol.name) and not symbol.is_inline_function)
    }
    defined = [symbol for symbol in library if symbol.is_defined]
    api = {symbol.name for symbol in defined if public.declare(symbol)}
    internals = {symbol.name for symbol in defined if symbol.name in used} - api

    def listed(names: set[str]) -> str:
        return "  global:\n" + "".join(f"    {name};\n" for name in sorted(names)) if names else ""

    return (
        f"RUSHLIGHT_0 {{\n{listed(api)}  local: *;\n}};\n"
        f"RUSHLIGHT_PRIVATE_{version} {{\n{listed(internals)}}};\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="linked with everything exported")
    parser.add_argument("--users", type=Path, nargs="*", default=[])
    parser.add_argument("--headers", type=Path, nargs="+", required=True, help="folders")
    parser.add_argument("--version", required=True)
    parser.add_argument("--nm", default="nm")
    parser.add_argument("--output", type=Path, required=True)
    options = parser.parse_args()

    public = PublicNames(path for folder in options.headers for path in folder.rglob("*.h"))
    users = [symbol for user in options.users for symbol in symbols_of(user, options.nm)]
    library = symbols_of(options.library, options.nm)
    options.output.write_text(version_script(library, users, public, options.version))


if __name__ == "__main__":
    main()
