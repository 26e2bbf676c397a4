"""Each of our ATen operators has PyTorch's signature."""

import re

import rushlight
import torch


def normal_form(schema):
    # Eager code has no symbolic integers, and results' names do not change a call.
    arguments = str(schema).partition(" -> ")[0].replace("SymInt", "int")
    # Nor does it matter which letter names a written argument.
    letters = list(dict.fromkeys(re.findall(r"\(\w!\)", arguments)))
    arguments = re.sub(r"\(\w!\)", lambda mark: f"({letters.index(mark[0])}!)", arguments)
    results = [
        (str(result.type), str(result.alias_info and result.is_write)) for result in schema.returns
    ]
    return arguments, results


def test_schemas_equal_pytorchs():
    wrong = []
    for full_name, ours in rushlight._C.overloads().items():
        name, _, overload = full_name.partition(".")
        theirs = {s.overload_name: s for s in torch._C._jit_get_schemas_for_operator(name)}
        if overload not in theirs:
            wrong.append(f"{full_name} is none of PyTorch's {list(theirs)}")
        elif normal_form(torch._C.parse_schema(ours)) != normal_form(theirs[overload]):
            wrong.append(f"{ours}\n  is not\n{theirs[overload]}")
    assert not wrong, "\n".join(wrong)
