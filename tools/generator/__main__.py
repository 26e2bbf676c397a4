"""Usage: python -m generator SOURCE_ROOT OUTPUT_FOLDER"""

import sys
from pathlib import Path

from . import derivatives, headers, registration, wrappers
from .table import Operator, TableError, read_table


def generate(root: Path) -> dict[str, str]:
    """Returns the text of each file, by its path in the output folder."""
    tables = {}
    for path in sorted(root.glob("src/ops/**/*.ops")):
        if path.stem in tables:
            raise TableError(f"two tables are named {path.name}; rename or merge them")
        tables[path.stem] = read_table(path)
    operators: dict[str, Operator] = {}
    for operator in (operator for table in tables.values() for operator in table):
        if operators.setdefault(operator.schema.full_name, operator) is not operator:
            raise TableError(f"{operator.schema.full_name} is declared twice")
    ordered = [operators[name] for name in sorted(operators)]

    files = headers.all_headers(ordered)
    files |= {f"src/{name}.cpp": wrappers.source(table) for name, table in tables.items()}
    files |= derivatives.all_sources(root, operators)
    files["src/all_operators.cpp"] = wrappers.registry(ordered)
    files["src/register_cpu.cpp"] = registration.source(root / "src/backends/cpu", "rush::cpu")
    return files


def write_changed(files: dict[str, str], output: Path) -> None:
    """Writes the files whose text changed, and removes those that are no longer generated."""
    wanted = {output / name: text for name, text in files.items()}
    for path, body in wanted.items():
        registration.write_if_changed(path, body)
    # Only in its own folders: CMake writes the headers of compat/ beside them.
    for folder in {name.partition("/")[0] for name in files}:
        for path in (output / folder).rglob("*.*"):
            if path not in wanted:
                path.unlink()


def main() -> None:
    root, output = map(Path, sys.argv[1:])
    try:
        write_changed(generate(root), output)
    except TableError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
