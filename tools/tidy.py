"""Runs clang-tidy on the C++ files that changed, in parallel, and remembers what passed.

Most of its time goes into standard headers, so several files are checked as one translation unit.
A .cu file is parsed as C++, as the CUDA simulator compiles it.

A pass is remembered under a hash of the file, the project headers that it includes, its macros,
the configuration and the tool's version. No path outside the tree is part of it, so checkouts
share their passes.
"""

import argparse
import functools
import hashlib
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIGURATION = ROOT / ".clang-tidy"
CLANG_TIDY = "clang-tidy-19"
# A Highway file is otherwise parsed once for each instruction set.
EXTRA_FLAGS = ("-DHWY_COMPILE_ONLY_STATIC",)
# Every header of the tree, whichever folder it is in. The configuration excludes generated ones.
OPTIONS = ("--quiet", f"--config-file={CONFIGURATION}", f"--header-filter=^{re.escape(str(ROOT))}/")
FILES_PER_BATCH = 8
RECENT_SECONDS = 3 * 60 * 60
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    # The file itself and every header of the project that it includes, directly or not.
    files: frozenset[Path]

    def fingerprint(self, settings: bytes) -> str:
        macros = " ".join(flag for flag in self.flags if flag[:2] == "-D").replace(str(ROOT), "")
        contents = sorted(hashlib.sha256(path.read_bytes()).digest() for path in self.files)
        return hashlib.sha256(b"".join([settings, macros.encode(), *contents])).hexdigest()


def find_headers(names: list[str], folders: tuple[Path, ...]) -> list[Path]:
    found = []
    for name in names:
        candidates = (folder / name for folder in folders)
        found += [candidate.resolve() for candidate in candidates if candidate.is_file()][:1]
    return found


@functools.cache
def direct_includes(path: Path, folders: tuple[Path, ...]) -> list[Path]:
    return find_headers(INCLUDE.findall(path.read_text()), (path.parent, *folders))


def parsing_flags(command: str) -> Iterator[str]:
    """Those that decide how a file parses. Warnings and the precompiled header are GCC's own."""
    words = iter(shlex.split(command))
    for word in words:
        if word == "-isystem":
            yield word + next(words)
        elif word == "-include" and "cmake_pch" not in (header := next(words)):
            yield f"--include={header}"
        elif word.startswith(("-D", "-I", "-m", "-std=")):
            yield word
    yield from EXTRA_FLAGS


def read_sources(build: Path) -> list[Source]:
    sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path, flags = Path(entry["file"]).resolve(), tuple(parsing_flags(entry["command"]))
        if not path.is_relative_to(ROOT) or path.is_relative_to(build):
            continue
        folders = tuple(Path(flag[2:]) for flag in flags if flag[:2] == "-I")
        forced = [flag.partition("=")[2] for flag in flags if flag.startswith("--include=")]
        files, unread = set(), [path, *find_headers(forced, folders)]
        while unread:
            files.add(file := unread.pop())
            unread += [header for header in direct_includes(file, folders) if header not in files]
        sources[path] = Source(path, flags, frozenset(files))
    return list(sources.values())


def git(*arguments: str) -> list[str]:
    """The lines that the command prints, or none if it fails."""
    process = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True)
    return process.stdout.splitlines() if process.returncode == 0 else []


def default_base() -> str | None:
    """Where this branch left origin/main; on origin/main itself, three hours before its tip."""
    fork = git("merge-base", "HEAD", "origin/main")
    if fork and fork != git("rev-parse", "HEAD"):
        return fork[0]
    for newest in git("log", "-1", "--format=%ct"):
        for commit in git("rev-list", "-1", f"--before=@{int(newest) - RECENT_SECONDS}", "HEAD"):
            return commit
    return None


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


def batches(sources: list[Source]) -> Iterator[list[Source]]:
    """Sources that parse alike. A program goes alone, as two `main`s would clash."""
    programs = [source for source in sources if "\nint main(" in source.path.read_text()]
    yield from ([program] for program in programs)
    ordered = sorted(set(sources) - set(programs), key=lambda source: (source.flags, source.path))
    for _, group in itertools.groupby(ordered, key=lambda source: source.flags):
        while batch := list(itertools.islice(group, FILES_PER_BATCH)):
            yield batch


def check(batch: list[Source]) -> list[Source]:
    """Prints the findings, and returns the sources that passed."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{source.path}"\n' for source in batch)
        unit.flush()
        command = [CLANG_TIDY, *OPTIONS, unit.name, "--"]
        process = subprocess.run([*command, *batch[0].flags], capture_output=True, text=True)
    if process.returncode == 0:
        return batch
    if "clang-diagnostic-error" in process.stdout and (half := len(batch) // 2):
        return check(batch[:half]) + check(batch[half:])  # Two files' private names may clash.
    print(process.stdout or process.stderr, flush=True)
    return []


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

    version = subprocess.check_output([CLANG_TIDY, "--version"]).splitlines()[0]
    settings = version + CONFIGURATION.read_bytes()
    options.cache.mkdir(parents=True, exist_ok=True)
    records = {source: options.cache / source.fingerprint(settings) for source in sources}
    pending = [source for source in sources if not records[source].exists()]
    print(f"clang-tidy: {len(sources)} changed, {len(pending)} not checked before", flush=True)

    with ThreadPoolExecutor(options.jobs) as pool:
        for source in itertools.chain.from_iterable(pool.map(check, batches(pending))):
            records[source].touch()
    return 0 if all(record.exists() for record in records.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
