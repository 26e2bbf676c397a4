"""Every primitive has a derivative, and finite differences confirm every derivative."""

import functools
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import torchvision
from torch.nn import functional

from tools.generator.derivatives import read_derivatives
from tools.generator.table import read_table

from .cases import ENTRIES
from .direct import assert_finite_differences
from .gradient_cases import DOUBLE_DTYPES, ORDERS, gradient_cases_of
from .known_failures import KNOWN_GRADIENT_FAILURES
from .test_opinfo import assert_as_listed
from .test_opinfo_gradients import SAMPLES_IN_OTHERS, run

pytestmark = pytest.mark.cpu_only

aten = torch.ops.aten
TABLES = Path(__file__).parents[2] / "src/ops"
OPERATORS = {op.schema.full_name: op for path in TABLES.rglob("*.ops") for op in read_table(path)}
DERIVATIVES = {
    entry.operator.schema.full_name: entry
    for path in TABLES.rglob("*.derivatives")
    for entry in read_derivatives(path, OPERATORS)
}

WITHOUT_ENTRY = {
    "no floating result": """_assert_async.msg _bisect _combination_positions _integer_list
        _local_scalar_dense _repeat_positions _row_order all.dims any.dims hash_tensor nms nonzero
        nonzero_static""",
    "PyTorch has none either": """geqrf _linalg_eigvals linalg_ldl_factor_ex linalg_ldl_solve
        _ctc_backward""",
    "it runs only while a model loads": "_pack_stacked_weights",
}
WITHOUT_FINITE_DIFFERENCES = {
    "it has no float64 kernel; its gradients are compared with PyTorch's": "_attend _grouped_mm",
    "the entry is an error with a remedy": """_packed_linear _packed_embedding _pack_linear_weight
        _pack_int8_weight _int8_linear _int8_convolution _int8_embedding
        _packed_convolution _pack_convolution_weight""",
    "a narrow weight's entry is the same error": """_narrow_linear _narrow_embedding
        _narrow_convolution _pack_narrow_weight""",
    "the result is drawn anew, and PyTorch defines the gradient": """_standard_gamma binomial
        bernoulli.p poisson normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor""",
}


def names_in(reasons):
    return {name for names in reasons.values() for name in names.split()}


def short(full_name):
    return full_name.partition("::")[2]


def test_every_primitive_has_an_entry():
    lacking = {
        short(name)
        for name, op in OPERATORS.items()
        if op.form == "declared" and op.kind in ("primitive", "dynamic", "view")
        if any(each.holds_tensors for each in op.parameters) and name not in DERIVATIVES
    }
    assert lacking == names_in(WITHOUT_ENTRY)


def numbers(*sizes):
    return torch.rand(sizes, dtype=torch.float64).add(0.5).requires_grad_()


def in_place(method, *args):
    return lambda x, *others: getattr(x.clone(), method)(*args, *others)


def recurrent(cell, width, *state):
    weights = [numbers(width * 2, 3), numbers(width * 2, 2)]
    return cell, numbers(2, 3), state if len(state) > 1 else state[0], *weights


def regions():
    return torch.tensor([[0, 0.3, 0.6, 3.2, 3.9]], dtype=torch.float64)


def fixed():
    return numbers(3).detach()


