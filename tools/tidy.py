"""Runs clang-tidy on the C++ files that changed, in parallel, and remembers what passed.

A pass is remembered under a hash of the file, the project headers that it includes, its macros,
the configuration and the tool's version. No path outside the tree is part of it, so checkouts
share their passes.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIGURATION = ROOT / ".clang-tidy"
CLANG_TIDY = (
    "clang-tidy-19",
    "--quiet",
    # A Highway file is otherwise parsed once for each instruction set.
    "--extra-arg=-DHWY_COMPILE_ONLY_STATIC",
    # The compile commands are GCC's.
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-ignored-optimization-argument",
)
RECENT_COMMITS = 20
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


@dataclass(frozen=True)
class Source:
    path: Path
    macros: tuple[str, ...]
    # The file itself and every header of the project that it includes, directly or not.
    files: frozenset[Path]

    def fingerprint(self, settings: bytes) -> str:
        macros = " ".join(self.macros).replace(str(ROOT), "")
        contents = sorted(hashlib.sha256(path.read_bytes()).digest() for path in self.files)
        return hashlib.sha256(b"".join([settings, macros.encode(), *contents])).hexdigest()


@functools.cache
def direct_includes(path: Path, folders: tuple[Path, ...]) -> list[Path]:
    found = []
    for name in INCLUDE.findall(path.read_text()):
        candidates = (folder / name for folder in (path.parent, *folders))
        found += [candidate.resolve() for candidate in candidates if candidate.is_file()][:1]
    return found


def read_sources(build: Path) -> list[Source]:
    sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path, flags = Path(entry["file"]).resolve(), shlex.split(entry["command"])
        if not path.is_relative_to(ROOT) or path.is_relative_to(build):
            continue
        folders = tuple(Path(entry["directory"], flag[2:]) for flag in flags if flag[:2] == "-I")
        files, unread = set(), [path]
        while unread:
            files.add(file := unread.pop())
            unread += [header for header in direct_includes(file, folders) if header not in files]
        macros = tuple(flag for flag in flags if flag.startswith("-D"))
        sources[path] = Source(path, macros, frozenset(files))
    return list(sources.values())


def git(*arguments: str) -> list[str]:
    """The lines that the command prints, or none if it fails."""
    process = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True)
    return process.stdout.splitlines() if process.returncode == 0 else []


def default_base() -> str | None:
    """Where this branch left origin/main; on origin/main itself, some commits back."""
    fork = git("merge-base", "HEAD", "origin/main")
    if fork and fork != git("rev-parse", "HEAD"):
        return fork[0]
    return next(iter(git("rev-parse", "--verify", f"HEAD~{RECENT_COMMITS}")), None)


def select_changed(sources: list[Source], base: str) -> list[Source]:
    """The changed sources, and for each other changed header the lightest source that has it."""
    if not git("rev-parse", "--verify", f"{base}^{{commit}}"):
        sys.exit(f"clang-tidy: the base {base!r} is not a commit")
    names = git("diff", "--name-only", base) + git("ls-files", "--others", "--exclude-standard")
    changed = {ROOT / name for name in names}
    if CONFIGURATION in changed:
        return sources
    selected = [source for source in sources if source.path in changed]
    for header in sorted(changed):
        users = [source for source in sources if header in source.files]
        if users and not any(user in selected for user in users):
            selected.append(min(users, key=lambda user: len(user.files)))
    return selected


def check(source: Source, build: Path, record: Path) -> bool:
    command = [*CLANG_TIDY, "-p", str(build), str(source.path)]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode != 0:
        print(f"{source.path.relative_to(ROOT)}:\n{process.stdout}{process.stderr}", flush=True)
        return False
    record.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="has compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="where passes are remembered")
    parser.add_argument("--base", help=f"a commit, or 'all'. Default: {default_base.__doc__}")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    build = options.build.resolve()
    sources = read_sources(build)
    base = options.base or default_base()
    if base not in (None, "all"):
        sources = select_changed(sources, str(base))

    version = subprocess.check_output([CLANG_TIDY[0], "--version"]).splitlines()[0]
    settings = version + " ".join(CLANG_TIDY).encode() + CONFIGURATION.read_bytes()
    options.cache.mkdir(parents=True, exist_ok=True)
    records = {source: options.cache / source.fingerprint(settings) for source in sources}
    pending = [source for source in sources if not records[source].exists()]
    print(f"clang-tidy: {len(sources)} changed, {len(pending)} not checked before", flush=True)

    with ThreadPoolExecutor(options.jobs) as pool:
        passed = list(pool.map(lambda source: check(source, build, records[source]), pending))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
