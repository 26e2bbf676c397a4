"""The table of what passes. A case that is missing, listed or only rounded counts as a failure."""

from collections import Counter, defaultdict

import rushlight
import torch

from .cases import FORMS, cases_of
from .gradient_cases import ORDERS
from .isolate import run_isolated

STATUSES = ("passed", "rounded", "failed", "missing")
OTHER_MAIN_DTYPES = ("float64", "float16", "bfloat16", "int64", "bool", "complex64")


def core_overloads():
    names = (name.removeprefix("aten::") for name in torch._C._dispatch_get_all_op_names())
    parts = (name.partition(".") for name in names if "::" not in name)
    overloads = [
        getattr(getattr(torch.ops.aten, name), rest or "default") for name, _, rest in parts
    ]
    return {each.name(): each for each in overloads if torch.Tag.core in each.tags}


def passing_pairs(results):
    """By entry and dtype: whether all samples pass in all forms. Errors count under float32."""
    statuses = defaultdict(set)
    for result in results:
        if result.case.form != "errors":
            statuses[result.case.entry, result.case.dtype].add(result.status)
    for result in results:
        if result.case.form == "errors" and (result.case.entry, "float32") in statuses:
            statuses[result.case.entry, "float32"].add(result.status)
    return {pair: seen - {"empty"} == {"passed"} for pair, seen in statuses.items()}


def share(pairs, dtypes):
    verdicts = [passes for (_, dtype), passes in pairs.items() if dtype in dtypes]
    return sum(verdicts), len(verdicts)


def _percentage(pairs, dtypes):
    passed, total = share(pairs, dtypes)
    return f"{passed} of {total} ({passed / total:.1%})" if total else ""


def print_table(results):
    print("\nEntries that pass / differ by rounding / fail / need something that is missing\n")
    dtypes = list(dict.fromkeys(result.case.dtype for result in results))
    forms = [form for form in FORMS if any(result.case.form == form for result in results)]
    counts = Counter((each.case.dtype, each.case.form, each.status) for each in results)
    pairs = passing_pairs(results)
    print(f"{'':10}" + "".join(f"{form:>15}" for form in forms) + "   pass in every form")
    for dtype in dtypes:
        cells = [[counts[dtype, form, status] for status in STATUSES] for form in forms]
        row = "".join(f"{'/'.join(map(str, cell)) if any(cell) else '':>15}" for cell in cells)
        print(f"{dtype:10}{row}   {_percentage(pairs, [dtype])}")
    print(f"\n{', '.join(OTHER_MAIN_DTYPES)} together: {_percentage(pairs, OTHER_MAIN_DTYPES)}")


def print_unreached(results):
    ours = set(rushlight._C.overloads())
    core = core_overloads()
    print(f"Core ATen overloads that we have: {len(core.keys() & ours)} of {len(core)}")
    unreached = sorted(ours - {name for result in results for name in result.reached})
    print(f"\nNo sample reached {len(unreached)} of our {len(ours)} overloads:")
    print(" ".join(name.removeprefix("aten::") for name in unreached))


def print_gradient_share(results, jobs):
    """Prints, and returns, how many entries have PyTorch's gradients, of how many that should."""
    compared = passing_pairs([each for each in results if each.case.form not in ORDERS])
    for dtype in dict.fromkeys(dtype for _, dtype in compared):
        print(f"Gradients match in {dtype}: {_percentage(compared, [dtype])}")
    for form in ORDERS:
        if pairs := passing_pairs([each for each in results if each.case.form == form]):
            for dtype in dict.fromkeys(dtype for _, dtype in pairs):
                print(f"Finite differences, {form} in {dtype}: {_percentage(pairs, [dtype])}")
    names = [name for name, dtype in compared if dtype == "float32"]
    cases = [case for name in names for case in cases_of(name, ["float32"], FORMS[:-1])]
    forward = passing_pairs(list(run_isolated(cases, jobs)))
    eligible = {pair: compared[pair] for pair, passes in forward.items() if passes}
    if eligible:
        figure = _percentage(eligible, ["float32"])
        print(f"Of the differentiable entries that pass forward in float32, {figure} match")
    return share(eligible, ["float32"])
