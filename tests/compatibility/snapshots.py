"""What releases have promised: the operators' schemas and the C API. Run it to record today's.

Recording refuses to drop or change a promise.
"""

import re
import sys
from pathlib import Path

import rushlight
import torch

HERE = Path(__file__).parent
C_HEADER = HERE.parent.parent / "include/rushlight/c_api.h"


def current_schemas():
    return sorted(rushlight._C.overloads().values())


def _described(argument, alias_names):
    alias = argument.alias_info
    sets = (
        [alias_names.setdefault(name, len(alias_names)) for name in alias.before_set]
        if alias
        else []
    )
    default = [repr(argument.default_value)] if argument.has_default_value() else []
    return (str(argument.real_type), argument.N, argument.is_write, sets), default


def schema_break(old_text, new_text):
    """Why some call of the old schema would not mean the same under the new, or None."""
    old, new = map(torch._C.parse_schema, (old_text, new_text))
    old_aliases, new_aliases = {}, {}
    now = {argument.name: argument for argument in new.arguments}
    for argument in old.arguments:
        if argument.name not in now:
            return f"the argument {argument.name} is gone"
        kind, default = _described(argument, old_aliases)
        new_kind, new_default = _described(now[argument.name], new_aliases)
        if kind != new_kind or default not in ([], new_default):
            return f"the argument {argument.name} has changed"
    # C++ passes keyword-only arguments by position too.
    for was, is_now in zip(old.arguments, new.arguments, strict=False):
        if was.name != is_now.name or (is_now.kwarg_only and not was.kwarg_only):
            return f"the argument {was.name} has moved"
    for added in new.arguments[len(old.arguments) :]:
        if not added.has_default_value():
            return f"the new argument {added.name} has no default"
    results = [
        [(result.name, _described(result, aliases)) for result in schema.returns]
        for schema, aliases in ((old, old_aliases), (new, new_aliases))
    ]
    return None if results[0] == results[1] else "its results have changed"


def broken_schemas(recorded, current):
    def name_of(schema):
        return schema.partition("(")[0]

    now = {name_of(schema): schema for schema in current}
    problems = []
    for schema in recorded:
        new = now.get(name_of(schema))
        if new != schema and (why := schema_break(schema, new) if new else "it is gone"):
            problems.append(f"{name_of(schema)}: {why}")
    return problems


def c_declarations(header):
    """A line for each function, struct, constant and alias, with no names of parameters."""
    code = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    code = re.sub(
        r"#ifdef (DLPACK_MAJOR_VERSION|__cplusplus)\n.*?#(else|endif)", "", code, flags=re.DOTALL
    )
    code = " ".join(re.sub(r"^#.*", "", code, flags=re.MULTILINE).split())
    lines = [f"constant {name}: {value}" for name, value in re.findall(r"(RUSH_\w+) = (\d+)", code)]
    structs = re.compile(r"typedef struct (\w+) \{ (.*?) \} \1;")
    lines += [f"struct {name}: {members}" for name, members in structs.findall(code)]
    code = structs.sub("", code)
    lines += [
        f"alias {name}: {kind}" for kind, name in re.findall(r"typedef ([\w ]+) (\w+);", code)
    ]
    for result, name, parameters in re.findall(r"([\w *]+) (rush_\w+)\((.*?)\);", code):
        types = re.sub(r"(?<=[\w*]) \w+(?=,|\)|$)", "", parameters.strip())
        lines.append(f"function {name}: {result.strip()} ({types})")
    return lines


def broken_declarations(recorded, current):
    now = dict(line.split(": ", 1) for line in current)
    problems = []
    for name, meaning in (line.split(": ", 1) for line in recorded):
        may_grow = name.startswith("struct") and name.endswith(("Options", "Info"))
        if name not in now:
            problems.append(f"{name} is gone")
        elif now[name] != meaning and not (may_grow and now[name].startswith(meaning)):
            problems.append(f"{name} has changed")
    return problems


SNAPSHOTS = {
    "schemas.txt": (current_schemas, broken_schemas),
    "c_api.txt": (lambda: c_declarations(C_HEADER.read_text()), broken_declarations),
}


def broken_promises(name):
    current, broken = SNAPSHOTS[name]
    return broken((HERE / name).read_text().splitlines(), current())


if __name__ == "__main__":
    for name, (current, _) in SNAPSHOTS.items():
        if problems := broken_promises(name):
            sys.exit("\n".join(problems))
        (HERE / name).write_text("\n".join(current()) + "\n")
