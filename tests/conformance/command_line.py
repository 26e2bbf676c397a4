"""Runs PyTorch's OpInfo samples against Rushlight, and prints what differs.

PYTHONPATH=build/release/python:tests python -m conformance add 'nn.functional.conv*'
PYTHONPATH=build/release/python:tests python -m conformance --coverage
PYTHONPATH=build/release/python:tests python -m conformance 'linalg.*' --gradients
"""

import argparse
import fnmatch
import itertools
import sys
from collections import Counter

import devices

from .cases import DTYPES, ENTRIES, FORMS, cases_of
from .coverage import print_gradient_share, print_table, print_unreached
from .gradient_cases import (
    COMPARED_FORMS,
    DOUBLE_DTYPES,
    ORDERS,
    gradient_cases_of,
    run_gradient_case,
)
from .isolate import run_isolated
from .known_failures import KNOWN_FAILURES, KNOWN_GRADIENT_FAILURES, complaints_about


def available(arguments):
    """The default dtypes and all the forms of the checks that were asked for."""
    if not arguments.differentiates:
        return DTYPES, FORMS
    dtypes, forms = (["float32"], COMPARED_FORMS) if arguments.gradients else ([], ())
    if arguments.finite_differences:
        return [*dtypes, *DOUBLE_DTYPES], [*forms, *ORDERS]
    return dtypes, forms


def parse_arguments():
    parser = argparse.ArgumentParser(
        "conformance", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("entries", nargs="*", help="OpInfo names or patterns; nn.functional. may be left out")
    add("--gradients", action="store_true", help="compare gradients, by default in float32")
    add("--finite-differences", action="store_true", help="check the first and second order")
    add("--dtypes", help=f"default: {','.join(DTYPES)}")
    add("--forms", help=f"default: {','.join(FORMS[:-1])}; also reference, all")
    add("--device", choices=[*devices.DEVICES, "meta"], help="meta compares all but the values")
    add("--samples", type=int, help="run a seeded choice of this many samples of each case")
    add("--jobs", type=int, default=1, help="how many cases to run at once")
    add("--show", type=int, default=3, help="the most failures to print for an entry")
    add("--coverage", action="store_true", help="print the table, and the overloads not reached")
    arguments = parser.parse_args()

    arguments.differentiates = arguments.gradients or arguments.finite_differences
    if arguments.differentiates and arguments.device == "meta":
        parser.error("gradients need values, which meta has none of")
    if arguments.finite_differences and devices.tested_device() != "cpu":
        parser.error("finite differences are checked on the CPU only")
    dtypes, forms = available(arguments)
    arguments.dtypes = arguments.dtypes.split(",") if arguments.dtypes else dtypes
    if arguments.forms in (None, "all"):
        arguments.forms = [form for form in forms if form != "reference" or arguments.forms]
    else:
        arguments.forms = arguments.forms.split(",")
    if unknown := set(arguments.forms) - set(forms):
        parser.error(f"there is no form {unknown.pop()}")
    names = {}
    for pattern in arguments.entries or ["*"]:
        patterns = [pattern, f"{pattern}.*", f"nn.functional.{pattern}"]
        patterns.append(f"nn.functional.{pattern}.*")
        found = [name for each in patterns for name in fnmatch.filter(ENTRIES, each)]
        if not found:
            print(f"{pattern}: there is no such entry", file=sys.stderr)
        names |= dict.fromkeys(found)
    if not names:
        parser.error("there is nothing to run")
    arguments.entries = list(names)
    return arguments


def print_entry(name, results, known, most_failures):
    """One line, and one for each different kind of failure. Returns whether all is as listed."""
    failed = [result for result in results if complaints_about(result, known)]
    is_listed = any(result.failures or result.missing for result in results)
    missing = sorted({need.removeprefix("aten::") for each in results for need in each.missing})
    rounded = sum(result.rounded for result in results)
    print(
        f"{'FAIL' if failed else 'list' if is_listed else 'ok  '} {name}: "
        f"{sum(result.passed for result in results)} samples pass"
        + (f", {rounded} differ by rounding" if rounded else "")
        + (f"; missing {' '.join(missing)}" if missing else ""),
        flush=True,
    )
    if rounded:
        cases = (f"{each.case.dtype} {each.case.form}" for each in results if each.rounded)
        print(f"     rounded in {', '.join(cases)}")
    if failed:
        dtypes = dict.fromkeys(result.case.dtype for result in failed)
        forms = dict.fromkeys(result.case.form for result in failed)
        print(f"     fails in {' '.join(dtypes)} | {' '.join(forms)}")
    kinds = {}
    for result in failed:
        for complaint in complaints_about(result, known):
            kind = "".join(filter(str.isalpha, complaint.partition("): ")[2] or complaint))[:40]
            kinds.setdefault(kind, f"{result.case.dtype} {result.case.form} {complaint}")
    for line in list(kinds.values())[:most_failures]:
        print(f"     {line}")
    return not failed


def main():
    arguments = parse_arguments()
    if arguments.differentiates:
        find_cases, known = gradient_cases_of, KNOWN_GRADIENT_FAILURES
        options = {"run": run_gradient_case}
    else:
        find_cases, known = cases_of, KNOWN_FAILURES
        options = {"device": "meta"} if arguments.device == "meta" else {}
    cases = [
        case
        for name in arguments.entries
        for case in find_cases(name, arguments.dtypes, arguments.forms)
    ]
    stream = run_isolated(cases, arguments.jobs, most_samples=arguments.samples, **options)
    results, all_well = [], True
    for name, group in itertools.groupby(stream, lambda result: result.case.entry):
        of_entry = list(group)
        all_well &= print_entry(name, of_entry, known, arguments.show)
        results += of_entry
    counts = Counter(result.status for result in results)
    print("Cases:", ", ".join(f"{count} {status}" for status, count in sorted(counts.items())))
    if arguments.coverage and arguments.differentiates:
        print_gradient_share(results, arguments.jobs)
    elif arguments.coverage:
        print_table(results)
        print_unreached(results)
    return 0 if all_well else 1
