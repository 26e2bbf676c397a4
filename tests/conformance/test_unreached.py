"""The overloads that no OpInfo sample reaches, called directly."""

import contextlib

import pytest
import rushlight
import torch

from .cases import DTYPES, ENTRIES, own_tolerances
from .compare import Comparison, assert_same_call
from .relatives import Relatives, shared_overloads

aten = torch.ops.aten

# Elementwise, though PyTorch does not tag them so.
UNTAGGED = {
    *("and", "or", "xor", "lshift", "rshift", "iand", "ior", "ixor", "ilshift", "irshift"),
    *("floor_divide", "true_divide", "where", "gelu", "hardswish", "leaky_relu", "relu6", "rsub"),
    *("absolute", "negative", "fix", "subtract", "multiply", "divide", "not_equal"),
    *("less", "less_equal", "greater", "greater_equal"),
    *("arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh", "arctan2"),
}


def is_elementwise(overload):
    name = overload._opname.strip("_")
    functional = getattr(aten, name, overload.overloadpacket)
    tags = [tag for each in functional.overloads() for tag in getattr(functional, each).tags]
    required = {str(a.type) for a in overload._schema.arguments if not a.has_default_value()}
    is_named = name in UNTAGGED or (torch.Tag.pointwise in tags and name not in ("max", "min"))
    return is_named and required <= {"Tensor", "number", "Optional[str]"}


def arguments_for(overload, dtype):
    numbers = iter([2, 3, 5])
    values = {
        "Tensor": lambda: torch.randint(1, 7, (3, 2)).to(dtype).T,
        "number": lambda: next(numbers),
        "Optional[str]": lambda: "floor",
    }
    values |= {f"Optional[{kind}]": values[kind] for kind in ("Tensor", "number")}
    given = {}
    for argument in overload._schema.arguments:
        if argument.is_out and argument.name == "exponent":
            given[argument.name] = torch.empty(0, dtype=torch.int32)
        elif argument.is_out:
            given[argument.name] = torch.empty(0, dtype=dtype)
        elif argument.name in ("condition", "mask"):
            given[argument.name] = torch.rand(2, 3) < 0.5
        elif argument.name == "value" and str(argument.type) == "Tensor":
            given[argument.name] = torch.tensor(4, dtype=dtype)
        elif str(argument.type) in values:
            given[argument.name] = values[str(argument.type)]()
    return given


ELEMENTWISE = list(filter(is_elementwise, shared_overloads()))


def test_every_form_of_every_elementwise_operator():
    """In each dtype both give one result or one type of error, and some dtype gives a result."""
    faults = []
    for overload in ELEMENTWISE:
        results = 0
        entry = ENTRIES.get(overload._opname.replace("special_", "special."))
        comparison = Comparison(tolerances=own_tolerances(entry) if entry else {})
        for dtype in DTYPES:
            given = arguments_for(overload, getattr(torch, dtype))
            try:
                with contextlib.suppress(RuntimeError, TypeError, ValueError):
                    comparison.call(overload, **given)
                    results += 1
            except AssertionError as mismatch:
                faults.append(str(mismatch))
                break
        else:
            if results == 0:
                faults.append(f"{overload}: no call succeeded")
    assert ELEMENTWISE
    assert not faults, "\n".join(faults)


DIFFERENT_RELATIVES = {
    "addbmm_": "PyTorch's grows its tensor",
    "binary_cross_entropy.out": "PyTorch's reduces wrongly into a 0-d out",
    "fft_ihfft2.out": "PyTorch leaves it unwritten for one dimension",
    "fft_ihfftn.out": "likewise",
}
# Whether these miss the tolerance depends on the random numbers, and on PyTorch's FFT library.
ROUNDING_RELATIVES = {"fft_hfft2", "fft_hfft2.out"}


@pytest.mark.full
def test_the_relatives_of_every_entry():
    relatives = Relatives()
    for entry in ENTRIES.values():
        if entry.supported_dtypes("cpu") and not entry.name.startswith("jiterator"):
            relatives.run_entry(entry)
    found = {name.removeprefix("aten::"): why for name, why in relatives.mismatches.items()}
    assert found.keys() - ROUNDING_RELATIVES == DIFFERENT_RELATIVES.keys(), found
    assert sum(count > 0 for count in relatives.successes.values()) > len(ENTRIES)


def x(*sizes, dtype=torch.float32):
    return (torch.randn(sizes or (2, 3, 4)) * 4).to(dtype)