# Calls of what no OpInfo sample reaches: a function, and then its arguments.
DIRECT_CALLS = {
    "_neg_view": lambda: (aten._neg_view.default, numbers(3)),
    "pad_sequence": lambda: (aten.pad_sequence.default, [numbers(3, 2), numbers(1, 2)]),
    "lstm": lambda: recurrent(torch.lstm_cell, 4, numbers(2, 2), numbers(2, 2)),
    "gru": lambda: recurrent(torch.gru_cell, 3, numbers(2, 2)),
    "igamma": lambda: (torch.igamma, fixed(), numbers(3)),
    "igammac": lambda: (torch.igammac, fixed(), numbers(3)),
    "zeta": lambda: (torch.special.zeta, fixed() + 1, numbers(3)),
    "pinv": lambda: (torch.linalg.pinv, numbers(3, 2), torch.tensor(1e-9, dtype=torch.float64)),
    "weight_norm": lambda: (aten._weight_norm_interface.default, numbers(3, 4), numbers(3, 1)),
    "distances": lambda: (aten._euclidean_dist.default, numbers(3, 2), numbers(4, 2)),
    "masked_softmax": lambda: (aten._masked_softmax.default, numbers(3, 3), torch.eye(3) > 0, 1, 2),
    "rsub": lambda: (aten.rsub.Scalar, numbers(3), 2, 3),
    "pow": lambda: (aten.pow.Scalar, 2, numbers(3)),
    "ldexp_": lambda: (in_place("ldexp_"), numbers(3), numbers(3)),
    "fill_": lambda: (in_place("fill_"), numbers(3), numbers()),
    "roi_align": lambda: (torchvision.ops.roi_align, numbers(1, 2, 5, 5), regions(), 2),
    "roi_pool": lambda: (torchvision.ops.roi_pool, numbers(1, 2, 5, 5), regions(), 2),
    "deform_conv2d": lambda: (
        functools.partial(torchvision.ops.deform_conv2d, mask=numbers(1, 4, 2, 2).detach()),
        *(numbers(1, 2, 3, 3), numbers(1, 8, 2, 2), numbers(2, 2, 2, 2)),
    ),
    "convolution": lambda: (functional.conv2d, numbers(1, 2, 3, 3), numbers(2, 2, 2, 2)),
}
for operator in aten.add_, aten.sub_, aten.mul_, aten.div_:
    DIRECT_CALLS[operator.__name__] = lambda op=operator: (
        lambda x: op.Scalar(x.clone(), 3),
        numbers(3),
    )
for label, (method, *arguments) in {
    **{name: [name] for name in ("uniform_", "normal_", "exponential_", "cauchy_", "log_normal_")},
    "geometric_": ["geometric_", 0.5],
    "random_": ["random_"],
    "random_.from": ["random_", 1, 5],
    "squeeze_": ["squeeze_"],
    "squeeze_.dim": ["squeeze_", 1],
    "squeeze_.dims": ["squeeze_", [1]],
    "unsqueeze_": ["unsqueeze_", 0],
    "transpose_": ["transpose_", 0, 1],
    "t_": ["t_"],
    "as_strided_": ["as_strided_", [2, 2], [1, 1]],
}.items():
    DIRECT_CALLS[label] = lambda m=method, a=arguments: (in_place(m, *a), numbers(3, 1))


@pytest.mark.parametrize("name", DIRECT_CALLS)
def test_finite_differences_of_a_direct_call(name):
    assert assert_finite_differences(*DIRECT_CALLS[name]())


@pytest.mark.full
def test_finite_differences_reach_every_derivative():
    cases = [case for name in ENTRIES for case in gradient_cases_of(name, DOUBLE_DTYPES, ORDERS)]
    # The check of the second order includes that of the first.
    second = {c for c in cases if c.form == "second_order" and c not in KNOWN_GRADIENT_FAILURES}
    covered = {replace(case, form="first_order") for case in second}
    cases = [case for case in cases if case not in covered]
    results = run(cases, SAMPLES_IN_OTHERS)
    assert_as_listed(results, KNOWN_GRADIENT_FAILURES)
    reached = {name for result in results for name in result.reached}
    for make_call in DIRECT_CALLS.values():
        reached |= assert_finite_differences(*make_call())
    # An in-place form with no entry of its own has that of its functional form.
    entries = {n if n in DERIVATIVES else OPERATORS[n].functional.schema.full_name for n in reached}
    unreached = {name for name, entry in DERIVATIVES.items() if entry.formulas} - entries
    assert set(map(short, unreached)) == names_in(WITHOUT_FINITE_DIFFERENCES)