def out(dtype=torch.float32):
    return {"out": torch.empty(0, dtype=dtype)}


def calls():
    torch.manual_seed(0)
    yield aten._assert_async.default, (torch.ones(1),)
    yield aten._assert_async.msg, (torch.ones(1), "no")
    yield aten._assert_scalar.default, (True, "no")
    yield aten._assert_tensor_metadata.default, (x(), [2, 3, 4], [12, 4, 1], torch.float32)
    yield aten._local_scalar_dense.default, (x(1),)
    yield aten._prelu_kernel.default, (x(), x(3, 1))
    yield aten._to_copy.default, (x().mT,), {"dtype": torch.int16}
    yield aten._unsafe_view.default, (x(), [6, -1])
    yield aten.alias.default, (x()[1],)
    yield aten.copy.default, (x(), x(4, dtype=torch.int32))
    yield aten.copy_.default, (x()[:, 1], x(4, dtype=torch.float64))
    yield aten.fill.Tensor, (x(), torch.tensor(2))
    yield aten.fill_.Tensor, (x()[:, 1], torch.tensor(2))
    yield aten.glu.out, (x(),), out()
    yield aten.lift_fresh_copy.default, (x(),)
    yield aten.moveaxis.int, (x(), 0, -1)
    yield aten.moveaxis.intlist, (x(), [0, 1], [2, 0])
    yield aten.norm.Scalar, (x(), 3)
    yield aten.norm.ScalarOpt_dim, (x(), 1, [0, 2], True)
    yield aten.norm.ScalarOpt_dim_dtype, (x(), None, [1], False), {"dtype": torch.float64}
    yield aten.norm.ScalarOpt_dtype, (x(), 2), {"dtype": torch.float64}
    yield aten.prod.int_out, (x(), 1), out()
    yield aten.split.sizes, (x(), [1, 3], -1)
    yield aten.sum.IntList_out, (x(), [0, 2]), out()
    yield aten.swapaxes.default, (x(), 0, 2)
    yield aten.swapdims.default, (x(), -1, 1)
    yield aten.sym_constrain_range.default, (5,), {"min": 2, "max": 5}
    yield aten.sym_constrain_range_for_size.default, (0,)
    yield aten._weight_norm.default, (x(3, 4, 5), x(3, 1, 1))
    yield aten._weight_norm.default, (x(3, 4, 5), x(1, 4, 1), 1)
    yield aten._weight_norm.default, (x(3, 4, 5), x(1, 1, 5), 2)
    yield aten._weight_norm.default, (x(3, 4, 5), torch.tensor(2.0), -1)
    yield aten._weight_norm.default, (x(3), x(3))
    yield aten.sym_numel.default, (x(),)
    yield aten.sym_size.int, (x(), -1)
    yield aten.sym_storage_offset.default, (x()[1],)
    yield aten.sym_stride.int, (x(), 1)
    yield aten.to.dtype_layout, (x(),), {"dtype": torch.float16}
    yield aten.to.other, (x(), x(1, dtype=torch.int64))
    yield aten.type_as.default, (x(), x(1, dtype=torch.bfloat16))
    yield aten.view.dtype, (x()[1], torch.int16)
    yield aten._neg_view.default, (x(),)
    yield aten._upsample_bicubic2d_aa.default, (x(1, 2, 9, 7), [4, 3], False)
    yield (
        aten._native_batch_norm_legit_no_training.default,
        (x(), x(3), x(3), x(3), x(3).abs(), 0.1, 1e-5),
    )
    window = [2, 1], [1, 0], [1, 2], False, [0, 0], 2
    yield aten._convolution.default, (x(1, 4, 5, 6), x(2, 2, 2, 2), x(2), *window, *[False] * 4)
    yield aten.embedding_renorm_.default, (x(5, 3), torch.tensor([[0, 3], [3, 4]]), 2.0, 2.0)
    yield aten.native_dropout.default, (x(), 0.3, False)
    yield from calls_with_outputs()
    yield from scatters_that_reduce()


def calls_with_outputs():
    matrix, small = x(4, 3), x(20, 8, dtype=torch.int8)
    yield aten._addmm_activation.out, (x(4), matrix, matrix.T), out()
    yield aten._int_mm.out, (small, small[:8]), {"out": x(20, 8, dtype=torch.int32)}
    yield aten.chain_matmul.out, ([matrix, matrix.T.sign(), matrix.sign()],), out()
    yield aten.frobenius_norm.out, (x(), [0, 2]), out()
    yield aten.linalg_cond.p_str_out, (x(3, 3) + 20 * torch.eye(3), "fro"), out()
    yield aten.linalg_matrix_rank.out, (matrix, 0.1), out(torch.int64)
    yield aten.linalg_matrix_rank.out_tol_tensor, (matrix, torch.tensor(0.1)), out(torch.int64)
    yield aten.linalg_pinv.out, (matrix, 1e-3), out()
    yield aten.linalg_pinv.out_rcond_tensor, (matrix, torch.tensor(1e-3)), out()
    yield aten.norm.dtype_out, (x(), 2, [1], False), {"dtype": torch.float64} | out(torch.float64)
    yield aten.nuclear_norm.out, (matrix,), out()
    yield aten.nuclear_norm.dim, (x(), [0, 2])
    yield aten.nuclear_norm.dim_out, (x(), [2, 1], True), out()
    yield aten.slogdet.out, (x(2, 3, 3),), {"sign": torch.empty(0), "logabsdet": torch.empty(0)}


def scatters_that_reduce():
    index = torch.randint(3, (2, 5, 4))
    for how in ({"reduce": "add"}, {"reduce": "multiply"}):
        yield aten.scatter.reduce, (x(), 1, index, x(2, 5, 4)), how
        yield aten.scatter_.reduce, (x(), 1, index, x(2, 5, 4)), how
        yield aten.scatter.reduce_out, (x(), 1, index, x(2, 5, 4)), how | out()
        yield aten.scatter.value_reduce, (x(), 1, index, 1.5), how
        yield aten.scatter_.value_reduce, (x(), 1, index, 1.5), how
        yield aten.scatter.value_reduce_out, (x(), 1, index, 1.5), how | out()


SEEDED_CALLS = [
    ("rand", ["generator", "generator_out"], [[3, 7]]),
    ("randn", ["generator", "generator_out"], [[3, 7]]),
    ("randint", ["generator", "generator_out"], [9, [3, 7]]),
    ("randint", ["low_generator", "low_generator_out"], [-4, 9, [3, 7]]),
    ("randperm", ["generator", "generator_out"], [11]),
    ("rand_like", ["generator"], [x()]),
    ("randn_like", ["generator"], [x()]),
    ("randint_like", ["generator"], [x(), 9]),
    ("randint_like", ["low_generator_dtype"], [x(), -4, 9]),
    ("randint_like", ["Tensor_generator"], [x(), torch.tensor(9)]),
    ("normal_functional", ["default"], [x(), 1.0, 2.0]),
    ("random", ["default"], [x()]),
    ("random", ["from"], [x(), -4, 9]),
    ("random", ["to"], [x(), 9]),
]


@pytest.mark.parametrize(
    ("name", "overloads", "args"), SEEDED_CALLS, ids=lambda each: str(each)[:20]
)
def test_a_given_generator_draws_pytorchs_numbers(name, overloads, args):
    for overload in overloads:
        results = []
        for library in (rushlight, torch):
            function = getattr(getattr(library.ops.aten, name), overload)
            given = {"out": library.empty(0)} if overload.endswith("out") else {}
            drawn = function(*args, generator=library.Generator().manual_seed(7), **given)
            results.append(torch.from_dlpack(drawn))
        torch.testing.assert_close(*results)


@pytest.mark.parametrize("call", list(calls()), ids=lambda call: call[0].__name__)
def test_direct_call(call):
    overload, args, *kwargs = call
    assert_same_call(overload, *args, **dict(*kwargs))


@pytest.mark.parametrize(
    ("overload", "args", "kwargs"),
    [
        (aten._assert_async.default, [torch.zeros(1)], {}),
        (aten._assert_async.msg, [torch.zeros(1), "no"], {}),
        (aten._assert_scalar.default, [False, "no"], {}),
        (aten._assert_tensor_metadata.default, [torch.zeros(2), [3]], {}),
        (aten._assert_tensor_metadata.default, [torch.zeros(2)], {"dtype": torch.int64}),
        (aten.sym_constrain_range.default, [6], {"min": 2, "max": 5}),
        (aten.sym_constrain_range_for_size.default, [-1], {}),
    ],
)
def test_a_false_assertion_raises(overload, args, kwargs):
    with pytest.raises(RuntimeError):
        assert_same_call(overload, *args, **kwargs)
